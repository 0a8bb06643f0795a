import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DECISION, DONE, INTERRUPTED
from tests.support.builders import make_settings, make_spec, make_steps
from trainer.algorithms.replay_batches import summed_rewards
from trainer.collect.episodes import EpisodeTracker
from trainer.experience import pictures
from trainer.experience.replay import Replay
from trainer.experience.rollout import Choices, Rollout
from trainer.rewards.signals import Signals
from trainer.storage.replay_files import ReplayFiles

SPEC = make_spec([1, (2, 1, 2)])
HALVING = Signals(None, make_settings(gamma=0.5).reward_signals)
RECORD = st.tuples(st.integers(0, 2), st.sampled_from([DECISION] * 4 + [DONE, INTERRUPTED]))
EXCHANGES = st.lists(
    st.tuples(st.lists(RECORD, min_size=1, unique_by=lambda r: r[0]), st.booleans()), min_size=4, max_size=30
)


class Feed:
    """Each record is labelled with a number, which is also its reward, action and observation."""

    def __init__(self, capacity, length=1):
        self.replay = Replay(SPEC, capacity, length)
        self.following, self.kinds, self.positions = {}, {}, {}
        self._tracker, self._rollout = EpisodeTracker(itertools.count()), Rollout(length)
        self._last = {}

    def send(self, records, takes=True):
        labels = np.arange(len(records)) + len(self.kinds) + 1
        before = [self._last.get(agent, 0) for agent, _ in records]
        for (agent, kind), label in zip(records, labels.tolist(), strict=True):
            self.kinds[label], self.positions[label] = kind, 0
            if previous := self._last.pop(agent, 0):
                self.following[previous], self.positions[label] = label, self.positions[previous] + 1
            if kind == DECISION:
                self._last[agent] = label
        stacks = np.stack([before, labels], 1).astype(np.uint8)[:, :, None, None].repeat(2, 3)
        column = labels.astype(np.float32)[:, None]
        steps = make_steps(SPEC, *zip(*records, strict=True), rewards=labels, observations=[column, stacks])
        self._rollout.append(
            self._tracker.track(steps).serials, steps, Choices(column, column[:, :0], column)
        )
        if takes:
            self.replay.add(self._rollout.take(self._tracker.open_episodes()))

    def summed(self, draw):
        return (part[:, 0] for part in summed_rewards(self.replay, draw.paths, HALVING))

    def labels(self, rows):
        return self.replay.observations(rows)[0][:, 0].astype(int).tolist()


@pytest.mark.parametrize(("ending", "discounts"), [(DONE, [0.25, 0, 0]), (INTERRUPTED, [0.25, 0.25, 0.5])])
def test_two_step_returns_by_hand(ending, discounts):
    feed = Feed(capacity=10)
    for kind in (DECISION, DECISION, DECISION, ending):
        feed.send([(0, kind)])
    draw = feed.replay.draw(100, reach=2, random=np.random.default_rng(0))
    sums, weights = feed.summed(draw)
    found = set(zip(feed.labels(draw.rows), sums, feed.labels(draw.reached_rows), weights, strict=True))
    assert sorted(found) == list(zip([1, 2, 3], [2 + 3 / 2, 3 + 4 / 2, 4], [3, 4, 4], discounts, strict=True))


@given(EXCHANGES, st.integers(8, 100), st.integers(1, 4), st.integers(1, 3))
def test_a_draw_follows_one_episode_however_the_ring_wraps(exchanges, capacity, length, reach):
    feed = Feed(capacity, length)
    for records, takes in exchanges:
        feed.send(records, takes)
    feed.send([(agent, DONE) for agent in range(3)])
    if not feed.replay.sequence_count:
        return
    draw = feed.replay.draw(600, reach, np.random.default_rng(0))
    sums, weights = feed.summed(draw)
    labels, reached = feed.labels(draw.rows), feed.labels(draw.reached_rows)
    assert feed.replay.columns["continuous"][draw.rows, 0].tolist() == labels
    for label, end, reward, discount in set(zip(labels, reached, sums, weights, strict=True)):
        path = [label]
        while len(path) <= reach and path[-1] in feed.following:
            path.append(feed.following[path[-1]])
        assert (end, reward) == (path[-1], sum(r * 0.5**ahead for ahead, r in enumerate(path[1:])))
        assert discount == 0.5 ** (len(path) - 1) * (feed.kinds[end] != DONE)
    for sequence in np.split(labels, draw.lengths.cumsum()[:-1]):
        assert feed.positions[sequence[0]] % length == 0 and len(sequence) <= length
        assert all(feed.following[earlier] == later for earlier, later in itertools.pairwise(sequence))
    window_starts = np.repeat(draw.window_lengths.cumsum() - draw.window_lengths, draw.lengths)
    assert draw.window_rows[window_starts + draw.reached_positions].tolist() == draw.reached_rows.tolist()
    if capacity >= len(feed.kinds):
        assert set(labels) == set(feed.following)


@given(EXCHANGES)
def test_a_stack_holds_each_frame_once(exchanges):
    feed = Feed(capacity=100)
    for records, takes in exchanges:
        feed.send(records, takes)
    feed.send([(0, DONE)])
    rows = np.arange(feed.replay.held_count)
    planes = feed.replay.observations(rows)[1]
    assert pictures.unpacked(planes, (2, 1, 2))[:, 1, 0, 0].tolist() == feed.labels(rows)
    assert len({id(plane) for plane in planes.ravel() if any(plane)}) == len(feed.kinds)


@given(EXCHANGES, st.integers(8, 60))
def test_what_is_saved_comes_back(tmp_path_factory, exchanges, capacity):
    feed, folder = Feed(capacity), tmp_path_factory.mktemp("replay")
    files = ReplayFiles(feed.replay, 1)
    for index, (records, _) in enumerate(exchanges):
        feed.send(records)
        if index % 4 == 0:
            files.unsaved().write(folder)
    listing = files.unsaved().write(folder)

    loaded = Replay(SPEC, capacity, 1)
    assert ReplayFiles(loaded, 1).read(folder, listing, "Test")[1]
    assert (loaded.start, loaded.end, loaded.sequence_count) == (
        feed.replay.start,
        feed.replay.end,
        feed.replay.sequence_count,
    )
    for name, column in feed.replay.records(loaded.start, loaded.end).items():
        assert loaded.records(loaded.start, loaded.end)[name].tolist() == column.tolist()


def test_a_damaged_file_is_named_and_the_rest_is_used(tmp_path):
    feed = Feed(capacity=20)
    files = ReplayFiles(feed.replay, 1)
    for exchange in range(6):
        feed.send([(0, DECISION)])
        if exchange % 3 == 2:
            listing = files.unsaved().write(tmp_path)
    name = listing["files"][0][0]
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:200])
    loaded = Replay(SPEC, 20, 1)
    notice, is_whole = ReplayFiles(loaded, 1).read(tmp_path, listing, "Test")
    assert not is_whole
    assert notice.is_warning and name in notice.text and (loaded.held_count, loaded.sequence_count) == (3, 2)
