"""A run stored in any released format must open in this one. Add a folder for each format, and edit none."""

import shutil

import numpy as np
import pytest

from tests.support.outside import ROOT
from trainer.collect.onnx_runtime import open_session


def actions_of(model_path):
    session, random = open_session(model_path.read_bytes()), np.random.default_rng(0)
    inputs = {
        value.name: random.normal(size=(20, *value.shape[1:])).astype("f") for value in session.get_inputs()
    }
    return session.run(["deterministic_continuous_actions"], inputs)[0]


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests" / "stored_runs").iterdir()), ids=lambda path: path.name
)
def test_it_resumes_with_the_policy_that_it_had(command, stored):
    shutil.copytree(stored, command.run_folder)
    # Too few further steps for an update, so the new model must act like the old.
    resumed = command.run("--env", "sample:balance", "--resume", "--max-steps", 624)
    assert "resumes at step 600" in resumed.out and "damaged" not in resumed.err
    assert ("steps of saved experience" in resumed.out) == (stored / "Balance" / "replay").exists()
    assert (command.run_folder / "Balance" / "Balance-624.onnx").exists()
    np.testing.assert_allclose(
        actions_of(command.run_folder / "Balance.onnx"), actions_of(stored / "Balance.onnx"), atol=1e-6
    )
