import importlib.metadata
import re
import subprocess
import sys

import pytest
import yaml

from tests.support.command import PROGRAM
from tests.support.outside import PEER, needs_mlagents_learn


def test_print_config_shows_flags_beating_the_file_and_starts_nothing(command):
    config = command.config(
        "behaviors: {A: {max_steps: 5, trainer_type: sac}}\nenv_settings: {seed: 1, num_envs: 2}"
    )
    output = command.run(
        config, "--print-config", "--max-steps", "1e3", "--seed", 9, "--env", "missing", "--train"
    ).out
    settings = yaml.safe_load(output)
    assert settings["behaviors"]["A"]["max_steps"] == 1000
    assert (settings["env_settings"]["seed"], settings["env_settings"]["num_envs"]) == (9, 2)
    assert not (command.folder / "results").exists()


def test_the_version_is_the_packages(command):
    assert command.run("--version").out == f"trainer {importlib.metadata.version('trainer')}\n"


def test_trainer_learn_is_also_a_subcommand(command):
    result = subprocess.run(
        [PROGRAM.removesuffix("-learn"), "learn", "--print-config"], capture_output=True, text=True
    )
    assert result.stdout == command.run("--print-config").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.yaml"], "no config file"),
        (["--env", "Nothing"], "no game build"),
        (["--env", "sample:ball"], "sample:balance"),
        (["--num-envs", "many"], "--num-envs: 'num_envs' is 'many'"),
        (["--set", "lerning_rate=1"], "Did you mean 'learning_rate'?"),
        (["--set", "hyperparameters.gamma=1"], "'gamma' belongs under 'extrinsic'. A key can be a path"),
        (["--set", "memory=64"], "--set memory.KEY=VALUE"),
        (["--resume"], "no checkpoint"),
        (["--inference"], "no checkpoint"),
        (["--initialize-from", "other"], "no checkpoint"),
        (["--run-id", "../up"], "inside the results folder"),
        (["--results-dir", "out-0.txt"], "Cannot use"),
    ],
)
def test_bad_input_gets_a_message_on_stderr(command, arguments, message):
    assert message in command.error(*arguments)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--run_id=x"], "Did you mean --run-id?"),
        (["-resume"], "Did you mean --resume?"),
        (["\u2014resume"], "Did you mean --resume?"),
        (["c.yaml", "--set", "beta", "0.1"], "--set KEY=VALUE"),
        (["c.yaml", "--learning-rate", "1e-3"], "--set KEY=VALUE"),
    ],
)
def test_a_mistyped_flag_gets_advice(command, arguments, advice):
    assert advice in command.start(*arguments).finish(2).err


@needs_mlagents_learn
def test_every_flag_of_mlagents_learn_is_accepted(command):
    theirs = subprocess.run(
        [PEER / "mlagents-learn", "--help"], capture_output=True, text=True, check=True
    ).stdout
    flags = set(re.findall(r"^  (--[a-z-]+)", theirs, re.MULTILINE))
    assert len(flags) > 25
    assert flags - set(re.findall(r"--[a-z-]+", command.run("--help").out)) == {"--torch", "--tensorflow"}
    command.run("--torch", "--tensorflow", "--print-config")


@pytest.mark.parametrize(
    ("modules", "kept_out"),
    [
        ("communicator.unity.player, communicator.unity.editor, unity_sample.__main__", {"torch", "trainer"}),
        ("trainer.run.loop", {"torch"}),
        ("trainer.cli.main, trainer.config.loading", {"torch", "numpy", "grpc"}),
    ],
)
def test_heavy_imports_stay_where_they_belong(modules, kept_out):
    loaded = subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert kept_out.isdisjoint(loaded.stdout.split())
