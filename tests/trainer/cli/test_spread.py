import contextlib
import ipaddress
import json
import re

import psutil
import pytest
import yaml

from tests.support.command import is_gone, wait_until
from trainer import metrics
from trainer.insight.tensorboard_log import read_scalars

CONFIG = """
default_settings:
  hyperparameters: {batch_size: 256, buffer_size: 512, num_epoch: 1}
  network_settings: {hidden_units: 16}
  summary_freq: 1000
  max_steps: 1.0e9
"""


def stations(running):
    return [process for process in running.descendants() if "serve_pipes" in " ".join(process.cmdline())]


def test_a_killed_collector_is_replaced_and_nothing_outlives_the_run(command, monkeypatch):
    monkeypatch.setenv("TRAINER_CORES", "5")
    running = command.start(
        command.config(CONFIG), "--env", "gym:CartPole-v1", "--num-envs", 3, "--num-areas", 4
    )
    running.wait_for(r"spread over 2 collector processes(?s:.*)Step: 1000\..*Updates Behind")
    victim = stations(running)[0]
    family = victim.children(recursive=True)
    victim.kill()
    running.wait_for("The collector of games? .* is gone")
    wait_until(
        lambda: all(map(is_gone, family)) and len(running.descendants("communicator.bridges.hosting")) == 3
    )
    everyone = running.descendants()
    running.process.terminate()
    step = int(re.search(r"Saved .* at step (\d+)", running.finish().out)[1])
    (behavior,) = (path.name for path in command.run_folder.glob("CartPole*/"))
    assert 0.5 * step < sum(int(row["length"]) for row in command.episodes(behavior)) <= step
    wait_until(lambda: all(map(is_gone, everyone)), 5)


def test_a_collector_that_never_gets_going_ends_the_run(command, monkeypatch):
    monkeypatch.setenv("TRAINER_CORES", "5")
    running = command.start(command.config(CONFIG), "--env", "gym:CartPole-v1", "--num-envs", 3)

    def has_given_up():
        with contextlib.suppress(psutil.Error):
            for station in stations(running):
                station.kill()
        return running.process.poll() is not None

    wait_until(has_given_up)
    assert "failed to get going 5 times in a row" in running.finish(1).err


def test_local_ray_opens_nothing_to_other_hosts_and_its_run_resumes_without_it(command, monkeypatch):
    monkeypatch.setenv("HOME", str(command.folder))  # for Ray's token
    running = command.start(
        command.config(CONFIG), "--env", "sample:balance", "--num-envs", 2, "--ray", "local"
    )
    running.wait_for(r"The collector of games? 0.* is on (?s:.*)Step: 2000\.")
    everyone = [psutil.Process(running.process.pid), *running.descendants()]
    sockets = [one for process in everyone for one in process.net_connections()]
    addresses = {ipaddress.ip_address(end.ip) for one in sockets for end in (one.laddr, one.raddr) if end}
    assert addresses and all((getattr(one, "ipv4_mapped", None) or one).is_loopback for one in addresses)
    assert not any("dashboard.py" in " ".join(process.cmdline()) for process in everyone)
    running.process.terminate()
    assert "Saved Balance" in running.finish().out
    wait_until(lambda: all(map(is_gone, everyone)), 10)
    env = yaml.safe_load(command.run("--resume", "--print-config").out)["env_settings"]
    assert (env["ray"], env["num_envs"], env["env_path"]) == (None, 1, "sample:balance")


def test_a_sweep_that_is_killed_goes_on_and_leaves_a_config_that_loads(command):
    ranges = "sweep: {trials: 2, episodes: 12, ranges: {learning_rate: {min: 1e-4, max: 1e-3}}}"
    arguments = "sweep", command.config(CONFIG + ranges), "--env", "sample:balance", "--max-steps", 3000
    running, folder = command.start_tool(*arguments, "--parallel", 1), command.folder / "results" / "sweep"
    running.wait_for("Trial 1 begins")
    wait_until(lambda: stations(running))
    everyone, scored = running.descendants(), json.loads((folder / "sweep.json").read_text())["trials"]
    running.process.kill()
    wait_until(lambda: all(map(is_gone, everyone)), 10)

    out = command.tool(*arguments, "--resume").out
    trials = json.loads((folder / "sweep.json").read_text())["trials"]
    assert "Trial 0 begins" not in out and re.search(r"Rank +Trial +Score +learning_rate", out)
    assert (trials[0], trials[1]["values"]) == (scored[0], scored[1]["values"])
    assert [trial["state"] for trial in trials] == ["complete"] * 2 and len(trials[1]["stages"]) >= 4
    assert "trial 1" in (folder / "report.html").read_text()
    best = yaml.safe_load(command.run(folder / "best.yaml", "--print-config").out)
    winner = trials[int(re.search(r"^1 +(\d)", out, re.MULTILINE)[1])]
    assert winner["scores"] == max(trial["scores"] for trial in trials)
    rate = best["default_settings"]["hyperparameters"]["learning_rate"]
    assert rate == winner["values"].get("learning_rate", 3e-4)


def test_a_sweep_takes_each_fifth_of_a_metric_from_that_fifth(command):
    sweep = f"sweep: {{trials: 1, metric: {metrics.SECONDS.tag}, ranges: {{beta: [0.1, 0.2]}}}}"
    flags = "--env", "sample:balance", "--max-steps", 3000, "--set", "summary_freq=600"
    command.tool("sweep", command.config(CONFIG + sweep), *flags)
    folder = command.folder / "results" / "sweep"
    (trial,) = json.loads((folder / "sweep.json").read_text())["trials"]
    charted = read_scalars(folder / "trial-0" / "seed-1" / "Balance")[metrics.SECONDS.tag]
    assert trial["stages"] == pytest.approx({str(fifth): charted[600 * fifth] for fifth in range(1, 6)})
    assert trial["scores"] == pytest.approx([charted[3000]])


def test_a_trial_that_never_learned_cannot_win(command):
    config = command.config(CONFIG + "sweep: {trials: 2, episodes: 12, ranges: {buffer_size: [9999]}}")
    out = command.tool("sweep", config, "--env", "sample:balance", "--max-steps", 1000)
    assert "Trial 1: failed. It ended before its first update" in out.err and "No trial beat" in out.out


def test_a_sweep_with_a_misspelt_metric_stops_after_one_trial(command):
    config = command.config(CONFIG + "sweep: {metric: Rewards, ranges: {beta: [0.1, 0.2]}}")
    failed = command.tool(
        "sweep", config, "--env", "sample:balance", "--max-steps", 99, "--parallel", 1, code=1
    )
    assert "charted no 'Rewards'" in failed.err and "Trial 1" not in failed.out
    assert "holds a sweep" in command.error("--env", "sample:balance", "--run-id", "sweep")
    assert "sweep/trial-0/seed-1" in command.tool("eval", "sweep", code=1).err
