import pytest

from tests.support.builders import make_settings, make_spec
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.errors import TrainerError
from trainer.run.support import check_behavior, check_run


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("trainer_type=poca", "poca"),
        ("self_play={}", "self_play"),
        ("behavioral_cloning.demo_path=x", "behavioral_cloning"),
        ("reward_signals.curiosity={}", "curiosity"),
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


@pytest.mark.parametrize(
    ("encoder", "side", "fitting"),
    [
        ("nature_cnn", 35, "simple, resnet, match3, fully_connected"),
        ("simple", 19, "resnet, match3, fully_connected"),
        ("resnet", 14, "match3, fully_connected"),
        ("match3", 4, "fully_connected"),
    ],
)
def test_an_image_that_is_too_small_names_the_encoders_that_fit(encoder, side, fitting):
    settings = make_settings(vis_encode_type=encoder)
    with pytest.raises(TrainerError, match=f"'sensor0' .* is 90x{side}.* fits: {fitting}.$"):
        check_behavior("A", make_spec([(3, side, 90)]), settings)
    check_behavior("A", make_spec([(3, side + 1, 90)]), settings)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (make_spec(()), "observes nothing"),
        (make_spec(continuous=0), "no actions"),
        (make_spec([(2, 2, 2, 2)]), "no vector, buffer or image"),
        (make_spec([(0, 3)]), "sizes above 0"),
    ],
)
def test_an_unfinished_agent_is_explained(spec, message):
    with pytest.raises(TrainerError, match=message):
        check_behavior("A", spec, make_settings())
