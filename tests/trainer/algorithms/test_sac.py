"""SAC's losses by hand, and its settings. The tasks that it shares with PPO are in test_learning.py."""

import math

import numpy as np
import pytest
import torch

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_spec, make_steps
from tests.support.tasks import (
    AGENTS,
    continuous_score,
    discrete_score,
    play_guessing,
    sign_score,
    training_with,
)
from tests.support.training import save
from trainer.algorithms import sac
from trainer.algorithms.sac import weighted
from trainer.collect.brain import Standing
from trainer.storage.folder import RunFolder

EITHER = make_spec(continuous=0, branches=(2,))


def saved_state(training, folder):
    save(training.learners["Test"], RunFolder(folder))
    return torch.load(RunFolder(folder).checkpoint("Test"))


def test_a_choice_is_worth_the_mean_over_its_branches():
    values = torch.tensor([[[1.0, 2.0, 10.0, 20.0]], [[0.0, 0.0, 4.0, 8.0]]]).unsqueeze(2)
    assert weighted(values, torch.tensor([[0.0, 0.5, 0.25, 0.25]])).tolist() == [[[8.5]], [[3.0]]]


@pytest.mark.parametrize(("ending", "goes_on"), [(DONE, 0), (INTERRUPTED, 1)])
def test_the_losses_by_hand(ending, goes_on, tmp_path):
    """Both actions are equally likely. The critics say 1 and 3, and their slow copies 5 and 4."""
    training = training_with(
        "sac",
        learning_rate=0,
        tau=0,
        reward_signals={"extrinsic": {"gamma": 0.5, "strength": 2}},
        init_entcoef=0.2,
        batch_size=8,
        steps_per_update=1,
    )
    training.respond(make_steps(EITHER, AGENTS))
    state = saved_state(training, tmp_path)
    for tensors, prefix, values in (
        (state["networks"], "critic.", [1, 3]),
        (state["algorithm"]["target"], "", [5, 4]),
    ):
        tensors[f"{prefix}head.weight"][:] = 0
        tensors[f"{prefix}head.bias"][:] = torch.tensor(values)[:, None, None]
    torch.save(state, tmp_path / "edited.pt")
    training.learners["Test"].load(tmp_path / "edited.pt", True)
    for _ in range(2):
        training.respond(make_steps(EITHER, AGENTS, ending, rewards=0.25))
        training.respond(make_steps(EITHER, AGENTS))

    target = 2 * 0.25 + goes_on * 0.5 * (4 + 0.2 * math.log(2))
    expected = {
        "Losses/Q1 Loss": (target - 1) ** 2,
        "Losses/Q2 Loss": (target - 3) ** 2,
        "Losses/Policy Loss": -(2 + 0.2 * math.log(2)),
        "Policy/Extrinsic Value Estimate": 2,
        "Policy/Entropy": math.log(2),
        "Policy/Discrete Entropy Coeff": 0.2,
    }
    assert {tag: training.metric(tag)[0] for tag in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("spec", "score", "target"),
    [(EITHER, sign_score, 0.2 * math.log(2)), (make_spec(), continuous_score, -1)],
)
@pytest.mark.parametrize("init_entcoef", [0.01, 5])
def test_the_temperature_brings_entropy_to_its_target(spec, score, target, init_entcoef):
    training = training_with("sac", init_entcoef=init_entcoef)
    play_guessing(training, spec, score, rounds=250)
    assert np.mean(training.metric("Policy/Entropy")[-5:]) == pytest.approx(
        target, abs=0.1 if target > 0 else 0.2
    )


@pytest.mark.parametrize(
    ("changes", "gradient_steps"),
    [
        ({"steps_per_update": 2}, (640 - 64) // 2),
        ({"steps_per_update": 2, "buffer_init_steps": 400}, (640 - 320) // 2),
        ({"steps_per_update": 0.8}, (640 - 32) * 5 // 4),
    ],
)
def test_gradient_steps_follow_the_steps_once_the_buffer_has_its_start(changes, gradient_steps, tmp_path):
    training = training_with("sac", batch_size=8, **changes)
    for _ in range(21):
        training.respond(make_steps(EITHER, AGENTS, DECISION))
    assert saved_state(training, tmp_path)["algorithm"]["optimizers"]["value"]["step_count"] == gradient_steps


def test_the_slow_critics_move_by_tau(tmp_path):
    training = training_with("sac", tau=0.25, batch_size=8, learning_rate=0, steps_per_update=1)
    for _ in range(2):
        training.respond(make_steps(EITHER, AGENTS))
    state = saved_state(training, tmp_path)
    state["algorithm"]["target"]["head.bias"][:] = 1000
    torch.save(state, tmp_path / "edited.pt")
    training.learners["Test"].load(tmp_path / "edited.pt", True)
    training.respond(make_steps(EITHER, AGENTS))
    biases = saved_state(training, tmp_path)["algorithm"]["target"]["head.bias"]
    assert biases.flatten().tolist() == pytest.approx([1000 * 0.75**32] * 4, rel=1e-4)


@pytest.mark.parametrize(("saves_replay", "idle_exchanges"), [(True, 0), (False, 29)])
def test_a_resume_makes_no_burst_of_updates_and_first_refills_a_replay_that_is_lost(
    saves_replay, idle_exchanges, tmp_path
):
    training = training_with("sac", batch_size=8, steps_per_update=1, save_replay_buffer=saves_replay)
    for _ in range(30):
        training.respond(make_steps(EITHER, AGENTS))
    save(training.learners["Test"], RunFolder(tmp_path), training.director.brains["Test"].standing())

    resumed = training_with("sac", batch_size=8, steps_per_update=1)
    resumed.checkpoint = RunFolder(tmp_path).checkpoint("Test")
    counts = []
    for _ in range(33):
        resumed.respond(make_steps(EITHER, AGENTS))
        state = resumed.learners["Test"].snapshot(Standing()).state
        counts.append(state["algorithm"]["optimizers"]["value"]["step_count"])
    made = np.diff(counts)
    assert not made[: max(idle_exchanges - 1, 0)].any() and made[idle_exchanges:].all() and made.max() <= 64
    assert any("plays 960 steps to refill" in notice for notice in resumed.notices()) != saves_replay


@pytest.mark.parametrize(("encoder", "learns"), [("standardized", True), ("simple", False)])
def test_a_dim_picture_takes_the_standardized_encoder(encoder, learns):
    def show(signs, random):
        pictures = random.integers(20, 23, (len(signs), 1, 20, 20), np.uint8)
        pictures[signs > 0, :, :10] += 2
        pictures[signs < 0, :, 10:] += 2
        return [pictures]

    training = training_with("sac", vis_encode_type=encoder, learning_rate=3e-4, batch_size=32)
    score = play_guessing(training, make_spec([(1, 20, 20)], 0, (2,)), sign_score, rounds=60, show=show)
    assert (score > 0.8) == learns


@pytest.mark.parametrize(("image_shift", "learns"), [(3, True), (0, False)])
def test_shifts_carry_what_is_learned_to_places_never_seen(image_shift, learns):
    """A dash, upright or flat. At the test it is two pixels from where it always was."""

    def at(place):
        def show(signs, _random):
            pictures = np.zeros((len(signs), 1, 9, 9), np.uint8)
            pictures[signs > 0, :, place, place - 1 : place + 2] = 255
            pictures[signs < 0, :, place - 1 : place + 2, place] = 255
            return [pictures]

        return show

    settings = {"vis_encode_type": "fully_connected", "hidden_units": 64, "steps_per_update": 4}
    training, spec = (
        training_with("sac", image_shift=image_shift, **settings),
        make_spec([(1, 9, 9)], 0, (2,)),
    )
    play_guessing(training, spec, sign_score, rounds=70, show=at(4))
    scores = [play_guessing(training, spec, sign_score, rounds=1, show=at(place)) for place in (2, 6)]
    assert (np.mean(scores) > 0.8) == learns


@pytest.mark.parametrize(
    ("spec", "score"),
    [(make_spec(), continuous_score), (make_spec(continuous=0, branches=(3, 4)), discrete_score)],
    ids=["continuous", "discrete"],
)
def test_the_actor_learns_from_half_of_each_minibatch(spec, score, monkeypatch):
    monkeypatch.setattr(sac, "_ENOUGH_FOR_THE_ACTOR", 1)
    assert play_guessing(training_with("sac"), spec, score) > 0.75
