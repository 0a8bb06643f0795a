import pytest

from tests.support.builders import make_settings
from trainer.collect.pacing import Pacing
from trainer.events import Episode


def pacing_with(**changes):
    return Pacing(
        make_settings(**{"batch_size": 10, "buffer_size": 90, "gamma": 1, "lambd": 0.875} | changes)
    )


def test_the_new_policy_takes_over_after_a_third_of_the_buffer():
    pacing, seen = pacing_with(), []
    for count in (29, 1, 59, 1):
        pacing.count(count, [])
        seen.append((pacing.new_policy_is_due, pacing.buffer_is_full))
    assert seen == [(False, False), (True, False), (True, False), (True, True)]


@pytest.mark.parametrize(("changes", "steps_each"), [({}, 8), ({"time_horizon": 4}, 4), ({"lambd": 1}, 64)])
def test_many_agents_each_get_as_many_steps_as_credit_reaches(changes, steps_each):
    pacing = pacing_with(**changes)
    pacing.count(100 * steps_each - 1, [])
    assert not pacing.trajectories_are_long_enough(100)
    pacing.count(1, [])
    assert pacing.trajectories_are_long_enough(100)


def test_a_buffer_of_whole_episodes_needs_no_more():
    pacing = pacing_with()
    pacing.count(90, [Episode(0, 0, 2, False)] * 45)
    assert pacing.trajectories_are_long_enough(100)
