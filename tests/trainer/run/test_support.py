import pytest

from tests.support.builders import make_settings, make_spec
from tests.support.recorder import decode_capture
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.errors import TrainerError
from trainer.run.support import check_behavior, check_run


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("trainer_type=sac", "sac"),
        ("trainer_type=poca", "poca"),
        ("memory={}", "memory"),
        ("self_play={}", "self_play"),
        ("behavioral_cloning.demo_path=x", "behavioral_cloning"),
        ("reward_signals.curiosity={}", "curiosity"),
        ("device=cuda", "cuda"),
        (
            "environment_parameters.a.curriculum=[{name: a, value: 1, "
            "completion_criteria: {behavior: B}}, {name: b, value: 2}]",
            "Curricula",
        ),
    ],
)
def test_what_is_not_built_is_refused_before_any_game_starts(assignment, named):
    with pytest.raises(TrainerError, match=named):
        check_run(load_settings(None, [Override.parse(assignment)]))


@pytest.mark.parametrize(("capture", "message"), [("visual", "Camera"), ("sensors", "Buffer|goal")])
def test_sensors_that_are_not_built_are_refused(capture, message):
    with pytest.raises(TrainerError, match=message):
        check_behavior("A", decode_capture(capture)[0].steps[0].spec, make_settings())


@pytest.mark.parametrize(
    ("spec", "message"), [(make_spec(()), "observes nothing"), (make_spec(continuous=0), "no actions")]
)
def test_an_unfinished_agent_is_explained(spec, message):
    with pytest.raises(TrainerError, match=message):
        check_behavior("A", spec, make_settings())
