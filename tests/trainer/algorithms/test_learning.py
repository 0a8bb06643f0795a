"""For PPO and for SAC, one small task for each feature, with a control that must fail."""

import numpy as np
import pytest

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_spec, make_steps
from tests.support.tasks import (
    AGENTS,
    continuous_score,
    discrete_score,
    hybrid_score,
    play_guessing,
    play_recall,
    sign_score,
    training_with,
)

pytestmark = pytest.mark.parametrize("algorithm", ["ppo", "sac"])
EITHER = {"continuous": 0, "branches": (2,)}


@pytest.mark.parametrize(
    ("spec", "score"),
    [
        (make_spec(), continuous_score),
        (make_spec(continuous=0, branches=(3, 4)), discrete_score),
        (make_spec(branches=(3, 4)), hybrid_score),
    ],
    ids=["continuous", "discrete", "hybrid"],
)
def test_each_kind_of_action_is_learned_as_well_with_huge_rewards(algorithm, spec, score):
    plain, huge = (
        play_guessing(training_with(algorithm), spec, score, reward_scale=scale) for scale in (1, 10_000)
    )
    assert plain > 0.75 and huge > plain - 0.05
    assert play_guessing(training_with(algorithm, learning_rate=0), spec, score, rounds=20) < 0.5


def test_group_reward_is_learned_from(algorithm):
    training = training_with(algorithm)
    assert play_guessing(training, make_spec(), continuous_score, reward_field="group_rewards") > 0.75


def test_normalization_reveals_a_small_signal_on_a_large_offset(algorithm):
    def result(normalize):
        training = training_with(algorithm, normalize=normalize)
        return play_guessing(
            training, make_spec(), continuous_score, show=lambda signs, _: [1000 + 0.1 * signs[:, None]]
        )

    assert result(True) > 0.75 and result(False) < 0.5


def test_the_best_allowed_action_is_learned_and_no_other_taken(algorithm):
    def allowed(random):
        mask = random.random((len(AGENTS), 6)) < 0.5
        mask[:, 0] = True
        return mask

    def score(_, actions, mask):
        assert mask[AGENTS, actions.discrete[:, 0]].all()
        return (actions.discrete[:, 0] + 1) / (6 - mask[:, ::-1].argmax(axis=1))

    spec = make_spec(continuous=0, branches=(6,))
    assert play_guessing(training_with(algorithm), spec, score, allowed=allowed) > 0.92
    assert (
        play_guessing(training_with(algorithm, learning_rate=0), spec, score, allowed=allowed, rounds=10)
        < 0.8
    )


def test_210_actions_with_207_masked_give_no_masked_action_and_no_nan(algorithm):
    def allowed(random):
        return random.random((len(AGENTS), 210)).argsort() < 3

    def score(_, actions, mask):
        assert mask[AGENTS, actions.discrete[:, 0]].all()
        return (actions.discrete[:, 0] == mask.argmax(axis=1)) * 1.0

    training = training_with(algorithm)
    assert (
        play_guessing(training, make_spec(continuous=0, branches=(210,)), score, allowed=allowed, rounds=300)
        > 0.7
    )
    assert all(np.isfinite(training.metric(tag)).all() for tag in training.metric_tags())
    assert max(training.metric("Policy/Entropy")) <= np.log(3) + 1e-4


@pytest.mark.parametrize(("ending", "prefers_to_go_on"), [(INTERRUPTED, True), (DONE, False)])
def test_a_time_limit_is_worth_its_last_observation(algorithm, ending, prefers_to_go_on):
    """From the start, action 0 pays 1. Action 1 pays 0 and ends in the state where other agents earn 5."""
    training, spec = training_with(algorithm, gamma=0.9), make_spec(**EITHER)
    at_start = np.arange(32) < 16
    for _ in range(200):
        choice = training.respond(make_steps(spec, AGENTS, observations=[~at_start[:, None]])).discrete[:, 0]
        goes_on = at_start & (choice == 1)
        rewards = np.where(at_start, 1 - choice, 5)
        training.respond(
            make_steps(spec, AGENTS, np.where(goes_on, ending, DONE), rewards, [goes_on[:, None]])
        )
    assert choice[at_start].mean() == pytest.approx(float(prefers_to_go_on), abs=0.15)


@pytest.mark.parametrize(("gamma", "learns"), [(0.8, True), (0, False)])
def test_a_delayed_reward_is_learned_when_no_episode_ever_ends(algorithm, gamma, learns):
    training, spec = training_with(algorithm, gamma=gamma, time_horizon=1000), make_spec(**EITHER)
    choices = [np.zeros(32), np.zeros(32)]
    for _ in range(300):
        steps = make_steps(spec, AGENTS, DECISION, choices[-2] - 0.1 * choices[-1], [choices[-1][:, None]])
        choices.append(training.respond(steps).discrete[:, 0])
    assert np.mean(choices[-10:]) == pytest.approx(float(learns), abs=0.1)
    assert not training.episodes()


@pytest.mark.parametrize(
    ("encoder", "shape", "dtype"),
    [
        ("simple", (3, 20, 20), np.uint8),
        ("nature_cnn", (1, 36, 36), np.uint8),
        ("resnet", (1, 15, 15), np.uint8),
        ("match3", (7, 5, 5), np.float32),
        ("fully_connected", (6, 2, 4), np.float32),
    ],
)
def test_each_encoder_sees_which_half_of_a_picture_is_bright(algorithm, encoder, shape, dtype):
    def result(brightness, rounds):
        def show(signs, random):
            pictures = random.uniform(0, 0.2, (len(signs), *shape))
            pictures[:, -1] += brightness * (
                (np.arange(shape[2]) < shape[2] / 2) == (signs > 0)[:, None, None]
            )
            return [(pictures * (255 if dtype == np.uint8 else 3)).astype(dtype)]

        training = training_with(algorithm, vis_encode_type=encoder, learning_rate=1e-3, batch_size=32)
        return play_guessing(training, make_spec([shape], **EITHER), sign_score, show=show, rounds=rounds)

    assert result(brightness=0.8, rounds=50) > 0.85 and result(brightness=0, rounds=20) < 0.65


def test_attention_finds_the_marked_entity_wherever_it_is(algorithm):
    """The first 60 rounds fill only two slots. The control sees the same numbers as a flat vector."""

    def result(shape):
        training = training_with(algorithm, learning_rate=1e-3, batch_size=32)

        def play(slots, rounds):
            def show(signs, random):
                entities = np.zeros((len(signs), 4, 2))
                marked, other = random.permutation(slots)
                entities[:, marked] = np.stack([signs, np.ones(len(signs))], 1)
                entities[:, other] = np.stack([random.choice([-1, 1], len(signs)), -np.ones(len(signs))], 1)
                return [entities.reshape(-1, *shape)]

            return play_guessing(training, make_spec([shape], **EITHER), sign_score, show=show, rounds=rounds)

        play([0, 1], rounds=60)
        return play([2, 3], rounds=4)

    assert result((4, 2)) > 0.85 and result((8,)) < 0.7


def show_goal_among(count):
    """The goal says which of several signs counts."""

    def show(signs, random):
        goals = np.eye(count)[random.integers(0, count, len(signs))]
        return [np.where(goals, signs[:, None], random.choice([-1, 1], goals.shape)), goals]

    return show


def test_a_hypernetwork_serves_more_goals_than_a_plain_layer_has_units_for(algorithm):
    def result(conditioning):
        training = training_with(
            algorithm, goal_conditioning_type=conditioning, hidden_units=4, num_layers=1, learning_rate=6e-3
        )
        spec = make_spec([8, 8], goals=[1], **EITHER)
        return play_guessing(training, spec, sign_score, show=show_goal_among(8), rounds=350)

    assert result("hyper") > 0.9 and result("none") < 0.85


def test_without_a_hypernetwork_a_goal_is_still_seen(algorithm):
    def result(show):
        training = training_with(algorithm, goal_conditioning_type="none")
        return play_guessing(
            training, make_spec([2, 2], goals=[1], **EITHER), sign_score, show=show, rounds=120
        )

    show = show_goal_among(2)
    assert result(show) > 0.9 and result(lambda *given: [show(*given)[0], np.zeros((32, 2))]) < 0.82


@pytest.mark.parametrize(
    ("spec", "score"),
    [(None, sign_score), (make_spec((2,)), continuous_score)],
    ids=["discrete", "continuous"],
)
def test_memory_holds_a_sign_until_it_is_needed(algorithm, spec, score):
    def result(rounds, **changes):
        return play_recall(
            training_with(algorithm, **changes), delay=3, rounds=rounds, spec=spec, score=score
        )

    assert result(250, memory={"sequence_length": 8, "memory_size": 16}) > 0.75 and result(120) < 0.6
