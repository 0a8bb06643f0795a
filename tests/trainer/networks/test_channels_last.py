import pytest
import torch

from tests.support.builders import make_spec
from trainer.config.behavior import NetworkSettings
from trainer.networks import dense
from trainer.networks.senses import Senses
from trainer.networks.vision import ImageEncoder


@pytest.mark.parametrize(("kind", "shape"), [("resnet", (3, 25, 31)), ("match3", (8, 9, 8))])
@pytest.mark.parametrize(
    ("is_rough", "are_bytes", "errors"),
    [(True, True, (1e-4, 0.03)), (True, False, (0, 1e-5)), (False, True, (0, 1e-5))],
)
def test_it_finds_and_learns_what_the_exported_pass_does(
    monkeypatch, kind, shape, is_rough, are_bytes, errors
):
    monkeypatch.setattr(dense, "_HAS_BFLOAT16", True)
    torch.manual_seed(0)
    senses = Senses(make_spec([shape]), NetworkSettings(vis_encode_type=kind, hidden_units=16), is_rough)
    encoder, images = senses.encoders["0"], torch.randint(256, (16, *shape), dtype=torch.uint8)
    quick, plain = encoder(images if are_bytes else images / 255), ImageEncoder.forward(encoder, images / 255)
    assert errors[0] <= (quick - plain).norm() / plain.norm() < errors[1]
    gradients = (torch.autograd.grad(one.square().sum(), [*encoder.parameters()]) for one in (quick, plain))
    for found, expected in zip(*gradients, strict=True):
        assert torch.cosine_similarity(found.flatten(), expected.flatten(), 0) > 0.98
