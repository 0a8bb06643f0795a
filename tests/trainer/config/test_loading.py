import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.outside import CORPUS, ROOT, needs_corpus
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.errors import TrainerError


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("configs") / "c.yaml"

    def load(content, *assignments):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(path, [Override.parse(assignment) for assignment in assignments])

    return load


def ball(*lines):
    return "behaviors:\n  Ball:\n" + "".join(f"    {line}\n" for line in lines)


def test_defaults_are_those_of_mlagents_learn(load):
    settings = load(ball()).behaviors["Ball"]
    assert settings.hyperparameters.model_dump() == {
        **{"batch_size": 1024, "buffer_size": 10240, "learning_rate": 3e-4, "beta": 5e-3, "epsilon": 0.2},
        **{"lambd": 0.95, "num_epoch": 3, "shared_critic": False},
        **dict.fromkeys(["learning_rate_schedule", "beta_schedule", "epsilon_schedule"], "linear"),
    }
    assert (settings.max_steps, settings.time_horizon, settings.summary_freq) == (500000, 64, 50000)
    assert list(settings.reward_signals.enabled()) == ["extrinsic"]
    assert load(ball("trainer_type: sac")).behaviors["Ball"].hyperparameters.batch_size == 128


def test_dependent_defaults(load):
    settings = load(
        ball(
            "hyperparameters: {learning_rate_schedule: constant, beta_schedule: linear}",
            "self_play: {save_steps: 7}",
            "even_checkpoints: true",
        )
    ).behaviors["Ball"]
    assert (settings.hyperparameters.beta_schedule, settings.hyperparameters.epsilon_schedule) == (
        "linear",
        "constant",
    )
    assert (settings.self_play.team_change, settings.steps_between_checkpoints) == (35, 100000)


def test_default_settings_merge_deeply_and_cover_unnamed_behaviors(load):
    defaults = "default_settings:\n  hyperparameters: {batch_size: 32, beta: 0.5}\n"
    settings = load(
        defaults
        + ball("hyperparameters: {beta: 0.1}", "reward_signals: {rnd: {}}")
        + "  S: {trainer_type: sac}"
    )
    own = settings.of_behavior("Ball")
    assert (own.hyperparameters.batch_size, own.hyperparameters.beta) == (32, 0.1)
    assert list(own.reward_signals.enabled()) == ["extrinsic", "rnd"]
    assert settings.of_behavior("Other").hyperparameters.beta == 0.5
    assert (
        settings.of_behavior("S").hyperparameters.batch_size,
        settings.of_behavior("S").hyperparameters.buffer_size,
    ) == (32, 50000)


def test_a_missing_behavior_shows_both_sides(load):
    with pytest.raises(TrainerError, match=r"'My Behavior'.*'Ball'"):
        load(ball()).of_behavior("My Behavior")


def test_the_flat_format(load):
    settings = load(
        "default:\n  trainer: ppo\n  batch_size: 8\n  gamma: 0.9\n  use_recurrent: false\n"
        "  sequence_length: 4\n"
        "  use_curiosity: false\n  curiosity_enc_size: 32\n  beta: 0.1\n"
        "A:\n  max_steps: 5.0e4\n  use_recurrent: true\n  use_curiosity: true\nB:\n  trainer: sac\n"
    )
    a, b = settings.behaviors.values()
    assert (a.max_steps, a.hyperparameters.batch_size, a.network_settings.memory.sequence_length) == (
        50000,
        8,
        4,
    )
    assert (a.reward_signals.extrinsic.gamma, a.reward_signals.curiosity.network_settings.hidden_units) == (
        0.9,
        32,
    )
    assert (b.trainer_type, b.network_settings.memory, b.reward_signals.curiosity) == ("sac", None, None)
    assert settings.of_behavior("Unnamed").hyperparameters.beta == 0.1


@pytest.mark.parametrize(
    "lines",
    [
        ["framework: pytorch"],
        ["use_recurrent: false", "sequence_length: 64", "use_curiosity: false", "curiosity_strength: 0.01"],
        ["max_steps: 500000", "max_steps: 5e5"],
        ["threaded: false", "threaded: False"],
        ["hyperparameters:", "network_settings:", "reward_signals:", "self_play:"],
        ["network_settings: {conditioning_type: hyper}"],
        ["batch_size: 1024", "hyperparameters: {batch_size: 1024}"],
    ],
)
def test_keys_that_change_nothing_are_accepted(load, lines):
    assert load(ball(*lines)).to_yaml() == load(ball()).to_yaml()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            ball("hyperparameters:", "  learning_rat: 1"),
            r"c\.yaml, line 4: 'learning_rat'.*mean 'learning_rate'",
        ),
        (ball("network_settings:", "  normalise: true"), "line 4.*mean 'normalize'"),
        (ball("hyperparameters:", "  max_steps: 1"), "line 4.*belongs under a behavior's name"),
        (ball("max_steps: 1", "max_steps: 2"), "line 4.*two values, 1 and 2.*line 3"),
        (ball("batch_size: 1", "hyperparameters: {batch_size: 2}"), "line 3.*line 4"),
        (ball("threaded: true", "threaded: False"), "line 4.*two values"),
        (ball("hyperparameters: {tau: 0.1}"), "for sac only"),
        (ball("trainer_type: PPO"), "line 3.*mean 'ppo'"),
        (ball("max_steps: 500,000"), "line 3.*nothing between thousands"),
        (ball("max_steps: 500.000"), "line 3.*thousands or decimals"),
        (ball("max_steps: 500k"), "line 3.*Write the number out"),
        (ball("hyperparameters: {lambd: 0.95f}"), "line 3.*Leave out the letter"),
        (ball("max_steps: 1.5"), "line 3.*integer"),
        (ball("max_steps: 1e999"), "line 3"),
        (ball("max_steps:"), "line 3.*no value"),
        (ball("hyperparameters: {learning_rate: .nan}"), "line 3"),
        (ball("network_settings: {memory: None}"), "write null"),
        (ball("reward_signals: {gail: {}}"), "'demo_path' is missing under 'gail'"),
        (ball("use_recurrent: false", "network_settings: {memory: {memory_size: 8}}"), "line 3.*contradicts"),
        (ball('init_path: "C:\\Users\\x.pt"'), "line 3.*backslash"),
        ("behaviours:\n  Ball: {}", "line 1.*mean 'behaviors'"),
        ("behaviors:\nBall:\n  max_steps: 1", "line 2.*indent it under 'behaviors:'"),
        ("behaviors:\n\tBall: {}", "line 2.*tabs"),
        ("behaviors:\n\xa0\xa0Ball: {}", "line 2.*no-break"),
        ("default_settings:\n  max_steps:\xa05\n  summary_freq: 5", "line 2 has a no-break"),
        (
            "default_settings:\n  max_steps: 5\n  summary_freq:\xa05\n  threaded: true",
            "line 3 has a no-break",
        ),
        ("environment_parameters:\n  mass: heavy", "line 2.*'heavy'"),
        ("checkpoint_settings: {run_id: ../x}", "inside the results folder"),
        (ball() + "  environment_parameters: {g: 1}", "line 3.*left margin"),
        ("", "is empty"),
        ("# caf\xe9".encode("cp1252"), "UTF-8"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 5000, "nested"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12)),
            "aliases",
        ),
        ("#" * 300_000, "too large"),
    ],
    ids=lambda value: ascii(value)[-40:],
)
def test_mistakes_name_the_place_and_the_fix(load, content, message):
    with pytest.raises(TrainerError, match=message):
        load(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(load, encoding):
    content = "behaviors:\r\n  Tür:  # größer\r\n    max_steps: 7\r\n".encode(encoding)
    assert load(content).behaviors["Tür"].max_steps == 7


def test_names_stay_as_typed(load):
    settings = load("behaviors: {No: {}, 007: {}}\ncheckpoint_settings: {run_id: 1.10}")
    assert (list(settings.behaviors), settings.checkpoint_settings.run_id) == (["No", "007"], "1.10")


def test_anchors_and_merges(load):
    settings = load(
        "behaviors:\n  A: &a {max_steps: 1, time_horizon: 2}\n  B: {<<: *a, max_steps: 3}", "A.time_horizon=9"
    )
    assert [(b.max_steps, b.time_horizon) for b in settings.behaviors.values()] == [(1, 9), (3, 2)]


def test_set_takes_a_name_or_a_path(load):
    settings = load(
        ball("max_steps: 1") + "  Other: {}",
        *("learning_rate=0.5", "behaviors.Ball.hyperparameters.beta=0.25", "max_steps=2e3"),
        *("time_scale=1", "environment_parameters.gravity=3"),
    )
    first, second = settings.behaviors.values()
    assert (first.hyperparameters.learning_rate, first.hyperparameters.beta, first.max_steps) == (
        0.5,
        0.25,
        2000,
    )
    assert (second.hyperparameters.learning_rate, second.hyperparameters.beta) == (0.5, 5e-3)
    assert settings.engine_settings.time_scale == 1
    assert settings.environment_parameters["gravity"].curriculum[0].value.sampler_parameters.value == 3


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("batchsize=1", "--set batchsize=1.*'batch_size'"),
        ("behaviors.Bal.max_steps=1", "has 'Ball'"),
        ("x", "KEY=VALUE"),
    ],
)
def test_mistakes_in_set(load, assignment, message):
    with pytest.raises(TrainerError, match=message):
        load(ball(), assignment)


def test_force_counts_only_as_a_flag_and_resume_beats_it(load):
    saved = "checkpoint_settings: {force: true, load_model: true, train_model: true}"

    def how(*assignments):
        checkpoints = load(saved, *assignments).checkpoint_settings
        return checkpoints.force, checkpoints.resume

    assert [how(), how("force=true"), how("force=true", "resume=true")] == [
        (False, True),
        (True, False),
        (False, True),
    ]


KEYS = st.sampled_from(
    [
        *(
            "behaviors",
            "default_settings",
            "default",
            "Ball",
            "hyperparameters",
            "trainer_type",
            "trainer",
            "gamma",
        ),
        *(
            "network_settings",
            "memory",
            "use_recurrent",
            "use_curiosity",
            "reward_signals",
            "curiosity",
            "beta",
        ),
        *(
            "encoding_size",
            "environment_parameters",
            "curriculum",
            "sampler_type",
            "checkpoint_settings",
            "load_model",
        ),
    ]
)
TREES = st.recursive(
    st.sampled_from([None, 1, True, "sac", "uniform", -0.5]),
    lambda inner: st.dictionaries(KEYS, inner, max_size=3) | st.lists(inner, max_size=2),
    max_leaves=8,
)


@given(
    TREES,
    st.sampled_from(
        [[], ["behaviors", "Ball"], ["default"], ["default_settings"], ["environment_parameters"]]
    ),
)
def test_any_tree_is_refused_in_words_or_survives_being_saved(load, tree, place):
    for key in reversed(place):
        tree = {key: tree}
    try:
        saved = load(yaml.safe_dump(tree)).to_yaml()
    except TrainerError as error:
        assert "c.yaml" in str(error)
    else:
        assert load(saved).to_yaml() == saved


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_our_configs_load(path):
    assert load_settings(path).behaviors or path.name == "pixels.yaml"


@needs_corpus
def test_official_configs_keep_every_value_and_survive_being_saved(load):
    def leaves(tree, path=()):
        if isinstance(tree, dict):
            for key, value in tree.items():
                yield from leaves(value, (*path, key))
        elif "encoding_size" not in path:
            yield path, tree

    paths = [*CORPUS.glob("official/*.yaml"), *CORPUS.glob("runs/*/configuration.yaml")]
    assert len(paths) > 30
    for path in paths:
        saved = load_settings(path).to_yaml()
        resolved = dict(leaves(yaml.safe_load(saved)["behaviors"]))
        for place, value in leaves(yaml.safe_load(path.read_text())["behaviors"]):
            assert resolved[place] == value or resolved[place] == float(value), (path.name, place)
        assert load(saved).to_yaml() == saved


@needs_corpus
def test_wild_configs_load_or_name_a_line():
    refused = []
    for path in sorted(CORPUS.glob("wild/*.yaml")):
        try:
            load_settings(path)
        except TrainerError as error:
            assert f"{path.name}, line " in str(error)
            refused.append(path.name)
    # Two give one key two values. The flat ones use trainers that no longer exist.
    assert [name for name in refused if not name.startswith("flat_")] == [
        "user_ml-agents-thesis-project_PF-A.yaml",
        "user_ml-agents-thesis-project_PF.yaml",
    ]
    assert len(refused) == 6


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"behaviors": {"A": {"max_steps": 5}}}, ["extrinsic", "curiosity"]),
        ({"behaviors": {"A": {}}, "default_settings": {"max_steps": 5}}, ["extrinsic", "curiosity"]),
        ({"behaviors": {"A": {"reward_signals": {"rnd": {}}}}}, ["curiosity", "rnd"]),
        ({"behaviors": {"A": {}}, "default_settings": {"reward_signals": {"rnd": {}}}}, ["curiosity", "rnd"]),
    ],
)
def test_setting_one_signal_leaves_the_others_as_they_were(written, expected):
    settings = load_settings(written, [Override.parse("reward_signals.curiosity.strength=0.1")])
    assert list(settings.of_behavior("A").reward_signals.enabled()) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r'env_settings: {env_path: "builds\new\ball.exe"}', "single quotes"),
        ("behaviors: {trainer_type: ppo}", "name is missing"),
        ("default_settings: {network_settings: {memory: true}}", "write {}"),
        ('{"measure": "reward", "thresholds": [1], "parameters": {"a": [1, 2]}}', "curriculum file"),
    ],
)
def test_slips_of_habit_are_named(tmp_path, text, words):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(TrainerError, match=words):
        load_settings(tmp_path / "config.yaml")
