import re
import sys
import time
from pathlib import Path

import psutil
import pytest

from communicator.errors import GameError
from communicator.restarts import RestartLimits
from communicator.unity.conversation import Setup
from communicator.unity.player import Launch, PlayerGame
from tests.support.command import wait_until
from tests.support.recorder import Recorder

PRELUDE = """
import os, sys, time, pathlib
from communicator.unity.agents import *
from communicator.unity.client import *
log = pathlib.Path(sys.argv[sys.argv.index("-logFile") + 1])
def connect(): return Client(int(sys.argv[sys.argv.index("--mlagents-port") + 1]))
def play(client, exchanges):
    zero = np.zeros(1, int)
    for _ in range(exchanges):
        client.exchange([Records(Behavior("A", [vector_sensor(1)], 1), zero, zero, [zero[:, None]], zero)])
"""


@pytest.fixture
def start(tmp_path):
    games = []

    def start(script, limits=None, recorder=None, **launch):
        launch = Launch([sys.executable, "-c", PRELUDE + script], tmp_path / "Player-0.log", **launch)
        games.append(PlayerGame(Setup(), launch, limits or RestartLimits()))
        games[-1].start(recorder or Recorder())
        return games[-1]

    yield start
    for game in games:
        game.ask_to_quit()
        game.close()


def test_arguments_come_in_the_order_that_builds_expect():
    log = Path("Player-0.log")
    assert Launch(["game"], log, ["--level", "2"], graphics=False).arguments(7) == [
        *("game", "-nographics", "-batchmode", "--mlagents-port", "7"),
        *("-logFile", str(log.absolute()), "--level", "2"),
    ]
    assert Launch(["game"], log, ["-LOGFILE", "x"]).arguments(7) == [
        "game",
        "--mlagents-port",
        "7",
        "-LOGFILE",
        "x",
    ]


def test_a_build_that_dies_at_once_shows_its_log(start):
    game = start("log.write_text('missing DLL'); sys.exit(3)")
    with pytest.raises(GameError, match=r"(?s)code 3 before its first step.*missing DLL"):
        wait_until(lambda: not game.is_running())


def test_a_build_that_never_connects_times_out(start):
    game = start("time.sleep(60)", timeout_seconds=0.3)
    with pytest.raises(GameError, match="--timeout-wait"):
        wait_until(lambda: not game.is_running())


def test_a_crashed_build_is_restarted_until_the_limit(start):
    recorder = Recorder()
    game = start("play(connect(), 1); os._exit(9)", RestartLimits(2, -1), recorder)
    with pytest.raises(GameError, match="--max-lifetime-restarts"):
        wait_until(lambda: not game.is_running())
    assert recorder.forget_count == 3


@pytest.mark.parametrize(
    ("ending", "symptom"),
    [
        ("client.quit()", "quit"),
        ("time.sleep(60)", "sent nothing for 3 seconds"),
        ("client._call(b'\\xff'); time.sleep(60)", "was disconnected. Restarting it. .* cannot be read"),
    ],
    ids=["quits", "hangs", "garbles"],
)
def test_a_build_is_restarted_and_the_log_of_its_failure_kept(start, tmp_path, ending, symptom):
    recorder = Recorder()
    script = f"log.write_text(str(os.getpid())); client = connect(); play(client, 1); {ending}"
    game = start(script, recorder=recorder, timeout_seconds=3)
    wait_until(lambda: game.is_running() and len(recorder.steps) == 2)
    assert re.search(f"The game {symptom}", "".join(recorder.notices))
    assert not psutil.pid_exists(int((tmp_path / "Player-0-prev.log").read_text()))


@pytest.mark.parametrize("limits", [RestartLimits(0), RestartLimits(after_quitting=False)])
def test_a_build_that_quits_and_may_not_restart_is_no_error(start, limits):
    game = start("client = connect(); play(client, 1); client.quit()", limits)
    assert wait_until(lambda: not game.is_running())


def test_a_build_gets_time_to_quit_by_itself(start, tmp_path):
    recorder = Recorder()
    script = "try:\n c = connect()\n while True: c.exchange([])\n"
    script += "except TrainerLeft: time.sleep(1); log.write_text('bye')"
    game = start(script, recorder=recorder)
    wait_until(lambda: recorder.notices)
    game.ask_to_quit()
    game.close()
    assert (tmp_path / "Player-0.log").read_text() == "bye"


def test_waiting_for_the_trainer_is_not_silence(start):
    class Slow(Recorder):
        def notify(self, message, is_warning=False):
            time.sleep(4)

    game = start("connect().quit()", RestartLimits(0), recorder=Slow(), timeout_seconds=3.5)
    assert wait_until(lambda: not game.is_running())


def test_time_in_which_nobody_watched_is_not_silence(start):
    game = start("time.sleep(60)", timeout_seconds=1)
    assert game.is_running()
    time.sleep(1.5)
    assert game.is_running()
