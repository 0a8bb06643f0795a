"""The diagnoses that take training. Those that random play finds are in tools/test_check.py."""

import json
import re

import numpy as np
import pytest

from tests.support.builders import make_spec
from trainer.config.loading import load_settings
from trainer.events import (
    BehaviorAppeared,
    Counts,
    Episode,
    EpisodesCompleted,
    OpenEpisodes,
    Progress,
    Sampled,
    SensorSample,
    SummaryDue,
)
from trainer.insight.diagnoses import Doctor
from trainer.insight.trend import direction

FAST = ("--set", "batch_size=64", "--set", "buffer_size=256", "--set", "hidden_units=16", "--seed", 1)
# At a lower rate, whether a policy settles depends on the seed and on the processor's rounding.
RECKLESS = ("--set", "beta=0", "--set", "learning_rate_schedule=constant", "--set", "learning_rate=1")


def diagnoses(command, scene, *flags):
    running = command.run(command.config("default_settings:"), "--env", f"sample:{scene}", *FAST, *flags)
    said = json.loads((command.run_folder / "run_logs" / "diagnoses.json").read_text())
    assert all(running.err.count(text) == 1 for text in said.values())
    return {key.partition(": ")[2]: text for key, text in said.items()}


def test_long_episodes_are_told_from_endless_ones(command):
    flags = "--max-steps", 2400, "--set", "summary_freq=24"
    assert "long episodes" in diagnoses(command, "balance", *flags)
    said = diagnoses(command, "balance", *flags, "--force", "--env-args", "--fault", "endless")
    assert "12 agents are mid-episode, for up to" in said["endless episodes"] and "long episodes" not in said


def test_a_run_too_short_for_an_episode_is_not_called_endless(command):
    running = command.run("--env", "sample:balance", "--max-steps", 100, "--env-args", "--fault", "endless")
    assert "learned nothing" in running.err and "ever ended" not in running.err


@pytest.mark.parametrize(
    ("scene", "agents", "steps", "kind"),
    [("balance", 4, 13000, "saturated actions"), ("soccer", 12, 20000, "collapsed entropy")],
)
def test_a_policy_that_settles_on_nothing_is_noticed(command, scene, agents, steps, kind):
    game = "--env-args", "--fault", "random-reward", "--agents", agents
    said = diagnoses(command, scene, *RECKLESS, "--max-steps", steps, *game)
    assert "has not clearly risen" in said[kind]


@pytest.mark.parametrize(("step", "kinds"), [(50_000, []), (100_000, ["long episodes"])])
def test_the_short_first_summary_after_a_resume_proves_nothing(step, kinds):
    doctor = Doctor(load_settings(None))
    doctor.examine(BehaviorAppeared("A", make_spec(), Progress(49_990), None))
    summary = SummaryDue(
        "A", Progress(step), counts=Counts(episodes=9), open_episodes=OpenEpisodes(5, 2, 1, True)
    )
    assert [diagnosis.kind for diagnosis in doctor.examine(summary)] == kinds


def test_a_critic_that_cannot_see_the_reward_coming_is_noticed(command):
    said = diagnoses(command, "balance", "--max-steps", 12000, "--env-args", "--fault", "random-reward")
    assert list(said) == ["blind critic"]


@pytest.mark.parametrize(("shift", "expected"), [(4.3, "rising"), (4.2, "flat"), (-4.3, "falling")])
def test_a_trend_takes_three_standard_errors(shift, expected):
    """Each pair has a variance of 2, so the difference of their means has a standard error of root 2."""
    assert direction([-1, 1], [shift - 1, shift + 1]) == expected


def test_advice_for_a_python_game_names_nothing_of_unitys():
    doctor = Doctor(load_settings({"env_settings": {"env_path": "gym:Any-v0"}}))
    doctor.examine(BehaviorAppeared("Any", make_spec([(3, 20, 20), (3, 20, 20), 1]), Progress(), None))
    samples = [
        SensorSample(True, blank, frozen, 0, 0, np.zeros(1)) for blank, frozen in ((1, 0), (0, 1), (0, 0))
    ]
    found = doctor.examine(SummaryDue("Any", Progress(50_000), open_episodes=OpenEpisodes(1, 9)))
    found += doctor.examine(Sampled("Any", 48, samples, []))
    found += doctor.examine(EpisodesCompleted("Any", Progress(), [Episode(0, 0, 1, False)] * 200))
    assert len(found) == 6
    assert not re.search(r"[A-Z][a-z]+[A-Z]|Max Step|nographics", " ".join(one.text for one in found))
