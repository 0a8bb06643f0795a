"""Self-play, curricula and imitation, through the installed command."""

import re

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from communicator.unity.client import Client
from tests.support.builders import make_spec
from tests.support.demos import random_play, write_demo

SELF_PLAY = """
behaviors:
  Soccer:
    trainer_type: poca
    hyperparameters: {batch_size: 128, buffer_size: 512}
    network_settings: {hidden_units: 16}
    summary_freq: 1000
    self_play: {save_steps: 800, team_change: 1500, swap_steps: 300}
environment_parameters:
  wind:
    curriculum:
      - name: calm
        value: 0
        completion_criteria: {behavior: Soccer, measure: progress, threshold: 0.5, require_reset: true}
      - {name: breeze, value: 1, completion_criteria: {behavior: Soccer, measure: Elo, threshold: 2000}}
      - {name: storm, value: 2}
"""


def test_self_play_with_a_curriculum_in_two_games_resumes_where_it_was(command):
    game = "--env", "sample:soccer", "--num-envs", 2
    first = command.run(command.config(SELF_PLAY), *game, "--max-steps", 4000).out
    assert re.findall(r"Team (\d) \(Soccer\) learns now", first) == ["1", "0"]
    assert re.search(r"ELO: 1\d{3}\.\d+\. Won \d+%, drew \d+%, lost \d+%", first)
    assert re.search(
        r"(?s)needs progress above 50.0% \(now 25.*in lesson 'breeze'.*needs elo above 2000", first
    )
    charts = EventAccumulator(str(command.run_folder / "Soccer")).Reload()
    assert [point.value for point in charts.Scalars("Environment/Lesson Number/wind")][::3] == [0, 1]
    assert {"Self-play/Win Rate", "Losses/Baseline Loss", "Environment/Group Cumulative Reward"} <= set(
        charts.Tags()["scalars"]
    )
    before = torch.load(command.run_folder / "Soccer/checkpoint.pt")["self_play"]

    second = command.run(*game, "--resume", "--max-steps", 4024).out
    after = torch.load(command.run_folder / "Soccer/checkpoint.pt")["self_play"]
    assert "lesson 'breeze'" in second and "calm" not in second and "learns now" not in second
    assert len(before["snapshots"]) >= 5 and after["elo"] == before["elo"] != 1200
    torch.testing.assert_close(after["snapshots"][:5], before["snapshots"][:5])


def test_a_twin_draws_from_every_kind_of_sampler(command):
    samplers = {
        "uniform": "{min_value: 2, max_value: 3}",
        "gaussian": "{mean: 50, st_dev: 0.1}",
        "multirangeuniform": "{intervals: [[0, 1], [8, 9]]}",
    }
    lines = [
        f"  {kind}: {{sampler_type: {kind}, sampler_parameters: {values}}}"
        for kind, values in samplers.items()
    ]
    _, port = command.wait_for_editor(command.config("\n".join(["environment_parameters:", *lines])))
    editor = Client(port)
    drawn = [{int(editor.parameters.draw(kind, -1)) for _ in range(50)} for kind in (*samplers, "absent")]
    assert drawn == [{2}, {49, 50}, {0, 8}, {-1}]


def test_a_missing_or_unfit_demo_is_explained_and_a_fitting_folder_is_imitated(command):
    flags = (
        "--env",
        "sample:corridor",
        "--max-steps",
        600,
        "--set",
        "buffer_size=256",
        "--set",
        "batch_size=64",
    )
    config = command.config(
        "default_settings: {behavioral_cloning: &demos {demo_path: demos}, reward_signals: {gail: *demos}}"
    )
    assert "Correct demo_path" in command.error(config, *flags)
    write_demo(
        command.folder / "demos/a.demo", make_spec([5], 0, (4,)), random_play(make_spec([5], 0, (4,)), 9)
    )
    assert "[5] in the demo, VectorSensor_size4 [4] in the game  <-- differs" in command.error(config, *flags)
    assert not list(command.run_folder.glob("Corridor*"))
    write_demo(
        command.folder / "demos/a.demo", make_spec([4], 0, (4,)), random_play(make_spec([4], 0, (4,)), 9)
    )
    assert "Corridor imitates 16 steps from demos" in command.run(config, *flags).out
    tags = EventAccumulator(str(command.run_folder / "Corridor")).Reload().Tags()["scalars"]
    assert {"Losses/Pretraining Loss", "Losses/GAIL Loss", "Policy/Gail Value Estimate"} <= set(tags)
