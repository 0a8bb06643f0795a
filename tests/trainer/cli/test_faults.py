"""The installed command, when things go wrong around it."""

import os
import re
import signal
import subprocess
import sys

import pytest
import torch

from benchmarks.faults import SETUPS, Campaign
from communicator.unity.client import Client, TrainerLeft
from tests.support.builders import decisions
from tests.support.command import PROGRAM, is_gone, wait_until, write_build
from tests.support.faults import held
from tests.support.outside import needs_posix

SMALL = ("--env", "sample:balance", "--set", "batch_size=64", "--set", "buffer_size=256")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")


def saved_step(command, behavior="Balance"):
    path = command.run_folder / behavior / "checkpoint.pt"
    return torch.load(path)["step"] if path.is_file() else 0


@pytest.mark.parametrize(
    ("setup", "moments"),
    list(zip(SETUPS, [["playing", "starting"], ["saving"], ["saving", "saving"]], strict=True)),
)
def test_a_short_campaign_of_kills(tmp_path, setup, moments):
    outcome = Campaign(setup, tmp_path, seed=len(setup), seconds_alive=0.7).run(moments)
    assert (outcome.kills_resumed, outcome.orphans, outcome.faults) == (len(moments), 0, [])


@needs_posix
def test_a_hung_game_behind_a_script_does_not_outlive_a_killed_trainer(command):
    write_build(
        command.folder / "Game", 'trap "" TERM HUP; env -i "$PYTHON" -c "import time; time.sleep(600)" hung'
    )
    trainer = command.start("--env", "Game")
    wait_until(lambda: trainer.descendants("hung"))
    family = trainer.descendants()
    trainer.process.kill()
    assert len(family) == 4 and wait_until(lambda: all(map(is_gone, family)), seconds=20)


@needs_posix
def test_closing_the_terminal_saves(command):
    terminal, end = os.openpty()
    launch = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    trainer = subprocess.Popen([sys.executable, "-c", launch, PROGRAM, *SMALL], cwd=command.folder, stdin=end)
    os.close(end)
    shown = b""
    while b"reward " not in shown:
        shown += os.read(terminal, 4096)
    os.close(terminal)
    assert trainer.wait(60) == 0
    assert (command.run_folder / "Balance" / f"Balance-{saved_step(command)}.onnx").exists()


def test_a_blocked_console_stalls_neither_training_nor_saving(command):
    flags = [*SMALL, "--set", "summary_freq=12", "--max-steps", "12000"]
    with subprocess.Popen([PROGRAM, *flags], cwd=command.folder, stdout=subprocess.PIPE) as trainer:
        wait_until((command.run_folder / "run_logs" / "timers.json").exists)
        assert saved_step(command) == 12000 and trainer.poll() is None
        assert trainer.stdout.read().count(b"Step: ") == 1000


@needs_linux
@pytest.mark.parametrize("is_freed", [True, False])
def test_a_full_disk_costs_no_checkpoint_and_the_end_waits_for_space(command, is_freed):
    import resource

    trainer, port = command.wait_for_editor("--autosave-seconds", 0.2)
    editor = Client(port)
    editor.exchange([decisions()])
    wait_until((command.run_folder / "run_logs" / "training_status.json").exists)
    (learner,) = trainer.descendants("trainer.run.learner_process")
    learner.rlimit(resource.RLIMIT_FSIZE, (5000, resource.RLIM_INFINITY))
    editor.exchange([decisions()])
    trainer.wait_for("Cannot save.*keeps trying")
    editor.exchange([decisions()])
    editor.quit()
    trainer.wait_for("Not saved yet")
    assert saved_step(command, "Ball") == 4

    if is_freed:
        learner.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert "Saved Ball at step 12" in trainer.finish().out
    else:
        trainer.process.send_signal(signal.SIGINT)
        assert "without a last save" in trainer.finish(code=1).err
    assert saved_step(command, "Ball") == (12 if is_freed else 4)
    assert not list(command.run_folder.rglob("*.partial"))


def test_a_paused_game_is_saved_by_the_clock_and_held_files_lose_nothing(command):
    trainer, port = command.wait_for_editor("--autosave-seconds", 0.2)
    editor = Client(port)
    editor.exchange([decisions()])
    wait_until((command.run_folder / "run_logs" / "training_status.json").exists)
    with held(command.run_folder / "Ball" / "episodes.csv"), held(command.run_folder / "Ball.onnx"):
        editor.exchange([decisions(kind=1)])
        editor.exchange([decisions()])
        wait_until(lambda: saved_step(command, "Ball") == 8)
        editor.quit()
        assert re.search(r"Saved Ball at step 8\. Model: .*Ball-8\.onnx", trainer.finish().out)

    trainer, port = command.wait_for_editor("--resume")
    editor = Client(port)
    editor.exchange([decisions()])
    editor.quit()
    assert "with the Unity Editor" in trainer.finish().out and len(command.episodes("Ball")) == 4


def test_the_run_outlasts_stop_and_a_garbled_message_if_it_waits_for_play(command):
    trainer, port = command.wait_for_editor("--wait-for-play", "--max-steps", 12)
    editor = Client(port)
    editor.exchange([decisions()])
    editor.quit()
    trainer.wait_for("has stopped. Press Play to go on")
    editor = Client(port)
    editor.exchange([decisions()])
    editor._call(b"\xff")
    trainer.wait_for("cannot be read.*Press Play to go on")
    Client(port).exchange([decisions()])
    assert "Saved Ball at step 12" in trainer.finish().out


def test_games_launched_by_hand_attach_each_to_its_own_port(command):
    trainer, port = command.wait_for_editor("--num-envs", 2, "--max-steps", 12)
    trainer.wait_for(f"Game 1: .*--mlagents-port {port + 1}")
    first, second = Client(port), Client(port + 1)
    first.exchange([decisions()])
    first.quit()
    for _ in range(2):
        second.exchange([decisions()])
    assert second.seed == first.seed + 1 and "Saved Ball at step 12" in trainer.finish().out


def test_a_hostile_behavior_name_stays_text_and_inside_the_run(command):
    name = "=cmd|'/c x'!A1\x1b]0;title\x07\n[INFO] ../../../up"
    trainer, port = command.wait_for_editor("--max-steps", 4)
    Client(port).exchange([decisions(name)])
    trainer.finish()
    assert "\x1b" not in trainer.out + trainer.err and "\n[INFO] ../" not in trainer.out
    (checkpoint,) = command.folder.rglob("checkpoint.pt")
    assert checkpoint.parents[1] == command.run_folder and torch.load(checkpoint)["behavior"] == name
    assert "has reached max_steps" in command.run("--resume").out


def test_two_behaviors_never_share_a_file(command):
    trainer, port = command.wait_for_editor()
    with pytest.raises(TrainerLeft):
        Client(port).exchange([decisions("A"), decisions("A.onnx")])
    assert "Rename one" in trainer.finish(code=1).err
