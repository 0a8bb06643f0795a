"""The example in examples/reinforce, found through its entry point."""

import importlib
import shutil
import statistics
import tomllib

import pytest
import torch

from tests.support.outside import ROOT

EXAMPLE = ROOT / "examples" / "reinforce"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """What pip would write, since it cannot build without a network."""
    site = tmp_path / "site"
    (record := site / "reinforce-0.1.0.dist-info").mkdir(parents=True)
    ((group, names),) = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"][
        "entry-points"
    ].items()
    (record / "METADATA").write_text("Name: reinforce\nVersion: 0.1.0\n")
    (record / "entry_points.txt").write_text(f"[{group}]\nreinforce = {names['reinforce']}\n")
    shutil.copy(EXAMPLE / "reinforce.py", site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.syspath_prepend(site)


def test_its_returns_stop_with_their_trajectory(installed):
    discounted = importlib.import_module("reinforce").discounted
    returns = discounted(torch.tensor([1.0, 2, 4, 8]), torch.tensor([False, False, True, True]), 0.5)
    assert returns.tolist() == [3, 4, 4, 8]


def test_it_learns_and_resumes_with_its_optimizer(installed, command):
    config = command.config(
        "default_settings: {trainer_type: reinforce, hyperparameters: {entropy_weight: 0, buffer_size: 1024}}"
    )
    command.run(config, "--env", "gym:CartPole-v1", "--num-areas", 8, "--seed", 1, "--max-steps", 16000)
    command.run("--resume", "--max-steps", 20000)
    saved = torch.load(command.run_folder / "CartPole-v1" / "checkpoint.pt")
    assert saved["algorithm"]["optimizers"]["optimizer"]["state"][0]["step"] == saved["counts"]["updates"]
    assert statistics.fmean(float(row["reward"]) for row in command.episodes("CartPole-v1")[-30:]) > 60
    assert "cannot train a memory" in command.error(config, "--set", "memory.memory_size=8", "--print-config")
