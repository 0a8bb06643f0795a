import math

import pytest
import torch

from trainer.networks.actions import ActionDistribution, Branches, Gaussian, squashed_log_probs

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
    assert GAUSSIAN.for_game(torch.tensor([-9.0, 1.5, 3.1])).tolist() == [-1, 0.5, 1]


def test_a_squashed_sample_has_the_density_of_the_change_of_variables():
    actions, log_probs = squashed_log_probs(GAUSSIAN, torch.tensor([[0.5, -1.0]]))
    assert actions[0].tolist() == pytest.approx([math.tanh(0.5), math.tanh(-1)])
    densities = math.exp(-0.125) / math.sqrt(2 * math.pi), math.exp(-0.5) / 2 / math.sqrt(2 * math.pi)
    slopes = 1 - math.tanh(0.5) ** 2, 1 - math.tanh(1) ** 2
    assert log_probs.exp().item() == pytest.approx(math.prod(densities) / math.prod(slopes))


def test_the_density_stays_finite_where_tanh_rounds_to_one():
    far = Gaussian(torch.tensor([[50.0, -50.0]]), torch.zeros(1, 2))
    each = -0.5 * math.log(2 * math.pi) - (2 * math.log(2) - 100)
    assert squashed_log_probs(far, torch.zeros(1, 2))[1].item() == pytest.approx(2 * each)
