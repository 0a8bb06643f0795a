"""A run stored in any released format must open in this one. Add folders for each format, and edit none."""

import json
import re
import shutil

import numpy as np
import pytest
import torch

from tests.support.outside import ROOT
from trainer.config.loading import load_settings
from trainer.config.overrides import Override
from trainer.onnx_runtime import open_session
from trainer.run.start import StartingPoint
from trainer.storage.folder import RunFolder
from trainer.storage.labels import lessons_of_format_2

STORED = ROOT / "tests" / "stored_runs"


def actions_of(model_path):
    session, random = open_session(model_path.read_bytes()), np.random.default_rng(0)
    inputs = {value.name: random.random((20, *value.shape[1:]), "f") for value in session.get_inputs()}
    outputs = [value.name for value in session.get_outputs() if value.name.startswith("deterministic")]
    return session.run(outputs, inputs)[0]


@pytest.mark.parametrize("stored", sorted(STORED.iterdir()), ids=lambda path: path.name)
def test_it_resumes_with_all_that_it_had(command, stored):
    shutil.copytree(stored, command.run_folder)
    before = {path.parent.name: torch.load(path) for path in stored.glob("*/checkpoint.pt")}
    last_step = max(checkpoint["step"] for checkpoint in before.values())
    # Too few further steps for an update, so the new model must act like the old.
    resumed = command.run(
        "--resume", "--max-steps", last_step + 1, "--env-args", "--behavior", ",".join(before)
    )
    assert not re.search("damaged|anew|refill", resumed.out + resumed.err)
    for name, old in before.items():
        assert f"{name} resumes at step {old['step']}" in resumed.out
        assert ("steps of saved experience" in resumed.out) == (stored / name / "replay").exists()
        new = torch.load(command.run_folder / name / "checkpoint.pt")
        assert new["step"] > last_step and new["lessons"] == old.get("lessons", {})
        if new["step"] < old["step"] + 100:
            torch.testing.assert_close(new["algorithm"]["optimizers"], old["algorithm"]["optimizers"])
            np.testing.assert_allclose(
                *(actions_of(folder / f"{name}.onnx") for folder in (command.run_folder, stored)), atol=1e-6
            )
        if roster := old.get("self_play"):
            torch.testing.assert_close(
                new["self_play"]["snapshots"][0]["weights"], roster["snapshots"][0]["weights"]
            )


@pytest.mark.parametrize(("is_current", "lesson"), [(True, 0), (False, 1)])
def test_a_lesson_edited_in_the_status_file_counts_and_a_stale_one_does_not(tmp_path, is_current, lesson):
    folder = RunFolder(shutil.copytree(STORED / "format-3-poca", tmp_path / "ppo"))
    status = json.loads(folder.status.read_text())
    status["wind"]["lesson_num"] = 0
    status["metadata"]["save"] -= not is_current
    folder.status.write_text(json.dumps(status))
    settings = load_settings(
        None, [Override("resume", True, ""), Override("results_dir", str(tmp_path), "")], bool
    )
    assert StartingPoint(settings, folder, print).curriculum().lessons == {"wind": lesson}


def test_the_lessons_of_format_2_are_read_without_running_anything(tmp_path):
    torch.save({"weights": torch.nn.Linear(1, 1).state_dict(), "lessons": {"wind": 2}}, tmp_path / "a.pt")
    assert lessons_of_format_2(tmp_path / "a.pt") == {"wind": 2}
    assert lessons_of_format_2(STORED / "format-2" / "Balance" / "checkpoint.pt") == {"gravity": 1}
