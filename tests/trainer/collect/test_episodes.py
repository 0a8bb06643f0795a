import itertools

from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_spec, make_steps
from trainer.collect import episodes
from trainer.collect.episodes import EpisodeTracker
from trainer.events import Episode

SPEC = make_spec()


def test_an_ending_and_a_new_start_in_one_list():
    tracker = EpisodeTracker(itertools.count())
    tracker.track(make_steps(SPEC, [0], rewards=0.5))
    tracker.track(make_steps(SPEC, [0], rewards=1))
    tracked = tracker.track(
        make_steps(SPEC, [0, 7, 0], [INTERRUPTED, DONE, DECISION], [2, 9, 4], group_rewards=3)
    )
    assert tracked.completed == [
        Episode(reward=3.5, group_reward=3, length=2, interrupted=True, last_reward=5)
    ]
    assert tracked.positions.tolist() == [2, 0, 0]
    assert tracker.open_episodes().tolist() == [tracked.serials[2]] != [tracked.serials[0]]


RECORD = st.tuples(
    st.integers(0, 25), st.sampled_from([DECISION, DECISION, DONE, INTERRUPTED]), st.integers(-3, 3)
)
EXCHANGE = st.lists(
    RECORD, min_size=1, max_size=30, unique_by=lambda record: (record[0], record[1] == DECISION)
)


@given(st.lists(EXCHANGE, max_size=12))
def test_agrees_with_following_each_agent_alone(exchanges):
    tracker, open_episodes = EpisodeTracker(itertools.count(), memory_size=2), {}
    for records in exchanges:
        completed, positions = [], []
        for agent, kind, reward in records:
            total, length = open_episodes.pop(agent, (0, 0))
            positions.append(length)
            if kind == DECISION:
                open_episodes[agent] = total + reward, length + 1
            elif length:
                completed.append(Episode(total + reward, 0, length, kind == INTERRUPTED, reward))
        tracked = tracker.track(make_steps(SPEC, *zip(*records, strict=True)))
        ended = [episode._replace(serial=0) for episode in tracked.completed]
        assert (ended, tracked.positions.tolist()) == (completed, positions)
        # A memory that counts its decisions must equal the position: its own, and zero at each start.
        deciding = [kind == DECISION for _, kind, _ in records]
        assert tracked.memories[deciding, 0].tolist() == tracked.positions[deciding].tolist()
        tracker.remember(tracked, tracked.memories + 1)
        assert len(set(tracker.open_episodes())) == len(open_episodes)


def test_agents_that_vanish_without_an_ending_are_let_go_in_time(monkeypatch):
    monkeypatch.setattr(episodes, "_EXCHANGES_OF_SILENCE", 10)
    tracker, spec, most = EpisodeTracker(itertools.count()), make_spec(), 0
    for exchange in range(200):
        tracker.track(make_steps(spec, [0, *range(1 + 500 * exchange, 500 * (exchange + 1))], rewards=1))
        most = max(most, tracker.open_count)
    assert most <= 2 * 10 * 500
    assert tracker.track(make_steps(spec, [0], DONE)).completed[0].length == 200
