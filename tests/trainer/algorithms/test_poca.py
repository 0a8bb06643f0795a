import numpy as np
import pytest

from communicator.game import DECISION, DONE
from tests.support.builders import make_spec, make_steps
from tests.support.tasks import continuous_score, play_guessing, play_recall, training_with

MEMORY = {"sequence_length": 4, "memory_size": 16}


@pytest.mark.parametrize(
    ("algorithm", "changes", "share"),
    [("poca", {}, 1), ("poca", {"memory": MEMORY}, 1), ("ppo", {}, 0)],
    ids=["poca", "poca with memory", "ppo"],
)
def test_a_member_learns_to_die_for_its_team(algorithm, changes, share):
    """A scout that stays earns its group 0.3. One that dies earns it 1, later, when another has joined."""
    training, spec = training_with(algorithm, **changes), make_spec([3], 0, (2,))
    groups = np.arange(16)

    def send(role, chosen_groups, kind=DECISION, reward=0.0):
        seen = [np.eye(3)[[role] * len(chosen_groups)]]
        ids = chosen_groups + 16 * role
        return make_steps(
            spec, ids, kind, observations=seen, group_rewards=reward, group_ids=chosen_groups + 1
        )

    shares = []
    for _ in range(120):
        training.respond(send(1, groups))
        dies = training.respond(send(0, groups)).discrete[:, 0] == 1
        shares.append(dies.mean())
        if dies.any():
            training.respond(send(0, groups[dies], DONE))
            training.respond(send(2, groups[dies]))
        steps = send(1, groups)
        steps.observations[0][:, 0] = dies
        training.respond(steps)
        members = np.concatenate([groups[~dies], groups + 16, groups[dies] + 32])
        rewards = np.where(dies, 1, 0.3)[members % 16]
        training.respond(make_steps(spec, members, DONE, group_rewards=rewards, group_ids=members % 16 + 1))
    assert np.mean(shares[-10:]) == pytest.approx(share, abs=0.1)


@pytest.mark.parametrize(("algorithm", "share"), [("poca", 1), ("ppo", 0)])
def test_a_member_helps_a_teammate_to_a_larger_reward_at_its_own_cost(algorithm, share):
    training, spec, agents = training_with(algorithm), make_spec(continuous=0, branches=(2,)), np.arange(32)
    for _ in range(120):
        helps = training.respond(make_steps(spec, agents, group_ids=agents // 2 + 1)).discrete[:, 0]
        training.respond(
            make_steps(spec, agents, DONE, helps[agents ^ 1] - 0.3 * helps, group_ids=agents // 2 + 1)
        )
    assert helps.mean() == pytest.approx(share, abs=0.1)


def test_the_baseline_explains_the_half_of_the_variance_that_is_the_teammates():
    training, agents = training_with("poca", beta=100), np.arange(32)
    spec, groups = make_spec(continuous=0, branches=(2,)), agents // 2 + 1
    for _ in range(200):
        acted = training.respond(make_steps(spec, agents, group_ids=groups)).discrete[:, 0]
        training.respond(
            make_steps(spec, agents, DONE, group_rewards=acted + acted[agents ^ 1], group_ids=groups)
        )
    losses = [np.mean(training.metric(f"Losses/{kind} Loss")[-5:]) for kind in ("Value", "Baseline")]
    assert losses == pytest.approx([0.5, 0.25], abs=0.06)


def test_agents_in_no_group_learn_as_under_ppo():
    assert play_guessing(training_with("poca"), make_spec(), continuous_score) > 0.75
    assert play_recall(training_with("poca", memory=MEMORY), delay=3, rounds=250) > 0.85
