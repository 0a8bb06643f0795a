"""The installed command, with the test playing the Editor's part."""

import re
import signal
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from communicator.unity.client import Client, TrainerLeft
from communicator.unity.conversation import STOP_REPLY
from tests.support import captures
from tests.support.builders import decisions
from tests.support.command import raw_exchange
from tests.support.outside import needs_posix

SMALL = ("--set", "batch_size=32", "--set", "buffer_size=64")


@pytest.mark.parametrize("name", ["continuous", "continuous_sdk2", "destroyed", "masks", "periods"])
def test_a_replayed_capture_gives_exactly_the_games_episodes(command, name):
    trainer, port = command.wait_for_editor(*SMALL)
    with raw_exchange(port) as exchange:
        replies = [exchange(request) for request in captures.frames(name)[0]]
        if replies[-1] != STOP_REPLY:
            exchange(STOP_REPLY)  # the game's goodbye has the same bytes
    trainer.finish()

    for behavior, expected in captures.counted_episodes(name).items():
        rows = command.episodes(behavior)
        assert [(float(row["reward"]), int(row["length"]), row["ended_by"]) for row in rows] == expected
        assert str(command.run_folder.relative_to(command.folder) / f"{behavior}.onnx") in trainer.out
        charts = EventAccumulator(str(command.run_folder / behavior)).Reload()
        for tag, column in (("Environment/Cumulative Reward", 0), ("Environment/Episode Length", 1)):
            assert charts.Scalars(tag)[0].value == pytest.approx(np.mean([row[column] for row in expected]))
        assert charts.Histograms("Environment/Cumulative Reward_hist")[0].histogram_value.num == len(expected)
        assert {"Losses/Policy Loss", "Losses/Value Loss", "Policy/Entropy"} <= set(charts.Tags()["scalars"])
    if name == "continuous":
        goals = sum(stat["key"] == "Reach/Goals" for stat in captures.truth(name)["stats"])
        assert charts.Scalars("Reach/Goals")[0].value == goals


def test_a_pause_is_no_timeout_and_endless_episodes_are_never_a_number(command):
    trainer, port = command.wait_for_editor(*SMALL, "--timeout-wait", 0.2, "--set", "summary_freq=100")
    time.sleep(0.6)
    editor = Client(port)
    for exchange in range(50):
        time.sleep(0.6 if exchange == 5 else 0)
        editor.exchange([decisions()])
    editor.quit()

    assert trainer.finish().out.count("No episode was completed since last summary") == 2
    assert not re.search(r"\bnan\b|Mean Reward", trainer.out, re.IGNORECASE)
    tags = EventAccumulator(str(command.run_folder / "Ball")).Reload().Tags()["scalars"]
    assert "Losses/Value Loss" in tags and "Environment/Cumulative Reward" not in tags
    assert command.episodes("Ball") == []


def test_play_after_an_editor_crash_goes_on_without_splicing_episodes(command):
    trainer, port = command.wait_for_editor()
    requests = captures.frames("periods")[0]
    with raw_exchange(port) as exchange:
        for request in requests[:3]:
            exchange(request)
    trainer.wait_for("Lost the connection")
    with raw_exchange(port) as exchange:
        for request in requests:
            exchange(request)
    trainer.finish()
    assert [int(row["length"]) for row in command.episodes("Fast")] == [
        row[1] for row in captures.counted_episodes("periods")["Fast"]
    ]


def test_each_behavior_has_its_own_settings_and_the_run_waits_for_all(command):
    config = command.config(
        "behaviors:\n  A: {max_steps: 20}\n  ../B: {max_steps: 60, network_settings: {hidden_units: 8}}"
    )
    trainer, port = command.wait_for_editor(config)
    editor = Client(port)
    with pytest.raises(TrainerLeft):
        editor.exchange([decisions("A")])
        for _ in range(100_000):
            editor.exchange([decisions("A"), decisions("../B")])
    trainer.finish()

    saved = [torch.load(path) for path in command.run_folder.glob("*/checkpoint.pt")]
    assert {(c["behavior"], c["step"], c["layout"]["hidden_units"]) for c in saved} == {
        ("A", 20, 128),
        ("../B", 60, 8),
    }
    assert [path.name for path in (command.folder / "results").iterdir()] == ["ppo"]


def test_a_behavior_missing_from_the_config_stops_the_game_and_leaves_no_run(command):
    trainer, port = command.wait_for_editor(command.config("behaviors: {Ball: {}}"))
    with pytest.raises(TrainerLeft):
        Client(port).exchange([decisions("My Behavior")])
    assert re.search(r"'My Behavior'.*'Ball'", trainer.finish(code=1).err)
    assert command.snapshot() == {}


def test_force_deletes_nothing_when_a_second_behavior_is_misconfigured(command):
    (command.run_folder / "A").mkdir(parents=True)
    (command.run_folder / "A" / "checkpoint.pt").write_text("days of training")
    before = command.snapshot()
    trainer, port = command.wait_for_editor(command.config("behaviors: {A: {}}"), "--force")
    with pytest.raises(TrainerLeft):
        Client(port).exchange([decisions("A"), decisions("B")])
    assert "'B'" in trainer.finish(code=1).err
    assert command.snapshot() == before


def test_a_second_trainer_cannot_write_to_the_run(command):
    command.wait_for_editor()
    assert "Another trainer is writing" in command.error("--env", "sample:balance", "--force")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ("{}", "buffer_size"),
        ("{trainer_type: sac, hyperparameters: {buffer_init_steps: 500}}", "buffer_init_steps"),
    ],
)
def test_the_end_says_what_was_not_trained(command, settings, advice):
    trainer, port = command.wait_for_editor(command.config(f"behaviors:\n  Ball: {settings}\n  Boss: {{}}"))
    editor = Client(port)
    for _ in range(50):
        editor.exchange([decisions()])
    editor.quit()
    assert re.search(
        f"(?s)names 'Boss', but only 'Ball' appeared.*'Ball' learned nothing.*{advice}", trainer.finish().err
    )


def test_a_nan_is_reported_and_costs_only_its_episode(command):
    trainer, port = command.wait_for_editor(*SMALL)
    editor = Client(port)
    for exchange in range(60):
        records = decisions()
        records.kinds[:] = exchange % 4 == 3
        records.observations[0][2, 1] = np.nan if exchange == 5 else 0
        assert np.isfinite(editor.exchange([records])[0].continuous).all()
    editor.quit()
    assert "Agent 2 of behavior 'Ball' sent NaN at index 1 of sensor 'Vector" in trainer.finish().err
    assert [(row["reward"], row["length"]) for row in command.episodes("Ball")] == [("4", "3")] * 59
    networks = torch.load(command.run_folder / "Ball/checkpoint.pt")["networks"]
    assert "diverged" not in trainer.err and all(tensor.isfinite().all() for tensor in networks.values())


@needs_posix
def test_ctrl_c_saves_while_the_editor_is_paused(command):
    trainer, port = command.wait_for_editor()
    Client(port).exchange([decisions()])
    trainer.process.send_signal(signal.SIGINT)
    assert "Saved Ball at step 4" in trainer.finish().out


@needs_posix
def test_ctrl_c_before_play_leaves_the_run_id_free(command):
    trainer, _ = command.wait_for_editor()
    trainer.process.send_signal(signal.SIGINT)
    trainer.finish()
    assert command.snapshot() == {}
