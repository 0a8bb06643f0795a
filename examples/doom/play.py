"""ViZDoom's Defend the Center as an ordinary game: in a window, in real time, played with the keyboard.

The arrows turn, Ctrl shoots, and Space starts a new round. A kill flashes the word KILL.
It tells the trainer nothing. Each round's kills
are printed, so that what the trainer reads off the screen can be checked.
"""

import contextlib
import tempfile
from pathlib import Path

import vizdoom

_TICS_SHOWN = 8  # of 35 a second. The pistol fires every 14.


def play(folder: Path) -> None:
    game = vizdoom.DoomGame()
    game.load_config(str(Path(vizdoom.scenarios_path) / "defend_the_center.cfg"))
    game.set_doom_config_path(str(folder / "doom.ini"))
    game.set_mode(vizdoom.Mode.ASYNC_SPECTATOR)
    game.set_screen_resolution(vizdoom.ScreenResolution.RES_320X240)
    game.set_window_visible(True)
    game.set_render_hud(True)
    game.set_render_messages(True)
    game.set_episode_timeout(0)
    game.add_available_button(vizdoom.Button.USE)
    game.add_game_args("+sv_cheats 1")
    game.init()
    while True:
        print(f"kills: {play_round(game)}", flush=True)


def play_round(game: vizdoom.DoomGame) -> int:
    game.new_episode()
    game.send_game_command("buddha")  # or else ViZDoom stops drawing before a death can be shown
    kills, tics_left, wants_new_round = 0, 2, False
    while not wants_new_round or game.get_button(vizdoom.Button.USE):
        game.advance_action()
        wants_new_round |= bool(game.get_button(vizdoom.Button.USE))
        is_alive = game.get_game_variable(vizdoom.GameVariable.HEALTH) > 1
        if is_alive and game.get_game_variable(vizdoom.GameVariable.KILLCOUNT) > kills and tics_left < -4:
            kills, tics_left = kills + 1, _TICS_SHOWN
            show(game, "KILL")
        elif tics_left == 0:
            show(game, ".")
        tics_left -= 1
    return kills


def show(game: vizdoom.DoomGame, message: str) -> None:
    """On the top line of the four that are in view."""
    for line in (message, ".", ".", "."):
        game.send_game_command(f"echo {line}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        contextlib.chdir(scratch),
        contextlib.suppress(KeyboardInterrupt, vizdoom.ViZDoomUnexpectedExitException),
    ):
        play(Path(scratch))
