import gymnasium
import numpy as np
import pytest

from communicator.bridges.frames import Frames
from communicator.bridges.recipe import world_of
from communicator.errors import GameError
from communicator.game import DECISION, DONE, INTERRUPTED, Actions, Orders, Parameter
from tests.support.python_games import Counter, Relay, Signs


def play(instances, count, **frames):
    """Each agent takes its first allowed action."""
    world, exchanges, actions = world_of(instances, 0, Frames(**frames)), [], None
    for _ in range(count + 1):
        exchanges.append(world.advance(actions, None).steps)
        choices = (
            steps.allowed_actions[steps.kinds == DECISION].argmax(1)[:, None] for steps in exchanges[-1]
        )
        actions = [Actions(np.float32(chosen[:, :0]), chosen) for chosen in choices]
    return world, exchanges


@pytest.mark.parametrize(("terminates", "kind"), [(True, DONE), (False, INTERRUPTED)])
@pytest.mark.parametrize("shrinking", [{}, {"size": (21, 20), "grayscale": True}])
def test_an_ending_has_the_last_real_frames_and_reward_and_the_next_episode_none(terminates, kind, shrinking):
    _, exchanges = play([Counter(6, terminates)], 7, stack=4, **shrinking)
    (ending,), (after,) = exchanges[6:]
    frames = ending.observations[0][:, :: 1 if shrinking else 3, 0, 0].tolist()
    assert frames == [[103, 104, 105, 106], [0, 0, 0, 200]]
    assert (ending.kinds.tolist(), ending.rewards.tolist()) == ([kind, DECISION], [6, 0])
    assert after.observations[0][0, :: 1 if shrinking else 3, 0, 0].tolist() == [0, 0, 200, 201]


def test_a_reset_empties_the_stack():
    world, _ = play([Counter()], 2, stack=2, grayscale=True)
    (steps,) = world.advance([], Orders({}, reset=True)).steps
    assert steps.observations[0][0, :, 0, 0].tolist() == [0, 200]


def test_instances_differ_and_a_seed_repeats_them():
    first, second = (play([gymnasium.make("CartPole-v1") for _ in range(2)], 0)[1][0][0] for _ in range(2))
    assert first.behavior == "CartPole-v1" and (first.observations[0] == second.observations[0]).all()
    assert (first.observations[0][0] != first.observations[0][1]).all()


def test_pettingzoo_agents_come_and_go():
    _, exchanges = play([Relay()], 3)
    told = [
        [
            (steps.behavior, steps.agent_ids, steps.kinds.tolist(), steps.rewards.tolist())
            for steps in exchange
        ]
        for exchange in exchanges
    ]
    assert told == [
        [("runner", [0, 1], [DECISION, DECISION], [0, 0])],
        [("runner", [0, 1], [DONE, DECISION], [1, 1])],
        [("runner", [1], [DECISION], [2]), ("judge", [2], [DECISION], [0])],
        [
            ("runner", [1, 3, 4], [INTERRUPTED, DECISION, DECISION], [3, 0, 0]),
            ("judge", [2], [INTERRUPTED], [3]),
        ],
    ]


def test_instances_of_a_base_env_keep_their_agents_apart():
    _, (_, (first, second)) = play([Signs(), Signs()], 1)
    assert (first.agent_ids, second.agent_ids) == ([0, 2, 4, 6] * 2, [1, 3, 5, 7] * 2)
    assert first.kinds.tolist() == [DONE] * 4 + [DECISION] * 4
    assert first.allowed_actions[-1].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("instances", "advice"),
    [
        ([gymnasium.make_vec("CartPole-v1", 2)], "set num_areas"),
        ([3], "Give a Gym"),
        ([Counter()] * 2, "new one"),
    ],
)
def test_what_is_no_game_gets_advice(instances, advice):
    with pytest.raises(GameError, match=advice):
        world_of(instances, 0, Frames())


def test_parameters_that_would_do_nothing_are_refused():
    with pytest.raises(GameError, match="environment parameters"):
        world_of([Signs()], 0, Frames()).advance(None, Orders({"size": Parameter("constant", (1,))}))
