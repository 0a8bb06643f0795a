import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from communicator.unity.demos import read_demo
from tests.support.builders import make_settings, make_spec
from tests.support.outside import CORPUS, needs_corpus
from trainer.algorithms.cloning import Cloning, cloning_loss
from trainer.experience.demonstrations import load_demonstrations
from trainer.gradients.feeding import Feeder
from trainer.networks.actions import ActionDistribution, Branches, Gaussian
from trainer.networks.actor import Actor

PYRAMID = str(CORPUS / "demos" / "ExpertPyramid.demo")


def test_the_loss_by_hand():
    gaussian = Gaussian(torch.tensor([[1.5, 0.0]]), torch.full((1, 2), -30.0))
    branches = Branches(torch.tensor([[1.0, 3.0, 1.0, 1.0]]).log(), (2, 2))
    shown = torch.tensor([[1.0, 0.0]]), torch.tensor([[1, 0]])
    loss = cloning_loss(ActionDistribution(gaussian, branches), *shown, torch.ones(1, 2))
    assert loss.item() == pytest.approx(0.5**2 / 2 - (math.log(0.75) + math.log(0.5)) / 2)


@needs_corpus
@pytest.mark.parametrize(("lag", "is_right"), [(0, True), (1, False)], ids=["our pairing", "one step off"])
def test_cloning_predicts_the_held_out_actions_of_a_real_demo(lag, is_right):
    sensors = [
        sensor.shape
        for sensor in read_demo(CORPUS / "demos" / "ExpertPyramid.demo").steps.spec.observation_specs
    ]
    spec = make_spec(sensors, 0, (5,))
    shown = load_demonstrations(PYRAMID, "Pyramids", spec, "hwc")
    held_out = np.random.default_rng(0).random(len(shown.kinds)) < 0.2
    has_action = np.isin(np.arange(len(held_out)), shown.rows_with_outcome())
    is_cut = held_out | ~has_action
    choices = shown.choices._replace(discrete=np.roll(shown.choices.discrete, lag, 0))
    taught = replace(shown, episodes=np.cumsum(is_cut) - is_cut, choices=choices)

    settings = make_settings(
        hidden_units=512, batch_size=128, behavioral_cloning={"demo_path": PYRAMID, "strength": 0.5}
    )
    torch.manual_seed(0)
    actor = Actor(spec, settings.network_settings)
    cloning = Cloning(Feeder(actor, torch.device("cpu")), settings, taught)
    for _ in range(40 if is_right else 15):
        cloning.update(step=0)
    rows = held_out & has_action
    distribution, _ = actor(
        [torch.from_numpy(values[rows]) for values in shown.observations], torch.ones(1, 5)
    )
    accuracy = np.mean(distribution.branches.most_likely().numpy() == shown.choices.discrete[rows])
    assert accuracy >= 0.85 if is_right else accuracy < 0.8
