import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from communicator.game import DONE, INTERRUPTED
from tests.support.builders import make_spec, make_steps
from tests.support.tasks import training_with
from trainer.config.automatic import Play, Scene, choose
from trainer.config.resolving import resolve
from trainer.config.starter import starter_config
from trainer.config.yaml_reader import read_file
from trainer.errors import TrainerError
from trainer.run import support

SENSORS = st.one_of(
    st.integers(1, 500), st.just((8, 4)), st.tuples(st.just(3), st.integers(1, 90), st.integers(1, 90))
)
SPECS = st.builds(
    make_spec, st.lists(SENSORS, min_size=1, max_size=3), st.integers(1, 40), st.sampled_from([(), (3, 2)])
)
SCENES = st.builds(Scene, SPECS, st.integers(1, 50_000), st.booleans(), st.booleans())
PLAYS = st.builds(Play, st.just(1000), st.none() | st.integers(1, 2000), st.booleans(), st.booleans())


@given(SCENES, PLAYS)
def test_any_scene_can_be_trained_with_its_settings(scene, play):
    settings, _ = choose(scene, {}, play)
    support.check_behavior("Test", scene.spec, settings)
    assert settings.reward_signals.extrinsic
    assert (
        scene.is_on_screen or settings.hyperparameters.buffer_size == 8 * settings.hyperparameters.batch_size
    )
    assert settings.network_settings == choose(scene, {})[0].network_settings


@given(SCENES, PLAYS, st.text(min_size=1, max_size=12).filter(lambda name: name == name.strip()))
def test_the_starting_config_means_the_same(tmp_path_factory, scene, play, name):
    settings, choices = choose(scene, {}, play)
    path = tmp_path_factory.getbasetemp() / "starter.yaml"
    path.write_text(starter_config({"Ball": choices}), encoding="utf-8")
    assert resolve(read_file(path), ()).behaviors["Ball"].model_dump() == settings.model_dump()
    assert len(yaml.safe_load(starter_config({name: choices}))["behaviors"]) == 1


def test_sizes_follow_the_agents():
    hypers = [choose(Scene(make_spec(), agents), {})[0].hyperparameters for agents in (1, 100, 10**6)]
    assert [(one.buffer_size, one.batch_size) for one in hypers] == [(1024, 128), (4096, 512), (65536, 8192)]


@pytest.mark.parametrize(
    ("play", "gamma"),
    [
        (Play(9, 50, False, True), 0.98),
        (Play(9, 200, False, True), 0.97),
        (Play(9, None, False, False), 0.99),
    ],
)
def test_gamma_follows_the_episodes(play, gamma):
    assert choose(Scene(make_spec(), 1), {}, play)[0].reward_signals.extrinsic.gamma == gamma


def test_what_is_given_wins_and_the_rest_fits_itself_to_it():
    scene = Scene(make_spec(), 4, has_groups=True, has_rivals=True)
    wanted = {"network_settings": {"memory": {"sequence_length": 1024}}, "self_play": None, "max_steps": 7}
    settings, choices = choose(scene, wanted)
    assert (settings.max_steps, settings.self_play, settings.trainer_type) == (7, None, "poca")
    assert settings.hyperparameters.batch_size >= 1024
    assert not {"max_steps", "self_play"} & {choice.path[0] for choice in choices}
    assert choose(scene, {"trainer_type": "sac"})[0].hyperparameters.steps_per_update == 4
    with pytest.raises(TrainerError, match="shared_critic"):
        choose(scene, {"hyperparameters": {"shared_critic": True}})


@pytest.mark.parametrize(
    ("rewards", "ending", "expected"),
    [
        ([0, 0, 0], DONE, Play(3, None, True, False)),
        ([-1, -1, -1], INTERRUPTED, Play(3, 3, True, False)),
        ([1, 1, 1], DONE, Play(3, None, False, False)),
        ([1, 2, 3], INTERRUPTED, Play(3, 3, False, True)),
        ([1, 2, 3], DONE, Play(3, None, False, False)),
    ],
)
def test_the_survey_of_one_episode(rewards, ending, expected):
    training, spec = training_with("ppo"), make_spec()
    for reward, kind in zip([0, *rewards], [0, 0, 0, ending], strict=True):
        training.respond(make_steps(spec, [0], kind, reward))
    assert training.director.brains["Test"].survey.play() == expected


def test_a_given_size_sets_the_other():
    hypers = (
        choose(Scene(make_spec(), 1), {"hyperparameters": sizes})[0].hyperparameters
        for sizes in ({"buffer_size": 40960}, {"batch_size": 4096})
    )
    assert [(one.buffer_size, one.batch_size) for one in hypers] == [(40960, 5120), (32768, 4096)]


@pytest.mark.parametrize("reward", [lambda step: 0, lambda step: step])
def test_the_start_of_an_episode_proves_nothing(reward):
    training, verdicts = training_with("ppo"), []
    for step in range(151):
        training.respond(make_steps(make_spec(), [0], rewards=reward(step)))
        verdicts.append(any(training.director.brains["Test"].survey.play()[2:]))
    assert verdicts == [False] * 150 + [True]


@pytest.mark.parametrize("size", ["60x45", "60 X 45", "60,45", [60, 45], "60\u00d745"])
def test_an_image_size_is_read_as_people_type_it(size):
    assert resolve({"env_settings": {"image_size": size}}, ()).env_settings.image_size == (60, 45)
