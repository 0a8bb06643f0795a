"""The settings that a run saved, when it is resumed."""

import pytest

from trainer.config import trust
from trainer.config.differences import differences
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.errors import TrainerError

OWN = "checkpoint_settings: {autosave_seconds: 9}\n"


@pytest.fixture
def resume(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved = tmp_path / "results" / "ppo" / "configuration.yaml"
    (saved.parent / "run_logs").mkdir(parents=True)

    def resume(text, as_config=False, answer=False, **flags):
        saved.write_text(text)
        overrides = [Override(key, value, "flag") for key, value in ({"resume": True} | flags).items()]
        return load_settings(saved if as_config else None, overrides, lambda claim: answer)

    return resume


def test_the_game_and_its_flags_come_back_and_flags_win(resume):
    text = OWN + "env_settings: {env_path: 'sample:grid', num_envs: 3}\nengine_settings: {time_scale: 5}"
    settings = resume(text, num_envs="2")
    assert (settings.env_settings.env_path, settings.env_settings.num_envs) == ("sample:grid", 2)
    assert (settings.engine_settings.time_scale, settings.checkpoint_settings.autosave_seconds) == (5, 9)
    assert resume(text, env_path="editor").env_settings.num_envs == 1
    assert resume(text, inference=True).env_settings.env_path is None


@pytest.mark.parametrize(("start", "limit"), [("", None), (OWN, 10)], ids=["older", "current"])
def test_restart_limits_that_were_only_defaults_do_not_come_back(resume, start, limit):
    env = resume(start + "env_settings: {max_lifetime_restarts: 10, restarts_rate_limit_n: 3}").env_settings
    assert (env.max_lifetime_restarts, env.restarts_rate_limit_n) == (limit, 3)


@pytest.mark.parametrize("as_config", [False, True])
@pytest.mark.parametrize(
    ("env", "named", "shown"),
    [
        ("{env_path: results/ppo/Game}", {"env_path": "results/ppo/Game"}, r"--env \S+Game"),
        ("{env_path: 'python:evil:make'}", {"env_path": "editor"}, "python:evil:make"),
        ("{env_path: 'sample:grid', env_args: [-logFile, x]}", {"env_args": []}, "--env-args -logFile x"),
        ("{host: 0.0.0.0}", {"host": "localhost"}, "--host 0.0.0.0"),
    ],
)
def test_what_a_run_from_elsewhere_would_launch_must_be_named_or_confirmed(
    resume, as_config, env, named, shown
):
    text = f"{OWN}env_settings: {env}"
    with pytest.raises(TrainerError, match=shown):
        resume(text, as_config)
    assert resume(text, as_config, **named) and resume(text, as_config, answer=True)


def test_trust_is_for_one_program_with_its_arguments(resume):
    trust.trust(resume("env_settings: {env_path: Game, env_args: [a]}", answer=True))
    assert resume("env_settings: {env_path: Game, env_args: [a]}").env_settings.env_args == ["a"]
    for other in ("{env_path: Game, env_args: [b]}", "{env_path: Game2}"):
        with pytest.raises(TrainerError, match="not used on this machine"):
            resume(f"env_settings: {other}")


def test_differences_are_in_what_each_behavior_gets(resume):
    before = resume("default_settings: {max_steps: 5}\nenvironment_parameters: {size: 1}")
    now = resume("behaviors: {A: {max_steps: 7, self_play: {}}}\nenvironment_parameters: {size: 2}", seed="4")
    assert differences(before, now, ["A"]) == [
        "behaviors.A.max_steps: 5 -> 7",
        "behaviors.A.self_play: unset -> set",
        "env_settings.seed: -1 -> 4",
        "environment_parameters.size.curriculum.0.value.sampler_parameters.value: 1.0 -> 2.0",
    ]


def test_a_signal_that_only_the_default_settings_have_is_not_added(resume):
    first = resume("behaviors: {A: {reward_signals: {rnd: {}}}}")
    first.default_settings = resume("behaviors: {A: {}}").behaviors["A"]
    assert list(resume(first.to_yaml()).of_behavior("A").reward_signals.enabled()) == ["rnd"]


def test_flags_are_checked_against_the_runs_own_behaviors(resume):
    settings = resume("behaviors: {B: {trainer_type: sac}}", steps_per_update="2", **{"B.max_steps": "900"})
    assert (settings.behaviors["B"].hyperparameters.steps_per_update, settings.behaviors["B"].max_steps) == (
        2,
        900,
    )


def test_a_run_that_has_lost_its_settings_does_not_get_the_defaults(tmp_path):
    (tmp_path / "ppo" / "A").mkdir(parents=True)
    (tmp_path / "ppo" / "A" / "checkpoint.pt").touch()
    with pytest.raises(TrainerError, match="Give the config"):
        load_settings(None, [Override("resume", True, ""), Override("results_dir", str(tmp_path), "")])
