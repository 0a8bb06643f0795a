import numpy as np
import pytest

from communicator.game import DECISION, DONE
from tests.support.builders import make_settings
from trainer.collect.episodes import Tracked
from trainer.collect.pacing import Pacing
from trainer.events import Episode


def pacing_with(**changes):
    return Pacing(
        make_settings(**{"batch_size": 10, "buffer_size": 90, "gamma": 1, "lambd": 0.875} | changes)
    )


def count(pacing, records, completed=(), position=1, kind=DECISION):
    pacing.count(Tracked(None, np.full(records, position), None, None, completed), np.full(records, kind))


def test_the_new_policy_takes_over_after_a_third_of_the_buffer():
    pacing, seen = pacing_with(num_epoch=4), []
    for records in (29, 1, 59, 1):
        count(pacing, records)
        seen.append((pacing.new_policy_is_due, pacing.buffer_is_full))
    assert seen == [(False, False), (True, False), (True, False), (True, True)]


def test_after_a_large_buffer_the_games_wait_for_the_new_policy():
    assert [pacing_with(buffer_size=size).new_policy_is_due for size in (16_384, 16_385)] == [False, True]


@pytest.mark.parametrize(
    ("buffer_size", "batch_size", "due_at"), [(1024, 128, 1024), (1200, 150, 400), (1023, 93, 341)]
)
def test_a_small_update_of_few_gradient_steps_overlaps_a_whole_buffer(buffer_size, batch_size, due_at):
    pacing = pacing_with(buffer_size=buffer_size, batch_size=batch_size, num_epoch=3)
    count(pacing, due_at - 1)
    assert not pacing.new_policy_is_due
    count(pacing, 1)
    assert pacing.new_policy_is_due


@pytest.mark.parametrize(("changes", "steps_each"), [({}, 8), ({"time_horizon": 4}, 4), ({"lambd": 1}, 64)])
def test_many_agents_each_get_as_many_steps_as_credit_reaches(changes, steps_each):
    pacing = pacing_with(**changes)
    count(pacing, 100 * steps_each - 1)
    assert not pacing.holds(1, 100)
    count(pacing, 1)
    assert pacing.holds(1, 100)


def test_a_buffer_of_whole_episodes_needs_no_more():
    pacing = pacing_with()
    count(pacing, 90, [Episode(0, 0, 2, False)] * 45)
    assert pacing.holds(1, 100)


def test_with_memory_only_finished_sequences_fill_the_buffer_and_each_counts_whole():
    pacing = pacing_with(memory={"sequence_length": 10})
    count(pacing, 500, position=9)
    count(pacing, 8, position=20)
    assert not pacing.buffer_is_full
    count(pacing, 1, position=3, kind=DONE)
    assert pacing.buffer_is_full


def test_sac_passes_on_the_steps_for_32_gradient_steps():
    pacing = Pacing(make_settings(trainer_type="sac", steps_per_update=2.5))
    count(pacing, 79)
    assert not (pacing.buffer_is_full or pacing.new_policy_is_due)
    count(pacing, 1)
    assert pacing.buffer_is_full and pacing.new_policy_is_due and pacing.holds(1, 1000)
