import pytest
import torch

from trainer.networks import dense
from trainer.networks.rough_vision import RoughEncoder
from trainer.networks.vision import ImageEncoder


@pytest.mark.parametrize("kind", ["simple", "nature_cnn"])
@pytest.mark.parametrize("shape", [(3, 84, 84), (1, 97, 130), (6, 45, 63)])
def test_it_finds_and_learns_what_the_plain_encoder_does(monkeypatch, kind, shape):
    monkeypatch.setattr(dense, "_HAS_BFLOAT16", True)
    torch.manual_seed(0)
    encoder, images = RoughEncoder(kind, shape, 16), torch.randint(256, (32, *shape), dtype=torch.uint8)
    rough, plain = encoder(images), ImageEncoder.forward(encoder, images / 255)
    assert 1e-4 < (rough - plain).norm() / plain.norm() < 0.02
    gradients = (torch.autograd.grad(one.square().sum(), [*encoder.parameters()]) for one in (rough, plain))
    for found, expected in zip(*gradients, strict=True):
        assert torch.cosine_similarity(found.flatten(), expected.flatten(), 0) > 0.99
    assert torch.equal(encoder(images[:2]), ImageEncoder.forward(encoder, images[:2]))
