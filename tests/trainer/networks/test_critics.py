import numpy as np
import pytest
import torch
from mlagents_envs.base_env import ActionSpec

from tests.support.builders import make_settings
from trainer.networks.critics import StateCritic
from trainer.networks.encoder import Encoder
from trainer.networks.senses import Percept
from trainer.networks.team_critic import TeamCritic


@pytest.mark.parametrize("is_team", [False, True])
def test_new_units_change_no_estimate(is_team):
    network, percept = make_settings().network_settings, Percept(torch.randn(5, 3), None)
    critic = TeamCritic(3, ActionSpec(1, ()), network, 2) if is_team else StateCritic(Encoder(3, network), 2)
    teammates = [torch.ones(5, 2, 5)] * is_team
    critic.change_units(np.array([7.0, 7.0]))
    before = critic(percept, None, *teammates).view(5, -1, 2) * 7
    assert critic.change_units(np.array([5000, 0.01])).tolist() == [5000, 1]
    torch.testing.assert_close(critic(percept, None, *teammates).view(5, -1, 2) * critic.unit, before)


def test_teammates_count_in_any_order_and_their_actions_only_for_the_baseline():
    torch.manual_seed(0)
    critic = TeamCritic(3, ActionSpec(1, ()), make_settings().network_settings, 1)
    percept, mates, padded = Percept(torch.randn(5, 3), None), torch.randn(5, 2, 5), torch.zeros(5, 4, 5)
    mates[..., 4] = 1
    padded[:, [3, 1]] = mates
    estimates = critic(percept, None, mates)
    torch.testing.assert_close(critic(percept, None, padded), estimates)
    torch.testing.assert_close(critic(percept, None, padded[:, 2:]), critic(percept, None, mates[:, :1]))
    torch.testing.assert_close(critic(percept, None, padded * 0), critic(percept, None, mates[:, :0]))
    mates[..., 3] += 1
    assert (critic(percept, None, mates) != estimates).tolist() == [[False, True]] * 5
