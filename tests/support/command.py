"""Runs the installed command, as a user would."""

import contextlib
import csv
import re
import shlex
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import grpc
import psutil

from communicator.unity import schema

PROGRAM = str(Path(sysconfig.get_path("scripts")) / "trainer-learn")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextlib.contextmanager
def raw_exchange(port, host="127.0.0.1"):
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"{host}:{port}", options=options) as channel:
        yield channel.unary_unary(schema.METHOD_PATH)


def write_build(path, script):
    """A game build that is a shell script. $PYTHON is this interpreter."""
    path.write_text(f"#!/bin/sh\nPYTHON={shlex.quote(sys.executable)}\n{script}\n")
    path.chmod(0o755)
    return path


class Running:
    def __init__(self, folder, number, arguments, program=PROGRAM):
        self._paths = [folder / f"{stream}-{number}.txt" for stream in ("out", "err")]
        with self._paths[0].open("w") as out, self._paths[1].open("w") as err:
            self.process = subprocess.Popen(
                [program, *map(str, arguments)], cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )

    @property
    def out(self):
        return self._paths[0].read_text()

    @property
    def err(self):
        return self._paths[1].read_text()

    def descendants(self, argument=None):
        """Its processes, or those with this argument."""
        found = psutil.Process(self.process.pid).children(recursive=True)
        return [process for process in found if not argument or argument in process.cmdline()]

    def wait_for(self, pattern):
        wait_until(lambda: self.process.poll() is not None or re.search(pattern, self.out + self.err))
        match = re.search(pattern, self.out + self.err)
        assert match, self.out[-3000:] + self.err
        return match

    def finish(self, code=0):
        assert self.process.wait(180) == code, self.out[-3000:] + self.err
        assert "Traceback" not in self.out + self.err
        return self


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.run_folder = folder / "results" / "ppo"
        self._started = []

    def start(self, *arguments):
        self._started.append(Running(self.folder, len(self._started), arguments))
        return self._started[-1]

    def start_tool(self, *arguments):
        self._started.append(
            Running(self.folder, len(self._started), arguments, PROGRAM.removesuffix("-learn"))
        )
        return self._started[-1]

    def tool(self, *arguments, code=0):
        return self.start_tool(*arguments).finish(code)

    def run(self, *arguments):
        return self.start(*arguments).finish()

    def error(self, *arguments):
        return self.start(*arguments).finish(code=1).err

    def wait_for_editor(self, *arguments):
        """The trainer, and the port on which it waits."""
        running = self.start("--base-port", free_port(), *arguments)
        return running, int(running.wait_for(r"Listening on port (\d+).*Press Play")[1])

    def config(self, text):
        (self.folder / "config.yaml").write_text(text)
        return "config.yaml"

    def episodes(self, behavior):
        with (self.run_folder / behavior / "episodes.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def snapshot(self):
        return {
            path: path.read_bytes()
            for path in (self.folder / "results").rglob("*")
            if path.is_file() and path.name != "lock"
        }

    def kill_all(self):
        for running in self._started:
            running.process.kill()
            running.process.wait()
