import math

import pytest
import torch

from trainer.networks.actions import ActionDistribution, Branches, Gaussian, scaled_for_game

GAUSSIAN = Gaussian(torch.tensor([[0.0, 1.0]]), torch.tensor([[1.0, 2.0]]).log())
BRANCHES = Branches(torch.tensor([[1.0, 3.0, 1.0, 1.0]]).log(), (2, 2))


def test_log_probs_stay_apart_for_each_dimension_and_branch():
    log_probs = ActionDistribution(GAUSSIAN, BRANCHES).log_probs(
        torch.tensor([[0.0, 3.0]]), torch.tensor([[1, 0]])
    )
    peak = 1 / math.sqrt(2 * math.pi)
    assert log_probs.exp()[0].tolist() == pytest.approx([peak, peak / 2 * math.exp(-0.5), 0.75, 0.5])


def test_entropy_is_a_mean_over_dimensions_plus_a_sum_over_branches():
    gaussian = 0.5 * math.log(2 * math.pi * math.e) + math.log(2) / 2
    branches = -(0.25 * math.log(0.25) + 0.75 * math.log(0.75)) + math.log(2)
    assert ActionDistribution(GAUSSIAN, BRANCHES).entropy().item() == pytest.approx(gaussian + branches)


def test_games_get_a_third_of_the_clipped_action():
    assert scaled_for_game(torch.tensor([-9.0, 1.5, 3.1])).tolist() == [-1, 0.5, 1]
