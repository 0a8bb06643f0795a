import sys
import time
from pathlib import Path

import pytest

from communicator.game import GameError
from communicator.unity.conversation import Setup
from communicator.unity.player import Launch, PlayerGame, RestartLimits
from tests.support.command import wait_until
from tests.support.recorder import Recorder

PRELUDE = """
import os, sys, time, pathlib
from communicator.unity.agents import *
from communicator.unity.client import *
log = pathlib.Path(sys.argv[sys.argv.index("-logFile") + 1])
def connect(): return Client(int(sys.argv[sys.argv.index("--mlagents-port") + 1]))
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


def test_restart_limits():
    assert RestartLimits(2, 1, 60).exceeded_flag([0], now=59) == "--restarts-rate-limit-n"
    assert RestartLimits(2, 1, 60).exceeded_flag([0], now=61) is None
    assert RestartLimits(2, 1, 60).exceeded_flag([0, 61], now=999) == "--max-lifetime-restarts"
    assert RestartLimits(-1, -1, 60).exceeded_flag([0] * 99, now=0) is None


def test_a_build_that_dies_at_once_shows_its_log(start):
    game = start("log.write_text('missing DLL'); sys.exit(3)")
    with pytest.raises(GameError, match=r"(?s)code 3 before it connected.*missing DLL"):
        wait_until(lambda: not game.is_running())


def test_a_build_that_never_connects_times_out(start):
    game = start("time.sleep(60)", timeout_seconds=0.3)
    with pytest.raises(GameError, match="--timeout-wait"):
        wait_until(lambda: not game.is_running())


def test_a_crashed_build_is_restarted_until_the_limit(start):
    recorder = Recorder()
    game = start("connect(); os._exit(9)", RestartLimits(2, -1), recorder)
    with pytest.raises(GameError, match="--max-lifetime-restarts"):
        wait_until(lambda: not game.is_running())
    assert recorder.forget_count == 3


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
        def notify(self, message):
            time.sleep(4)

    game = start("connect().quit()", recorder=Slow(), timeout_seconds=3.5)
    assert wait_until(lambda: not game.is_running())


def test_time_in_which_nobody_watched_is_not_silence(start):
    game = start("time.sleep(60)", timeout_seconds=1)
    assert game.is_running()
    time.sleep(1.5)
    assert game.is_running()
