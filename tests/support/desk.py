"""A screen of the test's own, with the windowed game on it."""

import contextlib
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from benchmarks.virtual_screen import virtual_screen
from communicator.screen.desktops import open_desktop
from tests.support.command import wait_until

BASE = "window: test game*\nmeasured_at: 240x180\nsize: 32x24\nrate: 30\nactions: {side: [a, d]}\n"


class Desk:
    def __init__(self, game):
        self.heard, self._game, self._done_count = [], game, 0
        self.desktop = open_desktop()  # the person's hands
        threading.Thread(target=self._listen, daemon=True).start()
        self.do("pass")
        self.desktop.place_pointer(100, 100)

    def do(self, code):
        count = self._done_count
        self._game.stdin.write(f"{code}\n")
        self._game.stdin.flush()
        wait_until(lambda: self._done_count > count)

    def tap(self, key):
        self.desktop.set_button(key, True)
        self.desktop.set_button(key, False)

    def is_anything_held(self):
        display = self.desktop._display
        return any(display.query_keymap()) or bool(display.screen().root.query_pointer().mask)

    def presses(self, window="game"):
        return [what for where, kind, what in self.heard if where == window and kind.endswith("Press")]

    def _listen(self):
        for line in self._game.stdout:
            if line == "done\n":
                self._done_count += 1
            else:
                self.heard.append(line.split())


@contextlib.contextmanager
def opened_desk(monkeypatch, scale=1):
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    with virtual_screen() as display:
        monkeypatch.setenv("DISPLAY", display)
        command = [sys.executable, Path(__file__).with_name("windowed_game.py"), str(scale)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as game:
            try:
                yield Desk(game)
            finally:
                game.kill()
