import json
import re

import pytest

from communicator.game import DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training, save
from trainer.collect.judge import Judge
from trainer.events import Episode
from trainer.storage.folder import RunFolder


def verdict(judge, rewards, step=0, lesson=0, agents=1, elo=None):
    judge.add([Episode(reward, 1, 1, False) for reward in rewards], {"wind": lesson}, agents)
    return judge.verdict(step, elo)


@pytest.mark.parametrize(("agents", "needed"), [(1, 100), (50, 150)])
def test_a_score_takes_enough_episodes(agents, needed):
    judge = Judge(make_settings(), None)
    assert verdict(judge, [9] * (needed - 1), agents=agents) is judge.best is None
    assert verdict(judge, [9], agents=agents).value == 10


def test_the_best_is_within_the_latest_lesson_and_by_elo_in_self_play():
    judge = Judge(make_settings(), None)
    verdict(judge, [3] * 100, step=1)
    assert verdict(judge, [-1] * 24, step=2) is None
    assert (verdict(judge, [-1], step=3).value, judge.best.step) == (3, 1)
    assert verdict(judge, [0] * 99, step=4, lesson=1) is None
    assert (verdict(judge, [0], step=5, lesson=1).value, judge.best.step) == (1, 5)
    for step, elo in ((6, 1300), (7, 1250)):
        verdict(judge, [step] * 100, step, lesson=1, elo=elo)
    assert (judge.best.value, judge.best.step) == (1300, 6)


def test_one_that_left_early_has_no_say_in_the_groups_reward():
    judge = Judge(make_settings(), None)
    judge.add([Episode(1, 10, 1, False), Episode(3, 0, 1, False, left_early=True)] * 50, {}, 1)
    assert judge.verdict(0, None).value == 2 + 10


def test_the_last_few_episodes_of_a_run_count_for_its_best_model():
    training = Training(make_settings(buffer_size=10**6))
    for agents, reward in ((range(30), 0),) * 4 + ((range(10), 5),):
        training.respond(make_steps(make_spec(), agents))
        training.respond(make_steps(make_spec(), agents, DONE, reward))
    brain = training.director.brains["Test"]
    assert brain.judge.best.value == 0
    assert brain.take_score(is_last=True).value == 0.5 and training.events[-1] is brain.judge.best


def test_a_run_that_ends_early_in_a_lesson_has_its_best_from_that_lesson_until_there_is_a_full_score():
    judge = Judge(make_settings(), None)
    verdict(judge, [50] * 100, step=1)
    assert verdict(judge, [8] * 3, step=2, lesson=1) is None
    assert judge.verdict(2, None, is_last=True) is judge.best and judge.best.episodes == 3
    assert verdict(judge, [0] * 97, step=3, lesson=1) is judge.best


def test_the_episodes_behind_a_score_outlast_a_resume(tmp_path):
    def play(training, count, reward):
        training.respond(make_steps(make_spec(), range(count)))
        training.respond(make_steps(make_spec(), range(count), DONE, reward, group_rewards=1))
        return training.director.brains["Test"]

    first, second = (Training(make_settings(buffer_size=10**6)) for _ in range(2))
    standing = play(first, 99, 2).standing()
    save(first.learners["Test"], RunFolder(tmp_path), standing)
    second.checkpoint = RunFolder(tmp_path).checkpoint("Test")
    assert play(second, 1, 102).judge.best.value == 3 + 1


def test_the_rules_that_stop():
    judge = Judge(make_settings(stop_at_score=5, stop_after_plateau=20), None)
    scores = [(2, 10), (3, 20), (3, 39), (1, 40), (4, 50)]
    reasons = [judge.reason_to_stop(verdict(judge, [reward] * 100, step)) for reward, step in scores]
    assert (
        reasons[:3] == [None] * 3
        and "not passed 4 since step 20" in reasons[3]
        and "is 5 over the last 100" in reasons[4]
    )


def test_a_run_stops_at_its_score_and_its_best_model_outlasts_a_collapse(command):
    flags = "--env", "sample:corridor", "--seed", 1, "--set", "batch_size=128", "--set", "buffer_size=512"
    output = command.run(*flags, "--set", "learning_rate=0.002", "--stop-at-score", 0.38).out
    assert re.search(r"Corridor stops at step \d+: its mean reward is 0\.[3-9]", output)
    best = (command.run_folder / "Corridor-best.onnx").read_bytes()

    ruin = "--set", "stop_at_score=null", "--env-args", "--fault", "no-reward"
    output = command.run("--resume", "--max-minutes", 0.03, *ruin).out
    assert "0.03 minutes" in output and "Best model, with mean reward 0." in output
    assert (command.run_folder / "Corridor-best.onnx").read_bytes() == best
    scored = command.tool(
        "eval", "results/ppo/Corridor-best.onnx", "--env", "sample:corridor", "--json", "--seed", 1
    )
    assert json.loads(scored.out)["Corridor"]["mean_reward"] > 0.2
