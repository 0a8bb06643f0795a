"""Automatic settings, through the installed command."""

import yaml


def saved(command, behavior, run="ppo"):
    path = command.folder / "results" / run / "configuration.yaml"
    return yaml.safe_load(path.read_text())["behaviors"][behavior]


def test_a_sparse_scene_gets_curiosity_which_is_printed_saved_and_kept(command):
    output = command.run(
        "--env", "sample:maze", "--num-areas", 32, "--max-steps", 2500, "--set", "learning_rate=2e-3"
    ).out
    assert "buffer_size: 1024 (" in output and "curiosity.strength: 0.3 (" in output
    assert "learning_rate: 0.001" not in output
    first = saved(command, "Maze")
    assert list(first["reward_signals"]) == ["extrinsic", "curiosity"]
    assert first["hyperparameters"]["learning_rate"] == 2e-3
    resumed = command.run("--resume", "--max-steps", 4000)
    assert "With no config" not in resumed.out and "starting anew" not in resumed.out
    assert saved(command, "Maze") == first | {"max_steps": 4000}


def test_teams_get_poca_and_self_play_and_check_writes_the_same(command):
    command.run("--env", "sample:soccer", "--max-steps", 300)
    chosen = saved(command, "Soccer")
    assert chosen["trainer_type"] == "poca" and chosen["self_play"]
    check = "check", "--env", "sample:soccer", "--seconds", 0.5, "--write-config", "start.yaml"
    command.tool(*check)
    written = yaml.safe_load(command.run("start.yaml", "--print-config").out)["behaviors"]["Soccer"]
    assert all(written[key] == chosen[key] for key in ("trainer_type", "hyperparameters", "self_play"))
    assert "exists already" in command.tool(*check, code=1).err


def test_a_config_keeps_the_defaults_and_its_networks_survive_a_start_without_one(command):
    config = command.config("behaviors: {Balance: {max_steps: 100, network_settings: {hidden_units: 24}}}")
    assert "With no config" not in command.run(config, "--env", "sample:balance").out
    assert saved(command, "Balance")["hyperparameters"]["buffer_size"] == 10240
    command.run("--env", "sample:balance", "--initialize-from", "ppo", "--run-id", "b", "--max-steps", 1500)
    assert saved(command, "Balance", "b")["network_settings"] == saved(command, "Balance")["network_settings"]


def test_automatic_curiosity_does_not_hide_a_missing_reward(command):
    arguments = "--env", "sample:balance", "--max-steps", 21000, "--set", "num_epoch=1"
    assert "The reward has been 0" in command.run(*arguments, "--env-args", "--fault", "no-reward").err
