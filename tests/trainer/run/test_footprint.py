import itertools
import tracemalloc

import numpy as np
import pytest

from tests.support.builders import make_settings, make_spec, make_steps
from trainer.collect.episodes import EpisodeTracker
from trainer.errors import TrainerError
from trainer.experience.replay import Replay
from trainer.experience.rollout import Choices, Rollout
from trainer.run.footprint import MemoryBudget, bytes_per_record

CAMERA = make_spec([(3, 84, 84)])


@pytest.mark.parametrize("stack", [1, 4])
def test_the_estimate_is_what_a_replay_takes_and_a_stack_takes_little_more(stack):
    spec, random = make_spec([(3 * stack, 84, 84)]), np.random.default_rng(0)
    spec.observation_specs[0] = spec.observation_specs[0]._replace(name=f"StackingSensor_size{stack}_Camera")
    frames = random.integers(0, 256, (4, 3 * 304, 84, 84), np.uint8)
    tracker, rollout, nothing = EpisodeTracker(itertools.count()), Rollout(), np.zeros((4, 1), np.float32)
    tracemalloc.start()
    replay = Replay(spec, 600, 1)
    for exchange in range(300):
        steps = make_steps(spec, range(4), observations=[frames[:, 3 * exchange : 3 * (exchange + stack)]])
        rollout.append(tracker.track(steps).serials, steps, Choices(nothing, nothing[:, :0], nothing))
        if exchange % 10 == 9:
            replay.add(rollout.take(tracker.open_episodes()))
    taken = tracemalloc.get_traced_memory()[0] / 600
    tracemalloc.stop()
    assert taken == pytest.approx(bytes_per_record(steps, make_settings(trainer_type="sac")), rel=0.1)
    assert taken < 25_000


def test_a_buffer_that_cannot_fit_is_refused_with_a_size_that_does():
    steps, huge = make_steps(CAMERA, [0]), {"trainer_type": "sac", "max_steps": 10**10}
    with pytest.raises(TrainerError, match=r"21,\d{3}\.\d GB .* Lower buffer_size: about") as refusal:
        MemoryBudget().reserve(steps, make_settings(buffer_size=10**9, **huge), game_count=1)
    fitting = make_settings(buffer_size=int(str(refusal.value).split()[-3].replace(",", "")), **huge)
    budget = MemoryBudget()
    budget.reserve(steps, fitting, game_count=1)
    steps.behavior = "Other"
    with pytest.raises(TrainerError, match="other behaviors take"):
        budget.reserve(steps, fitting, game_count=1)


def test_only_what_the_run_can_fill_is_counted():
    budget, settings = MemoryBudget(), make_settings(trainer_type="sac", buffer_size=10**9, max_steps=1000)
    budget.reserve(make_steps(CAMERA, [0]), settings, game_count=1)
    assert "1,000 steps of experience, in about 21 MB" in budget.notice("Test").text
