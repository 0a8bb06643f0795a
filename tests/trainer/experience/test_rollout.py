import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE
from tests.support.builders import make_spec, make_steps
from trainer.collect.episodes import EpisodeTracker
from trainer.experience.rollout import Choices, Rollout

SPEC = make_spec()
RECORDS = st.lists(
    st.tuples(st.integers(0, 4), st.sampled_from([DECISION, DECISION, DONE])), min_size=1, unique=True
)


@given(st.lists(st.tuples(RECORDS, st.booleans()), max_size=15))
def test_every_decision_meets_its_own_outcome_exactly_once(exchanges):
    tracker, rollout = EpisodeTracker(itertools.count()), Rollout()
    numbers, last_decision, expected, found = itertools.count(), {}, [], []
    for index, (records, takes) in enumerate(exchanges):
        labels = [next(numbers) for _ in records]
        for (agent, kind), label in zip(records, labels, strict=True):
            if agent in last_decision:
                expected.append((last_decision[agent], last_decision.pop(agent), label))
            if kind == DECISION:
                last_decision[agent] = label
        column = np.array(labels, np.float32)[:, None]
        steps = make_steps(SPEC, *zip(*records, strict=True), rewards=labels, observations=[column])
        rollout.append(tracker.track(steps).serials, steps, Choices(column, column[:, :0], column))
        if takes or index == len(exchanges) - 1:
            taken = rollout.take(tracker.open_episodes())
            rows = taken.rows_with_outcome()
            found += zip(
                taken.observations[0][rows, 0],
                taken.choices.continuous[rows, 0],
                taken.rewards[rows + 1],
                strict=True,
            )
    assert sorted(found) == sorted(expected)
