"""The loss by hand, then one small task for each feature, with a control that must fail."""

import numpy as np
import pytest
import torch

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training
from trainer.algorithms.ppo import clipped_policy_loss, importance

AGENTS = range(32)


def training_with(**changes):
    values = {
        "batch_size": 128,
        "buffer_size": 256,
        "learning_rate": 3e-3,
        "hidden_units": 32,
        "max_steps": 10**6,
    }
    return Training(make_settings(**values | changes))


def play_guessing(
    training, spec, score, rounds=200, scale=1.0, offset=0.0, allowed=None, reward_field="rewards"
):
    """One-step episodes: see a sign, act, be scored. Returns the mean score near the end."""
    random, scores = np.random.default_rng(0), []
    for _ in range(rounds):
        signs = random.choice([-1.0, 1.0], (len(AGENTS), 1))
        mask = True if allowed is None else allowed(random)
        actions = training.respond(
            make_steps(spec, AGENTS, observations=[offset + scale * signs], allowed=mask)
        )
        scores.append(score(signs[:, 0], actions, mask))
        training.respond(make_steps(spec, AGENTS, DONE, **{reward_field: scores[-1]}))
    return np.mean(scores[-10:])


def continuous_score(signs, actions, _):
    return 1 - np.abs(actions.continuous[:, 0] - 0.6 * signs)


def discrete_score(signs, actions, _):
    return (actions.discrete == np.where(signs[:, None] > 0, [2, 0], [0, 3])).mean(axis=1)


def test_each_dimension_is_clipped_alone():
    ratios, advantages = torch.tensor([[1.5, 0.5], [1.5, 0.5]]), torch.tensor([[2.0], [-1.0]])
    loss = clipped_policy_loss(ratios.log(), torch.zeros(2, 2), advantages, epsilon=0.2)
    assert loss.item() == pytest.approx(-(1.2 * 2 + 0.5 * 2 - 1.5 - 0.8) / 4)


def test_importance_is_the_ratio_of_probabilities_up_to_two():
    weights = importance(torch.tensor([0.1, 0.3, 0.9]).log(), torch.tensor([0.2, 0.2, 0.2]).log())
    assert weights.tolist() == pytest.approx([0.5, 1.5, 2])


@pytest.mark.parametrize(
    ("spec", "score"),
    [
        (make_spec(), continuous_score),
        (make_spec(continuous=0, branches=(3, 4)), discrete_score),
        (make_spec(branches=(3, 4)), lambda *given: (continuous_score(*given) + discrete_score(*given)) / 2),
    ],
    ids=["continuous", "discrete", "hybrid"],
)
@pytest.mark.parametrize("shared_critic", [False, True])
def test_learns_each_kind_of_action(spec, score, shared_critic):
    assert play_guessing(training_with(shared_critic=shared_critic), spec, score) > 0.75
    assert play_guessing(training_with(learning_rate=0), spec, score, rounds=20) < 0.5


def test_group_reward_is_learned_from():
    assert play_guessing(training_with(), make_spec(), continuous_score, reward_field="group_rewards") > 0.75


def test_normalization_reveals_a_small_signal_on_a_large_offset():
    def result(normalize):
        return play_guessing(
            training_with(normalize=normalize), make_spec(), continuous_score, offset=1000, scale=0.1
        )

    assert result(True) > 0.75 and result(False) < 0.5


def test_learns_the_best_allowed_action_and_never_takes_another():
    def allowed(random):
        mask = random.random((len(AGENTS), 6)) < 0.5
        mask[:, 0] = True
        return mask

    def score(_, actions, mask):
        assert mask[AGENTS, actions.discrete[:, 0]].all()
        return (actions.discrete[:, 0] + 1) / (6 - mask[:, ::-1].argmax(axis=1))

    assert (
        play_guessing(training_with(), make_spec(continuous=0, branches=(6,)), score, allowed=allowed) > 0.95
    )


def test_beta_keeps_the_policy_random():
    def entropy(beta):
        training = training_with(beta=beta)
        play_guessing(training, make_spec(continuous=0, branches=(3, 4)), discrete_score, rounds=120)
        return training.metric("Policy/Entropy")[-1]

    assert entropy(1.0) > 2 and entropy(0) < 1


@pytest.mark.parametrize(("ending", "prefers_to_go_on"), [(INTERRUPTED, True), (DONE, False)])
def test_a_time_limit_is_worth_its_last_observation(ending, prefers_to_go_on):
    """From the start, action 0 pays 1. Action 1 pays 0 and ends in the state where other agents earn 5."""
    training, spec = training_with(), make_spec(continuous=0, branches=(2,))
    at_start = np.arange(32) < 16
    for _ in range(200):
        choice = training.respond(make_steps(spec, AGENTS, observations=[~at_start[:, None]])).discrete[:, 0]
        goes_on = at_start & (choice == 1)
        rewards = np.where(at_start, 1 - choice, 5)
        training.respond(
            make_steps(spec, AGENTS, np.where(goes_on, ending, DONE), rewards, [goes_on[:, None]])
        )
    assert choice[at_start].mean() == pytest.approx(float(prefers_to_go_on), abs=0.1)


@pytest.mark.parametrize(("gamma", "learns"), [(0.8, True), (0, False)])
def test_learns_a_delayed_reward_when_no_episode_ever_ends(gamma, learns):
    training, spec = training_with(gamma=gamma, time_horizon=1000), make_spec(continuous=0, branches=(2,))
    choices = [np.zeros(32), np.zeros(32)]
    for _ in range(300):
        steps = make_steps(spec, AGENTS, DECISION, choices[-2] - 0.1 * choices[-1], [choices[-1][:, None]])
        choices.append(training.respond(steps).discrete[:, 0])
    assert np.mean(choices[-10:]) == pytest.approx(float(learns), abs=0.1)
    assert not training.episodes()


@pytest.mark.parametrize(("time_horizon", "learns"), [(64, 1), (2, 0)])
def test_credit_reaches_back_even_when_two_steps_of_each_agent_fill_the_buffer(time_horizon, learns):
    """An action costs 0.2 now and pays 1 five steps later, which no observation shows."""
    training, spec = training_with(time_horizon=time_horizon), make_spec(continuous=0, branches=(2,))
    choices = [np.zeros(128)] * 5
    for _ in range(500):
        steps = make_steps(spec, range(128), DECISION, choices[-5] - 0.2 * choices[-1])
        choices.append(training.respond(steps).discrete[:, 0])
    assert np.mean(choices[-10:]) == pytest.approx(learns, abs=0.15)


def test_schedules_follow_the_step():
    training = training_with(max_steps=576, epsilon=0.3, beta=0.02001)
    play_guessing(training, make_spec(), continuous_score, rounds=8)
    left = 1 - 256 / 576
    assert training.metric("Policy/Learning Rate") == [pytest.approx(3e-3 * left)]
    assert training.metric("Policy/Epsilon") == [pytest.approx(0.1 + 0.2 * left)]
    assert training.metric("Policy/Beta") == [pytest.approx(1e-5 + 0.02 * left)]
