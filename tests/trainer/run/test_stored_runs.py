"""A run stored in any released format must open in this one. Add a folder for each format, and edit none."""

import shutil

import numpy as np
import pytest

from tests.support.outside import ROOT
from trainer.collect.onnx_runtime import open_session


def actions_of(model_path):
    observations = np.random.default_rng(0).normal(size=(20, 8)).astype(np.float32)
    return open_session(model_path.read_bytes()).run(
        ["deterministic_continuous_actions"], {"obs_0": observations}
    )[0]


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests" / "stored_runs").iterdir()), ids=lambda path: path.name
)
def test_it_resumes_with_the_policy_that_it_had(command, stored):
    shutil.copytree(stored, command.run_folder)
    # Too few further steps for an update, so the new model must act like the old.
    assert "resumes at step 600" in command.run("--env", "sample:balance", "--resume", "--max-steps", 624).out
    assert (command.run_folder / "Balance" / "Balance-624.onnx").exists()
    np.testing.assert_allclose(
        actions_of(command.run_folder / "Balance.onnx"), actions_of(stored / "Balance.onnx"), atol=1e-6
    )
