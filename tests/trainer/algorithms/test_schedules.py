import pytest

from trainer.algorithms.schedules import scheduled


def test_linear_falls_to_its_floor_and_stays():
    assert [scheduled("linear", 0.3, 0.1, done) for done in (0, 0.25, 1, 2)] == pytest.approx(
        [0.3, 0.25, 0.1, 0.1]
    )


def test_constant_and_values_below_the_floor_stay_put():
    assert (scheduled("constant", 0.3, 0.1, 0.5), scheduled("linear", 0.05, 0.1, 0.5)) == (0.3, 0.05)
