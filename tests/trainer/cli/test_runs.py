"""The installed command, launching games: starting, resuming and stopping runs."""

import json
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from tests.support.command import PROGRAM, Command, is_gone, wait_until, write_build
from tests.support.faults import flip_a_bit
from tests.support.outside import ROOT, needs_posix
from tests.support.training import assert_same

SAMPLE = ("--env", "sample:balance")
SMALL = (
    *SAMPLE,
    "--set",
    "batch_size=64",
    "--set",
    "buffer_size=256",
    "--set",
    "summary_freq=600",
    "--seed",
    3,
)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    command = Command(tmp_path_factory.mktemp("first"))
    command.run(*SMALL, "--max-steps", 1200, "--set", "hidden_units=16")
    return command


@pytest.fixture
def trained(command, first_run):
    shutil.copytree(first_run.folder / "results", command.folder / "results")
    return command


def checkpoint(command, run="ppo"):
    return torch.load(command.folder / "results" / run / "Balance" / "checkpoint.pt", weights_only=True)


def get_back(command, output):
    """As the notice says."""
    discarded = Path(re.search(r"is now in (.*)\. To get it back", output)[1])
    assert not discarded.is_relative_to(command.folder / "results")
    shutil.rmtree(command.run_folder)
    discarded.rename(command.run_folder)


def test_the_readme_command_learns_to_balance(command):
    run = command.run(ROOT / "configs" / "balance.yaml", *SAMPLE, "--seed", 1, "--stop-at-score", 90)
    output = run.out
    assert not run.err and re.search(
        r"Time: game \d+%, acting \d+%, learning \d+%\. For more speed, ", output
    )
    assert float(re.findall(r"Mean Reward: (\d+\.\d+)", output)[-1]) > 90
    assert (command.run_folder / "Balance.onnx").exists()


def test_the_results_folder(first_run):
    names = {
        re.sub(r"(tfevents).*", r"\1", p.relative_to(first_run.run_folder).as_posix())
        for p in first_run.snapshot()
    }
    assert names == {
        *("Balance.onnx", "configuration.yaml", "Balance/checkpoint.pt", "Balance/episodes.csv"),
        *("Balance/Balance-1200.pt", "Balance/Balance-1200.onnx", "Balance/events.out.tfevents"),
        "Balance/autosave-12-1.pt",
        *("run_logs/Player-0.log", "run_logs/timers.json", "run_logs/training_status.json"),
    }
    timers = json.loads((first_run.run_folder / "run_logs" / "timers.json").read_text())
    assert timers["children"]["waiting_for_updates"]["count"] == 4


def test_a_seed_decides_the_run_whenever_it_is_saved(command, first_run):
    flags = "--autosave-seconds", 0.01, "--set", "checkpoint_interval=100"
    command.run(*SMALL, "--max-steps", 1200, "--set", "hidden_units=16", *flags)
    torch.testing.assert_close(
        checkpoint(command)["networks"], checkpoint(first_run)["networks"], rtol=0, atol=0
    )


@pytest.mark.parametrize("flag", ["--resume", "--load"])
def test_resuming_goes_on_with_the_runs_own_settings(trained, flag):
    earlier = trained.episodes("Balance")
    output = trained.run(flag, "--max-steps", 2400).out
    assert re.search(
        "(?s)max_steps: 1200 -> 2400.*with the game sample:balance.*resumes at step 1200", output
    )
    assert checkpoint(trained)["step"] == 2400
    episodes = trained.episodes("Balance")
    assert episodes[: len(earlier)] == earlier and len(episodes) > len(earlier)
    charts = EventAccumulator(str(trained.run_folder / "Balance")).Reload()
    assert [point.step for point in charts.Scalars("Environment/Cumulative Reward")] == [
        600,
        1200,
        1800,
        2400,
    ]
    counters = [
        charts.Scalars(f"Counters/{name}")[-1].value for name in ("Game Exchanges", "Episodes", "Updates")
    ]
    assert counters == [200, len(episodes), 8]


def test_every_chart_is_described(first_run):
    (path,) = first_run.run_folder.glob("Balance/events.*")
    values = [value for event in LegacyEventFileLoader(str(path)).Load() for value in event.summary.value]
    scalars = [value for value in values if value.HasField("simple_value")]
    described = {value.tag for value in scalars if "Healthy: " in value.metadata.summary_description}
    assert (
        described
        == {value.tag for value in scalars}
        >= {"Policy/Approximate KL", "Policy/Explained Variance"}
    )


def test_resuming_a_finished_run_says_to_raise_max_steps(trained):
    before = checkpoint(trained)["seconds"]
    assert "raise it with --max-steps" in trained.run(*SAMPLE, "--resume").out
    assert checkpoint(trained)["seconds"] == before


def test_a_config_that_the_weights_cannot_take_is_refused_before_any_game(trained):
    before = trained.snapshot()
    assert "hidden_units 16 then, 32 now" in trained.error("--resume", "--set", "hidden_units=32")
    assert trained.snapshot() == before


def test_a_damaged_checkpoint_falls_back_to_the_one_before_with_one_history(trained):
    for name in ("checkpoint.pt", "Balance-1200.pt"):
        flip_a_bit(trained.run_folder / "Balance" / name)
    resumed = trained.run("--resume", "--max-steps", 700)
    assert re.search(r"checkpoint.pt is damaged. Falling back to .*autosave-12-1.pt", resumed.err)
    assert "resumes at step 12 " in resumed.out and int(trained.episodes("Balance")[-1]["step"]) <= 708
    charts = EventAccumulator(str(trained.run_folder / "Balance"), purge_orphaned_data=False).Reload()
    assert [point.step for point in charts.Scalars("Is Training")] == [600, 708]


def test_going_back_to_a_kept_checkpoint_loses_nothing(trained):
    assert "kept step: Balance 12, 1200" in trained.error("--checkpoint", 500)
    before, episodes = checkpoint(trained), trained.episodes("Balance")
    output = trained.run("--checkpoint", 12, "--max-steps", 24).out
    assert checkpoint(trained)["step"] == 24
    get_back(trained, output)
    assert_same(checkpoint(trained)["networks"], before["networks"])
    assert trained.episodes("Balance") == episodes


def test_a_run_from_elsewhere_launches_nothing_unasked(trained):
    config = trained.run_folder / "configuration.yaml"
    config.write_text(config.read_text().replace("sample:balance", "results/ppo/Game"))
    write_build(trained.run_folder / "Game", "touch ran")
    assert "not used on this machine before: --env" in trained.error("--resume", "--max-steps", 2400)
    assert not (trained.folder / "ran").exists()


def test_resume_beats_init_path(trained):
    assert (
        "resumes at step"
        in trained.run(*SAMPLE, "--resume", "--max-steps", 1300, "--set", "init_path=gone.pt").out
    )


def test_initialize_from_starts_at_step_zero_with_the_other_runs_weights(trained):
    trained.run(
        *SAMPLE,
        "--run-id",
        "second",
        "--initialize-from",
        "ppo",
        "--set",
        "hidden_units=16",
        "--max-steps",
        24,
    )
    assert checkpoint(trained, "second")["step"] == 24
    torch.testing.assert_close(checkpoint(trained, "second")["networks"], checkpoint(trained)["networks"])


def test_inference_with_a_saved_config_plays_that_runs_own_model(trained):
    config = trained.config(
        "checkpoint_settings: {initialize_from: moved}\n"
        "behaviors: {Balance: {hidden_units: 16, normalize: true}}"
    )
    assert (
        "uses the networks of results" in trained.run(config, *SAMPLE, "--inference", "--max-steps", 12).out
    )


@needs_posix
def test_training_outlasts_the_reader_of_its_output(command):
    line = shlex.join(map(str, [PROGRAM, *SMALL, "--max-steps", 1200]))
    script = f"set -o pipefail; env -u PYTHONUNBUFFERED {line} | true"
    result = subprocess.run(["bash", "-c", script], cwd=command.folder, capture_output=True, text=True)
    assert (result.returncode, result.stderr, checkpoint(command)["step"]) == (0, "", 1200)


def test_inference_alters_nothing_even_with_force(trained):
    before = trained.snapshot()
    output = trained.run(*SAMPLE, "--inference", "--force", "--deterministic", "--max-steps", 1200).out
    assert re.search(r"Mean Reward.*Not Training", output)
    assert trained.snapshot() == before


def test_an_existing_run_is_safe_from_a_config_that_says_force(trained):
    before = trained.snapshot()
    assert "--resume" in trained.error(trained.config("checkpoint_settings: {force: true}"), *SAMPLE)
    assert "would remove" in trained.error(*SAMPLE, "--force", "--initialize-from", "ppo")
    assert trained.snapshot() == before


def test_force_replaces_only_the_trainers_files_and_only_once_the_game_works(trained):
    (trained.run_folder / "Balance" / "notes.txt").write_text("mine")
    assert "--agents must be" in trained.error(*SAMPLE, "--force", "--env-args", "--agents", 0)
    assert checkpoint(trained)["step"] == 1200

    output = trained.run(*SAMPLE, "--force", "--max-steps", 24).out
    names = {path.name for path in (trained.run_folder / "Balance").iterdir()}
    assert {"notes.txt", "Balance-24.pt"} <= names and "Balance-1200.pt" not in names
    get_back(trained, output)
    assert "resumes at step 1200" in trained.run("--resume", "--max-steps", 1212).out


@needs_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_and_leaves_no_process(command, name):
    trainer = command.start(*SMALL, "--num-envs", 2)
    trainer.wait_for("Step: 1200")
    children = psutil.Process(trainer.process.pid).children()
    for _ in range(2):
        trainer.process.send_signal(getattr(signal, name))
    trainer.finish()
    assert f"at step {checkpoint(command)['step']}. Model: results/ppo/Balance.onnx" in trainer.out
    assert len(children) == 4 and all(map(is_gone, children))


def test_a_dead_learner_is_reported(command):
    trainer = command.start(*SMALL)
    trainer.wait_for("Step: 600")
    for child in psutil.Process(trainer.process.pid).children(recursive=True):
        if "trainer.run.learner_process" in child.cmdline():
            child.kill()
    assert "learner process ended" in trainer.finish(code=1).err


@needs_posix
def test_a_frozen_game_does_not_hold_up_the_other(command):
    write_build(command.folder / "Game", 'exec "$PYTHON" -m unity_sample balance "$@"')
    trainer = command.start(*SMALL, "--env", "Game", "--num-envs", 2, "--timeout-wait", 600)
    trainer.wait_for(r"(?s)Connected.*Connected.*Step: ")
    frozen = next(
        child for child in psutil.Process(trainer.process.pid).children() if "unity_sample" in child.cmdline()
    )
    frozen.suspend()
    try:
        summaries = trainer.out.count("Step: ")
        assert wait_until(lambda: trainer.out.count("Step: ") > summaries + 5)
    finally:
        frozen.kill()
    trainer.wait_for("Restarting it")
    trainer.process.terminate()
    trainer.finish()
