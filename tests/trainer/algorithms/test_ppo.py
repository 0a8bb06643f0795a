"""What is particular to PPO. The tasks that it shares with SAC are in test_learning.py."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from communicator.game import DECISION
from tests.support.builders import make_spec, make_steps
from tests.support.tasks import (
    continuous_score,
    discrete_score,
    hybrid_score,
    play_guessing,
    play_recall,
    training_with,
)
from trainer.algorithms.ppo import (
    clipped_policy_loss,
    explained_variance,
    importance,
    policy_change,
)


def test_each_dimension_is_clipped_alone():
    ratios, advantages = torch.tensor([[1.5, 0.5], [1.5, 0.5]]), torch.tensor([[2.0], [-1.0]])
    loss = clipped_policy_loss(ratios.log(), torch.zeros(2, 2), advantages, epsilon=0.2)
    assert loss.item() == pytest.approx(-(1.2 * 2 + 0.5 * 2 - 1.5 - 0.8) / 4)


def test_importance_is_the_ratio_of_probabilities_up_to_two():
    weights = importance(torch.tensor([0.1, 0.3, 0.9]).log(), torch.tensor([0.2, 0.2, 0.2]).log())
    assert weights.tolist() == pytest.approx([0.5, 1.5, 2])


def test_the_policys_change_and_the_explained_variance_by_hand():
    divergence, clipped = policy_change(torch.tensor([2.0, 0.5, 1.1, 1 / 1.1]).log(), epsilon=0.2)
    assert (divergence, clipped) == (pytest.approx((1 - 0.5 + 0.1 - 1 / 11) / 4), 0.5)
    assert explained_variance(np.array([0.0, 4.0]), np.array([6.0, 8.0])) == 1 - 1 / 4
    assert explained_variance(np.ones(2), np.zeros(2)) is None


def test_a_shared_critic_learns_with_and_without_memory():
    assert (
        play_guessing(training_with("ppo", shared_critic=True), make_spec(branches=(3, 4)), hybrid_score)
        > 0.75
    )
    training = training_with("ppo", shared_critic=True, memory={"sequence_length": 8, "memory_size": 16})
    assert play_recall(training, delay=3, rounds=250) > 0.85


def test_beta_keeps_the_policy_random():
    def entropy(beta):
        training = training_with("ppo", beta=beta)
        play_guessing(training, make_spec(continuous=0, branches=(3, 4)), discrete_score, rounds=120)
        return training.metric("Policy/Entropy")[-1]

    assert entropy(1.0) > 2 and entropy(0) < 1


@pytest.mark.parametrize(("time_horizon", "learns"), [(64, 1), (2, 0)])
def test_credit_reaches_back_even_when_two_steps_of_each_agent_fill_the_buffer(time_horizon, learns):
    """An action costs 0.2 now and pays 1 five steps later, which no observation shows."""
    training, spec = training_with("ppo", time_horizon=time_horizon), make_spec(continuous=0, branches=(2,))
    choices = [np.zeros(128)] * 5
    for _ in range(500):
        steps = make_steps(spec, range(128), DECISION, choices[-5] - 0.2 * choices[-1])
        choices.append(training.respond(steps).discrete[:, 0])
    assert np.mean(choices[-10:]) == pytest.approx(learns, abs=0.15)


def test_schedules_follow_the_step():
    training = training_with("ppo", max_steps=576, epsilon=0.3, beta=0.02001)
    play_guessing(training, make_spec(), continuous_score, rounds=8)
    left = 1 - 256 / 576
    assert training.metric("Policy/Learning Rate") == [pytest.approx(3e-3 * left)]
    assert training.metric("Policy/Epsilon") == [pytest.approx(0.1 + 0.2 * left)]
    assert training.metric("Policy/Beta") == [pytest.approx(1e-5 + 0.02 * left)]


def test_a_reward_that_has_never_varied_leaves_the_advantages_to_curiosity():
    training = training_with("ppo", reward_signals={"extrinsic": {}, "curiosity": {}})
    training.respond(make_steps(make_spec(), [0]))
    ppo, rows = training.learners["Test"]._algorithm, np.arange(2)

    def blended(rewards):
        steps = SimpleNamespace(total_rewards=lambda: np.array([0, *rewards]), kinds=np.zeros(3))
        return ppo._blended(steps, rows, np.array([[8.0, 2.0], [-8.0, 4.0]])).tolist()

    assert [blended(rewards) for rewards in ([-1, -1], [-1, 0], [-1, -1])] == [[1, 2], [5, -2], [5, -2]]
