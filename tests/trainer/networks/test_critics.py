import pytest
import torch

from tests.support.builders import make_settings
from trainer.networks.critics import StateCritic
from trainer.networks.senses import Percept


@pytest.mark.parametrize(("magnitude", "unit"), [(5000.0, 5000.0), (0.01, 1.0)])
def test_a_new_unit_changes_no_estimate(magnitude, unit):
    critic, percept = StateCritic(3, make_settings().network_settings), Percept(torch.randn(5, 3), None)
    critic.change_unit(7.0)
    before = critic(percept, None) * 7
    assert critic.change_unit(magnitude) == unit
    torch.testing.assert_close(critic(percept, None) * unit, before)
