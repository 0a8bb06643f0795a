"""Each reward model's formulas, with weights set by hand."""

import math

import pytest
import torch

from tests.support.builders import make_spec
from trainer.config.behavior import CuriositySettings, GAILSettings, RNDSettings
from trainer.rewards.curiosity import Curiosity
from trainer.rewards.gail import GAIL
from trainer.rewards.model import Sample
from trainer.rewards.rnd import RND

SPEC = make_spec([1], 1, (2,))
SAMPLE = Sample(torch.tensor([[0.5, 0.0, 1.0]]), [torch.ones(1, 1)], [torch.ones(1, 1)])
NETWORK = {"hidden_units": 2, "num_layers": 1}


def with_only(model, **values):
    with torch.no_grad():
        for name, weights in model.named_parameters():
            weights[:] = torch.tensor(values.get(name.replace(".", "_"), 0.0))
    return model


@pytest.mark.parametrize(("strength", "reward"), [(0.1, 2.5), (0.5, 2)])
def test_curiosity(strength, reward):
    model = Curiosity(SPEC, CuriositySettings(strength=strength, network_settings=NETWORK))
    with_only(model, guess_outcome_2_bias=[1.0, 2.0], guess_action_2_bias=[1.0, 0.0, math.log(3)])
    assert model.rewards(SAMPLE).item() == 0
    assert model.loss(SAMPLE)[0].item() == pytest.approx(10 * (0.2 * 2.5 + 0.8 * (0.5**2 - math.log(0.75))))
    assert model.rewards(SAMPLE).item() == reward


def test_rnd():
    model = with_only(
        RND(SPEC, RNDSettings(network_settings=NETWORK)), copy_encoder_layers_0_bias=[20.0, 30.0]
    )
    assert model.rewards(SAMPLE).item() == model.loss(SAMPLE)[0].item() == pytest.approx(20**2 + 30**2)


@pytest.mark.parametrize("use_vail", [False, True])
def test_gail(use_vail):
    model = GAIL(SPEC, GAILSettings(demo_path="", use_vail=use_vail, network_settings=NETWORK))
    with_only(model, verdict_bias=math.log(3), code_bias=0.5, noise_deviation=1.0)
    model.draw_experts = lambda _: SAMPLE
    assert model.rewards(SAMPLE).item() == pytest.approx(-math.log(0.25))
    divergence = 128 * 0.5**2
    beta = 5e-4 * (divergence - 0.5) * use_vail
    expected = -math.log(0.75) - math.log(0.25)
    assert [model.loss(model.draw(SAMPLE))[0].item() for _ in range(2)] == pytest.approx(
        [expected, expected + beta * (divergence - 0.5)]
    )


def test_gail_pays_for_a_slope_above_one():
    """At 0 the verdict's slope is 12 for each of 2 units, times 1/2 for swish and 1/4 for the sigmoid."""
    model = GAIL(SPEC, GAILSettings(demo_path="", network_settings=NETWORK))
    with_only(model, body_encoder_layers_0_weight=1.0, verdict_weight=12.0)
    origin = SAMPLE._replace(before=[torch.zeros(1, 1)])
    model.draw_experts = lambda _: origin
    _, figures = model.loss(model.draw(origin))
    assert figures["Policy/GAIL Grad Mag Loss"].item() == pytest.approx(10 * (3 - 1) ** 2)
