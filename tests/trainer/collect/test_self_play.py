import numpy as np
import pytest

from communicator.game import DONE, INTERRUPTED
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.tasks import AGENTS, settings_for
from tests.support.training import Training
from trainer.collect.policy import Policy
from trainer.collect.self_play import elo_change

SPEC = make_spec(continuous=0, branches=(2,))


def test_elo_by_hand():
    assert [elo_change(1200, 1200, outcome) for outcome in (1, 0, -1)] == [0.5, 0, -0.5]
    assert elo_change(1600, 1200, 1) == pytest.approx(1 / 11)


def test_only_the_learning_team_counts_and_its_results_move_both_ratings():
    self_play = {"play_against_latest_model_ratio": 0, "swap_steps": 1, "initial_elo": 1000}
    training = Training(make_settings(self_play=self_play))
    for team in (0, 1):
        training.respond(make_steps(SPEC, range(4), team=team))
    training.respond(make_steps(SPEC, range(4), DONE, -1, team=1))
    training.respond(
        make_steps(
            SPEC, range(4), [DONE, INTERRUPTED, INTERRUPTED, DONE], [2, 1, 0, 0], group_rewards=[-1, 0, 0, -1]
        )
    )
    brain = training.director.brains["Test"]
    gain = 0.5 - 1 / (1 + 10 ** (-1 / 400))  # a win against an equal, then a loss from 1 ahead
    assert brain.summary_due(brain.progress).scalars == pytest.approx(
        {
            "Self-play/ELO": 1000 + gain,
            "Self-play/Win Rate": 0.25,
            "Self-play/Draw Rate": 0.5,
            "Self-play/Loss Rate": 0.25,
        }
    )
    assert brain.standing().self_play.snapshots[0].elo == pytest.approx(1000 - gain)
    assert (brain.step, len(training.episodes())) == (4, 4)


def test_teams_take_turns_with_a_reset_and_a_finished_behavior_gives_way():
    self_play = {"team_change": 20, "save_steps": 10, "window": 3}
    training = Training(
        {
            "A": make_settings(self_play=self_play, max_steps=30),
            "B": make_settings(self_play=self_play, max_steps=70),
        }
    )
    training.collector.take_orders(0)
    changes = []
    for _ in range(15):
        for team, behavior in enumerate("AB"):
            training.respond(make_steps(SPEC, range(10), team=team, behavior=behavior))
        if orders := training.collector.take_orders(0):
            changes.append((orders.reset, *(brain.step for brain in training.director.brains.values())))
    assert changes == [(True, 20, 0), (True, 20, 20), (True, 30, 20)]
    assert training.director.brains["B"].is_finished
    assert len(training.director.brains["B"].standing().self_play.snapshots) == 3


@pytest.mark.parametrize("rival", ["Test", "Rival"])
def test_a_team_that_stops_acting_is_named_and_passed_over(rival):
    training = Training(make_settings(self_play={"team_change": 3000}, max_steps=9000, buffer_size=10**6))
    training.respond(make_steps(SPEC, [0]))
    training.respond(make_steps(SPEC, [0], team=7, behavior=rival))
    for _ in range(35):
        training.respond(make_steps(SPEC, range(1000)))
        training.collector.take_orders(0)
    assert training.director.brains["Test"].is_finished
    assert training.league.is_idle(rival) == (rival == "Rival")
    assert sum(f"Team 7 ({rival}) has not acted" in text for text in training.notices()) == 1


def test_self_play_with_one_team_says_so():
    training = Training(make_settings(self_play={"team_change": 3000}, buffer_size=10**6))
    for _ in range(25):
        training.respond(make_steps(SPEC, range(1000)))
        training.collector.take_orders(0)
    assert ["only team 0 (Test) has acted" in text for text in training.notices()] == [True]


NIM = make_spec([8], 0, (2,))


def play_nim(choose, finish, random):
    """Teams take turns to remove one stone or two, and the last stone wins. Returns team 0's win rate."""
    stones, team = random.integers(4, 8, len(AGENTS)), random.integers(2)
    rewards = np.zeros(len(AGENTS))
    while len(playing := np.flatnonzero(stones > 0)):
        stones[playing] -= 1 + choose(team, playing, np.eye(8)[stones[playing]])
        over = playing[stones[playing] <= 0]
        rewards[over] = 1 - 2 * team
        finish(over, rewards[over])
        team = 1 - team
    return np.mean(rewards > 0)


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
@pytest.mark.parametrize("names", [("Test", "Test"), ("Test", "Rival")], ids=["symmetric", "asymmetric"])
def test_in_a_turn_based_game_the_last_snapshot_beats_the_first(algorithm, names):
    self_play = {"save_steps": 1000, "swap_steps": 200, "team_change": 1500, "window": 100}
    training, random = Training(settings_for(algorithm, self_play=self_play)), np.random.default_rng(0)

    def choose(team, agents, seen):
        return training.respond(
            make_steps(NIM, agents, observations=[seen], team=team, behavior=names[team])
        ).discrete[:, 0]

    def finish(agents, rewards):
        for team, name in enumerate(names if len(agents) else ()):
            training.respond(
                make_steps(NIM, agents, DONE, (1 - 2 * team) * rewards, team=team, behavior=name)
            )

    for _ in range(160):
        play_nim(choose, finish, random)
        training.collector.take_orders(0)
    first, *_, last = training.director.brains["Test"].standing().self_play.snapshots

    def win_rate(*sides):
        policies = [Policy(NIM, side.graph, random, deterministic=False) for side in sides]

        def choose(team, agents, seen):
            return (
                policies[team]
                .act(make_steps(NIM, agents, observations=[seen]), np.zeros(0))[0]
                .discrete[:, 0]
            )

        return np.mean([play_nim(choose, lambda *_: None, random) for _ in range(40)])

    assert win_rate(last, first) > 0.75 and win_rate(first, first) < 0.6


def test_a_behavior_whose_first_team_is_yet_to_be_counted_is_not_idle():
    training = Training(make_settings(self_play={}))
    training.director.brain_for(make_steps(SPEC, [0]))
    assert "Test" in training.league.rosters and not training.league.is_idle("Test")
