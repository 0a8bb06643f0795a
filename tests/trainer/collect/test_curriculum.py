import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from communicator import game
from communicator.game import DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.config.parameters import Parameter
from trainer.events import Episode

UNIFORM = {"sampler_type": "uniform", "sampler_parameters": {"min_value": 2, "max_value": 3}}


def parameters(**criteria):
    lessons = [
        {"name": name, "value": value, "completion_criteria": {"behavior": "Test"} | criteria}
        for name, value in (("easy", 1), ("hard", UNIFORM), ("last", 9))
    ]
    return {"size": Parameter(curriculum=lessons), "mass": Parameter.model_validate(UNIFORM)}


def lessons_after(episodes, **criteria):
    curriculum, lessons = Curriculum(parameters(**criteria), CurriculumState(), 0, print), []
    for episode in episodes:
        curriculum.observe("Test", [episode], 0.0, None)
        curriculum.advance()
        lessons.append(curriculum.lessons["size"])
    return lessons


def test_the_mean_of_enough_episodes_decides_and_each_lesson_is_judged_afresh():
    episodes = [Episode(reward, 0, 1, False) for reward in (9, -9, 0, 3, 9, 9, 9, 9)]
    assert lessons_after(episodes, threshold=1, min_lesson_length=2, signal_smoothing=False) == [
        0,
        0,
        0,
        1,
        1,
        2,
        2,
        2,
    ]


@pytest.mark.parametrize(("threshold", "lesson"), [(5.9, 1), (6.1, 0)])
def test_smoothing_keeps_a_quarter_of_the_measure_before(threshold, lesson):
    assert (
        lessons_after([Episode(0, 0, 1, False), Episode(8, 0, 1, False)], threshold=threshold)[-1] == lesson
    )


def test_group_reward_counts_but_not_that_of_members_who_left_early():
    episodes = [Episode(0.25, 0, 1, False, left_early=True), Episode(0.25, 1, 1, False)]
    assert lessons_after(episodes, threshold=1.2, min_lesson_length=2, signal_smoothing=False) == [0, 1]


@pytest.mark.parametrize(
    ("measure", "threshold", "outlook"),
    [("progress", 0.3, "progress above 30.0% (now 25.0%)"), ("Elo", 1250, "elo above 1250 (now 1210)")],
)
def test_progress_and_elo_say_how_far_the_next_lesson_is(measure, threshold, outlook):
    curriculum = Curriculum(
        parameters(measure=measure, threshold=threshold, min_lesson_length=1),
        CurriculumState({"size": 1}),
        0,
        print,
    )
    curriculum.observe("Test", [], 0.25, 1210)
    assert curriculum.outlook("Test") == [
        f"'size' is in lesson 'hard' (2 of 3). The next needs {outlook} and 1 more episodes."
    ]
    curriculum.observe("Test", [], 0.31, 1251)
    assert not curriculum.advance()
    curriculum.observe("Test", [Episode(0, 0, 1, False)], 0.31, 1251)
    assert curriculum.advance() and curriculum.outlook("Test") == []


@pytest.mark.parametrize("require_reset", [False, True])
def test_every_game_is_told_what_changed_and_a_restarted_one_everything(require_reset):
    training, spec = (
        Training(make_settings(), parameters=parameters(require_reset=require_reset)),
        make_spec(),
    )
    collector = training.collector
    first, second = (collector.take_orders(index).parameters for index in (0, 1))
    assert first["size"][:2] == ("constant", (1,)) and first["mass"].seed != second["mass"].seed
    for index in (0, 1):
        training.respond(make_steps(spec, [0]), index)
        assert collector.take_orders(index) is None
    training.respond(make_steps(spec, [0], DONE, rewards=1))
    for index in (0, 1):
        assert collector.take_orders(index) == (
            {"size": game.Parameter("uniform", (2, 3), 1024 + index)},
            require_reset,
        )
    training.respond(make_steps(spec, [0], DONE), 1)
    assert len(training.episodes()) == 2 - require_reset
    collector.forget_agents(1)
    assert collector.take_orders(1).parameters.keys() == {"size", "mass"}


@given(st.lists(st.floats(0, 2), max_size=12), st.integers(0, 12))
def test_a_save_and_load_changes_no_lesson_change(rewards, save_at):
    settings = parameters(measure="reward", threshold=1, min_lesson_length=3)
    unbroken, resumed = (Curriculum(settings, CurriculumState(), 0, print) for _ in range(2))
    stored = TypeAdapter(CurriculumState)
    for index, reward in enumerate(rewards):
        if index == save_at:
            resumed = Curriculum(settings, stored.validate_json(stored.dump_json(resumed.state())), 0, print)
        for curriculum in (unbroken, resumed):
            curriculum.observe("Test", [Episode(reward, 0, 1, False)], 0, None)
            curriculum.advance()
        assert resumed.state() == unbroken.state()
