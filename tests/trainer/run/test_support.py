import pytest

from tests.support.builders import make_settings, make_spec
from trainer.config.loading import load_settings
from trainer.config.resolving import check_lessons
from trainer.errors import TrainerError
from trainer.run.support import check_behavior


@pytest.mark.parametrize(
    ("criteria", "message"),
    [("behavior: Typo", "'Typo'.*only has 'B'"), ("behavior: B, measure: Elo", "no Elo")],
)
def test_a_lesson_that_could_never_end_is_refused_before_any_game_starts(criteria, message, tmp_path):
    lessons = f"[{{name: a, value: 1, completion_criteria: {{{criteria}}}}}, {{name: b, value: 2}}]"
    (tmp_path / "c.yaml").write_text(
        f"behaviors: {{B: {{}}}}\nenvironment_parameters: {{a: {{curriculum: {lessons}}}}}"
    )
    with pytest.raises(TrainerError, match=message):
        check_lessons(load_settings(tmp_path / "c.yaml"))


@pytest.mark.parametrize(
    ("encoder", "side", "fitting"),
    [
        ("nature_cnn", 35, "simple, standardized, resnet, match3, fully_connected"),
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
