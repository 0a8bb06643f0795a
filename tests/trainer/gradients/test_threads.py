import threading

import pytest

from tests.support.builders import make_spec
from tests.support.tasks import hybrid_score, play_guessing, settings_for
from tests.support.training import Training, assert_same
from trainer.gradients import threads
from trainer.gradients.threads import Threads


def test_only_middling_work_is_split_unless_there_are_cores_to_spare():
    cases = [(1e6, 8), (2e7, 1), (2e7, 2), (1e9, 2), (1e9, 16)]
    splits = [Threads(int(products), cores, has_parts=True).is_split for products, cores in cases]
    assert splits == [False, False, True, False, True]


def test_middling_operations_leave_a_core_to_the_games():
    cases = [(7e7, 2), (7e7, 3), (2e8, 2), (1e9, 16)]
    assert [Threads(int(products), cores)._whole for products, cores in cases] == [1, 2, 2, 8]
    assert [Threads(2 * 10**8, cores, is_beside_games=True)._whole for cores in (2, 4)] == [1, 3]
    assert Threads(10**9, 2, is_beside_games=True)._whole == 2
    assert Threads(7 * 10**7, 3, is_real_time=True)._whole == 2


def test_every_part_has_ended_before_a_failure_is_raised():
    has_failed, ended = threading.Event(), []

    def fail():
        has_failed.set()
        raise ValueError

    with pytest.raises(ValueError):
        Threads(20_000_000, 2, has_parts=True).run(fail, lambda: ended.append(has_failed.wait(5)))
    assert ended == [True]


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_side_by_side_learns_exactly_what_one_after_another_does(algorithm, monkeypatch):
    monkeypatch.setenv("TRAINER_CORES", "2")
    states, signals = [], {"extrinsic": {}, "curiosity": {"strength": 0.01}}
    for least in (0, 1e12):
        monkeypatch.setattr(threads, "_PRODUCTS_TO_SPLIT", least)
        training = Training(settings_for(algorithm, reward_signals=signals))
        play_guessing(training, make_spec((1,), 1, (3, 4)), hybrid_score, rounds=20)
        learner = training.learners["Test"]
        assert learner._feeder.threads.is_split == (not least) and training.update_count("Test")
        states.append(dict(learner._networks.state_dict()))
    assert_same(*states)
