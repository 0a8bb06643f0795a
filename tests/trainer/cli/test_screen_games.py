"""Screen games and --real-time, through the installed command."""

import re
import statistics
import time

import numpy as np
from PIL import Image

from communicator.unity.demos import read_demo
from tests.support.command import is_gone, wait_until
from tests.support.desk import BASE

LAMP = "def lit(frame):\n    return float(frame[5, 25, 0] > 128)\n"
GAME = f"{BASE}frame_stack: 2\ntime_limit: 1\ndetectors: {{lamp: {{function: 'mine:lit'}}}}\n"


def write_game(command, text=GAME):
    (command.folder / "mine.py").write_text(LAMP)
    (command.folder / "game.yaml").write_text(text)
    return "--env", "screen:game.yaml"


def test_a_windowed_game_is_learned_with_no_config_and_a_kill_lets_go_of_the_keys(command, desk):
    flags = "--set", "buffer_init_steps=60", "--set", "gamma=0.3", "--set", "reward_steps=1", "--seed", 1
    trainer = command.start(*write_game(command), *flags, "--set", "summary_freq=150")

    def has_learned():
        # Of 30. Random play gets 10, and one key held all the time 15.
        assert trainer.process.poll() is None, trainer.err
        rewards = re.findall(r"Mean Reward: (\d+\.\d+)", trainer.out)
        return rewards and float(rewards[-1]) > 20

    wait_until(has_learned, 150)
    assert float(command.episodes("Screen")[0]["reward"]) < 20 and "trainer_type: sac" in trainer.out
    assert re.search(r"Late: [\d.]+%\. Latency: [\d.]+ ms\. Policy Lag: \d+ steps", trainer.out)
    family = trainer.descendants()
    wait_until(desk.is_anything_held)
    trainer.process.kill()
    wait_until(lambda: all(map(is_gone, family)))
    assert not desk.is_anything_held() and not desk.presses("other")


def test_a_person_is_recorded_and_recurrent_ppo_clones_resumes_and_is_scored(command, desk):
    game = write_game(command, GAME.replace("[a, d]}", "[a, d], look: [mouse_x=10, mouse_x=-10]}"))
    recording = command.start_tool("record", *game, "--output", "me.demo", "--minutes", 0.04)
    recording.wait_for("Episode 1")
    desk.desktop.set_button("d", True)
    for _ in range(8):
        desk.desktop.move_mouse(-8, 0)
        time.sleep(0.07)
    desk.desktop.set_button("d", False)
    recording.finish()
    steps, chosen, is_known = read_demo(command.folder / "me.demo")
    sides, looks = chosen.discrete[is_known].T
    assert set(sides) == {0, 2} == set(looks) and 10 <= np.count_nonzero(sides) < 60
    assert steps.observations[0].shape[1:] == (2, 24, 32) and steps.observations[0][:, 1].any((1, 2)).all()
    assert set(desk.presses()) == {"d"}
    assert "exists already" in command.tool("record", *game, "--output", "me.demo", code=1).err

    config = command.config(
        "default_settings:\n  hyperparameters: {batch_size: 16, buffer_size: 32}\n"
        "  network_settings: {hidden_units: 16, memory: {sequence_length: 8, memory_size: 8}}\n"
        "  behavioral_cloning: {demo_path: me.demo}\n"
    )
    out = command.run(config, *game, "--max-steps", 90).out
    assert (
        "imitates" in out
        and "learned nothing" not in out
        and re.search(r"Real time: \d+ of \d+ answers", out)
    )
    assert {(row["length"], row["ended_by"]) for row in command.episodes("Screen")} >= {("30", "interrupted")}
    assert "resumes at step" in command.run("--resume", "--max-steps", 100).out
    assert "Screen: 1 episodes" in command.tool("eval", "results/ppo/Screen.onnx", *game, "--episodes", 1).out
    assert not desk.is_anything_held()


def test_check_cuts_a_template_and_previews_the_detectors(command, desk):
    detectors = "star: {image: star.png, region: [186, 6, 28, 24]}, "
    detectors += "health: {bar: '#c80000', region: [40, 0, 100, 10]}"
    game = write_game(command, f"{BASE}detectors: {{{detectors}}}")
    assert "--cut star" in command.tool("check", *game, code=1).err
    desk.do("game.has_star = True; game.health = 0.37")
    command.tool("check", *game, "--cut", "star", "--seconds", 0.01)
    out = command.tool("check", *game, "--seconds", 0.5).out
    assert "similarity 1.00 of 0.8, so shown" in out and "37% full" in out
    sizes = [Image.open(command.folder / "check" / f"{name}.png").size for name in ("regions", "Screen-0")]
    assert sizes == [(240, 180), (4 * 32, 24)]
    desk.do("game.other.focus_force()")
    assert "('Another Program' is)" in command.tool("check", *game, "--timeout-wait", 0.1, code=1).err


def test_with_no_screen_there_is_a_message(command, monkeypatch):
    monkeypatch.setenv("DISPLAY", "")
    assert "no screen to play on" in command.error(*write_game(command))


def test_a_unity_game_can_be_played_in_real_time(command):
    flags = "--env", "sample:balance", "--real-time", "--max-steps", 6000
    out = command.run(*flags, "--autosave-seconds", 0.5).out
    assert "Policy Lag" in out and "answers were late" in out and "Saved Balance" in out
    assert statistics.fmean(float(row["length"]) for row in command.episodes("Balance")) > 5
