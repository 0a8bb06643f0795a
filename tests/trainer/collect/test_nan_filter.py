import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.errors import GameError, MessageRefused
from communicator.game import DECISION, DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training
from trainer.collect.nan_filter import NanFilter

SPEC = make_spec([1, (2, 2)])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"observations": [[[0], [0]], [[[0, 0], [0, 0]], [[0, 0], [np.nan, 0]]]]},
            "Agent 8 of behavior 'Test' sent NaN at index 1, 0 of sensor 'sensor1'",
        ),
        ({"rewards": [-np.inf, 0]}, "Agent 4 of behavior 'Test' sent infinity as its reward"),
        ({"group_rewards": [0, 3e38]}, "Agent 8 of behavior 'Test' sent the huge value 3e+38 as its group"),
    ],
)
def test_a_broken_value_is_traced_to_its_source(fields, message):
    notices = []
    NanFilter(True, notices.append).clean(0, make_steps(SPEC, [4, 8], **fields))
    assert notices[0].text.startswith(message)


@pytest.mark.parametrize(
    ("changes", "is_broken"),
    [({}, True), ({"normalize": True}, False), ({"normalize": True, "reward_signals": {"rnd": {}}}, True)],
)
def test_a_huge_observation_is_broken_unless_every_network_normalizes_it(changes, is_broken):
    training = Training(make_settings(**changes))
    training.respond(make_steps(make_spec(), [0], observations=[[[3e38]]]))
    assert (len(training.notices()), training.director.brains["Test"].step) == (is_broken, not is_broken)


def test_a_game_that_sends_nothing_else_is_refused_and_the_warnings_thin_out():
    notices, broken = [], make_steps(SPEC, [0], rewards=np.nan)
    nan_filter = NanFilter(False, notices.append)
    with pytest.raises(GameError, match="No step so far"):
        for _ in range(100):
            nan_filter.clean(0, broken)
    nan_filter.clean(0, make_steps(SPEC, [0]))
    for error, text in [(MessageRefused, "1,000 exchanges")] * 2 + [(GameError, "has not helped")]:
        with pytest.raises(error, match=text):
            for _ in range(1000):
                nan_filter.clean(0, broken)
    assert len(notices) == 4


RECORD = st.tuples(st.integers(0, 2), st.sampled_from([DECISION, DECISION, DONE]), st.integers(0, 5))


@pytest.mark.parametrize("algorithm", ["ppo", "poca"])
@given(exchanges=st.lists(st.lists(RECORD, min_size=1, max_size=3, unique_by=lambda r: r[0]), max_size=20))
def test_no_step_touches_a_broken_record_and_only_whole_episodes_count(trainings, algorithm, exchanges):
    training = trainings[algorithm]
    training.collector.forget_agents(0)
    training.events.clear()
    lengths, is_cut, expected, steps = {}, set(), [], 0
    for records in exchanges:
        agents, kinds, values = zip(*records, strict=True)
        rewards = [value or np.nan for value in values]
        training.respond(make_steps(SPEC, agents, kinds, rewards, group_ids=1))
        for agent, kind, value in records:
            length = lengths.pop(agent, 0)
            steps += bool(length and value)
            if not value:
                is_cut.add(agent)
            if kind == DONE:
                expected += [length] if length and agent not in is_cut else []
                is_cut.discard(agent)
            elif value:
                lengths[agent] = length + 1
    assert [episode.length for episode in training.episodes()] == expected
    if any(value for records in exchanges for _, _, value in records):
        taken = training.director.brains["Test"]._courier._rollout.take(np.zeros(0, int))
        rows = taken.rows_with_outcome()
        assert len(rows) == steps and taken.rewards[rows].all() and taken.rewards[rows + 1].all()
        assert np.isfinite(taken.total_rewards()).all()


@pytest.fixture(scope="module")
def trainings():
    trainings = {name: Training(make_settings(trainer_type=name)) for name in ("ppo", "poca")}
    for training in trainings.values():
        training.respond(make_steps(SPEC, [0], DONE))
    return trainings
