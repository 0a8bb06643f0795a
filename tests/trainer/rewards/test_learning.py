"""Curiosity, RND and imitation on the maze, whose reward plain exploration does not find."""

import numpy as np
import pytest

from communicator.game import DONE, INTERRUPTED, Actions
from tests.support.builders import make_spec, make_steps
from tests.support.demos import write_demo
from tests.support.tasks import continuous_score, play_guessing, play_recall, training_with
from unity_sample.twins.maze import Maze

MAZE = make_spec([81], 0, (4,))
SMALL = {"network_settings": {"hidden_units": 64}, "learning_rate": 1e-3, "gamma": 0.9}
WAY_OUT = [3, 3, 1, 1, 2, 2, 1, 1, 1, 1, 3, 3, 0, 0, 3, 3, 0, 0, 0, 0, 3, 3, 1, 1, 1, 1, 1, 1, 2, 2]


def steps_to_solve(training, limit):
    """Until 25 of the last 30 episodes have reached the exit, or None."""
    maze, agents = Maze(16, 0), np.arange(16)
    maze.begin_episodes(agents, None)
    ages, outcomes = np.zeros(16), []
    for step in range(0, limit, 16):
        rewards, done = maze.act(training.respond(make_steps(MAZE, agents, observations=maze.observe())))
        ages += 1
        if len(ended := np.flatnonzero(done | (ages == maze.max_decisions))):
            kinds = np.where(done[ended], DONE, INTERRUPTED)
            training.respond(make_steps(MAZE, ended, kinds, rewards[ended], [maze.observe()[0][ended]]))
            maze.begin_episodes(ended, None)
            ages[ended] = 0
            outcomes += done[ended].tolist()
            if sum(outcomes[-30:]) >= 25:
                return step
    return None


@pytest.fixture
def way_out(tmp_path):
    maze, episode = Maze(1, 0), []
    maze.begin_episodes(np.array([0]), None)
    for action in WAY_OUT:
        episode.append(([maze.observe()[0][0]], [], [action]))
        _, done = maze.act(Actions(None, np.array([[action]])))
    assert done
    return str(write_demo(tmp_path / "maze.demo", MAZE, [episode] * 4))


def on_the_maze(algorithm, **changes):
    sizes = (
        {"steps_per_update": 16, "init_entcoef": 0.01, "buffer_size": 20000}
        if algorithm == "sac"
        else {"buffer_size": 1024, "beta": 0.003}
    )
    return training_with(algorithm, hidden_units=64, learning_rate=1e-3, **sizes | changes)


def test_without_help_the_exit_is_not_found():
    assert not steps_to_solve(on_the_maze("ppo", batch_size=64), 80_000)


@pytest.mark.parametrize(
    "signal",
    [
        {"curiosity": SMALL | {"strength": 0.3, "learning_rate": 3e-3}},
        {"rnd": SMALL | {"gamma": 0.97, "learning_rate": 2e-4}},
    ],
    ids=["curiosity", "rnd"],
)
def test_novelty_leads_to_the_exit(signal):
    assert steps_to_solve(
        on_the_maze("ppo", reward_signals={"extrinsic": {}} | signal, batch_size=64), 80_000
    )


@pytest.mark.parametrize("algorithm", ["sac", "poca"])
@pytest.mark.parametrize("signal", ["curiosity", "rnd", None])
def test_novelty_outweighs_a_small_fee_under_the_other_algorithms(algorithm, signal):
    """Action 1 costs 0.02, and opens a room that never looks the same."""
    signals = {"extrinsic": {"gamma": 0.5}} | (
        {signal: SMALL | {"gamma": 0.5, "learning_rate": 1e-4}} if signal else {}
    )
    training, spec = training_with(algorithm, reward_signals=signals), make_spec([16], 0, (2,))
    random, shares = np.random.default_rng(0), []
    for _ in range(100):
        opens = training.respond(make_steps(spec, range(32))).discrete[:, 0]
        room = [1 + opens[:, None] * random.normal(0, 2, (32, 16))]
        training.respond(make_steps(spec, range(32), rewards=-0.02 * opens, observations=room))
        training.respond(make_steps(spec, range(32), DONE))
        shares.append(opens.mean())
    assert np.mean(shares[-10:]) == pytest.approx(1 if signal else 0, abs=0.25)


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
def test_cloning_leads_to_the_exit(algorithm, way_out):
    assert steps_to_solve(
        on_the_maze(algorithm, behavioral_cloning={"demo_path": way_out, "batch_size": 16}), 30_000
    )


def test_gail_with_vail_leads_to_the_exit(way_out):
    gail = SMALL | {
        "demo_path": way_out,
        "strength": 0.05,
        "gamma": 0.5,
        "use_actions": True,
        "use_vail": True,
    }
    assert steps_to_solve(on_the_maze("poca", reward_signals={"extrinsic": {}, "gail": gail}), 80_000)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
@pytest.mark.parametrize("method", ["cloning", "gail", "cloning that has ended"])
def test_continuous_actions_are_imitated_on_the_games_scale_with_no_reward(algorithm, method, tmp_path):
    episode = [([[sign]], [0.6 * sign], []) for sign in [1, -1] * 20]
    path = str(write_demo(tmp_path / "a.demo", make_spec(), [episode]))
    changes = {"behavioral_cloning": {"demo_path": path, "batch_size": 8, "steps": int("ended" in method)}}
    if method == "gail":
        changes = {
            "reward_signals": {"gail": SMALL | {"demo_path": path, "use_actions": True}},
            "batch_size": 32,
        }
    training = training_with(algorithm, **changes)
    score = play_guessing(training, make_spec(), continuous_score, reward_scale=0, rounds=200)
    assert (score > 0.75) == ("ended" not in method)


def test_cloning_trains_the_memory(tmp_path):
    spec = make_spec((2,), 0, (2,))
    episodes = [
        [([[sign * (age == 0), age == 3]], [], [int(sign > 0)]) for age in range(5)] for sign in [1, -1] * 8
    ]
    cloning = {"demo_path": str(write_demo(tmp_path / "a.demo", spec, episodes)), "batch_size": 16}
    training = training_with(
        "ppo", memory={"sequence_length": 4, "memory_size": 16}, behavioral_cloning=cloning
    )
    assert play_recall(training, delay=3, rounds=60) > 0.9
