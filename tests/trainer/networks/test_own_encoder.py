import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

from tests.support import tasks
from tests.support.builders import make_spec
from trainer.config.behavior import NetworkSettings
from trainer.errors import TrainerError
from trainer.networks.own_encoder import OwnEncoder
from trainer.networks.senses import Senses

MODULE = """
from torch import nn

class Wide(nn.Module):
    def __init__(self, shapes):
        super().__init__()
        self.encoders = nn.Sequential(nn.Linear(shapes[0][0], 37), nn.Tanh())

    def forward(self, observations):
        return self.encoders(observations[0])
"""


def encoder_of(function, *layers):
    class Encoder(nn.Module):
        def __init__(self, shapes):
            super().__init__()
            self.layers = nn.Sequential(*layers)

        def forward(self, observations):
            return function(self.layers(observations[0]))

    return Encoder


def test_pixels_reach_it_as_0_to_1():
    senses = Senses(make_spec([(1, 2, 1)]), NetworkSettings(encoder=encoder_of(flat)))
    pixels = torch.tensor([[[[51], [255]]]], dtype=torch.uint8)
    assert senses([pixels]).features[0].tolist() == pytest.approx([0.2, 1])


def test_a_slice_of_a_sequential_exports():
    class Encoder(encoder_of(None, nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))):
        def forward(self, observations):
            return self.layers[:2](observations[0])

    encoder = OwnEncoder(Encoder, [(3,)])
    encoder.require_exportable()
    assert encoder.size == 5


def flat(values):
    return values.flatten(1)


def trained_batch_norm():
    layer = nn.BatchNorm2d(3)
    layer(torch.randn(5, 3, 2, 2) * 3 + 1)
    nn.init.normal_(layer.weight)
    return layer


@pytest.mark.parametrize(
    "encoder",
    [
        encoder_of(flat, nn.Conv2d(3, 4, 3, padding="same", bias=False), nn.ReLU(True), nn.MaxPool2d(2)),
        encoder_of(flat, trained_batch_norm(), nn.ELU(), nn.Dropout(), nn.AdaptiveAvgPool2d(2), nn.Flatten()),
        encoder_of(flat, nn.Linear(8, 5, bias=False), nn.LayerNorm(5), nn.GELU("tanh"), nn.Softmax(-1)),
        encoder_of(
            flat, nn.AvgPool2d(2), nn.Sigmoid(), nn.Conv2d(3, 3, 2, groups=3), nn.LeakyReLU(), nn.SiLU()
        ),
        encoder_of(lambda x: x.view(x.size(0), -1)[:, 5:] / x.shape[1] - 1),
        encoder_of(
            lambda x: torch.cat([x[..., -1].mean(-1), x[:, 0, :2].amax(dim=2), -x.sum((2, 3))], dim=-1)
        ),
        encoder_of(
            lambda x: (x.transpose(1, 3).contiguous() ** 2 - 0.5).abs().clamp(min=0.1).sqrt().flatten(1)
        ),
        encoder_of(lambda x: (x.permute(0, 1, 3, 2) @ x)[:, None].squeeze(1).log().reshape(x.shape[0], -1)),
    ],
)
def test_common_layers_export_and_agree_with_torch(encoder):
    own = OwnEncoder(encoder, [(3, 8, 8)])
    own.require_exportable()  # which compares the two
    assert own([torch.rand(5, 3, 8, 8)]).shape == (5, own.size)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: torch.cumsum(x, 1), "uses 'cumsum'"),
        (functional.gelu, "needs Erf"),
        (lambda x: x if x.sum(1)[0] > 0 else -x, "depends on a tensor's values"),
        (lambda x: x - x.mean(0, True) * x.shape[0], "other results"),
        (lambda x: x[:, :, None], r"returned the shape \[3, 4, 1\]"),
        (lambda x: x.nothing, "AttributeError"),
    ],
)
def test_what_cannot_work_is_told_at_the_start(function, message):
    with pytest.raises(TrainerError, match=message):
        OwnEncoder(encoder_of(function), [(4,)]).require_exportable()


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_it_is_what_the_agent_sees_through(algorithm):
    frozen = nn.Linear(1, 8).requires_grad_(False)
    seeing, blind = encoder_of(torch.tanh, frozen, nn.Linear(8, 8)), encoder_of(lambda x: x * 0)
    scores = [
        tasks.play_guessing(
            tasks.training_with(algorithm, encoder=encoder),
            make_spec((1,), 0, (2,)),
            tasks.sign_score,
            rounds=90,
        )
        for encoder in (seeing, blind)
    ]
    assert scores[0] > 0.85 and scores[1] < 0.65


def test_it_trains_resumes_and_exports_without_its_code(command):
    (command.folder / "nets.py").write_text(MODULE)
    config = command.config("behaviors: {Balance: {buffer_size: 128, batch_size: 64, encoder: 'nets:Wide'}}")

    def weights(path):
        stored = onnx.load(command.folder / path).graph.initializer
        return next(onnx.numpy_helper.to_array(tensor) for tensor in stored if tensor.dims == [37, 8])

    command.run(config, "--env", "sample:balance", "--max-steps", 240)
    command.run("--resume", "--max-steps", 480)
    first, second = (weights(f"results/ppo/Balance/Balance-{step}.onnx") for step in (240, 480))
    assert 0 < np.abs(first - second).max() < 0.01

    (command.folder / "nets.py").unlink()
    command.tool("export", "ppo", "--output", "model.onnx")
    assert (weights("model.onnx") == second).all()
    saved = command.run_folder / "configuration.yaml"
    saved.write_text(saved.read_text().replace("nets:Wide", "evil:Code"))
    assert "not used on this machine before: --set encoder=evil:Code" in command.error("--resume")
