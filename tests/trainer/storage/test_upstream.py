"""Runs that mlagents-learn wrote."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import torch

from communicator.unity.agents import Behavior, Records, vector_sensor
from communicator.unity.client import Client
from tests.support.builders import make_settings, make_spec
from tests.support.outside import CORPUS, PEER, ROOT, needs_corpus, needs_mlagents_learn
from tests.support.training import save
from trainer.errors import TrainerError
from trainer.onnx_runtime import open_session
from trainer.run.learner import Learner
from trainer.storage.folder import RunFolder
from trainer.tools.export import model_of

MEMORY = {"memory": {"sequence_length": 4, "memory_size": 8}}
CASES = {  # algorithm, sensors, goal signals, network settings
    "vectors": ("ppo", [(3,), (2,)], [], {"num_layers": 3}),
    "memory": ("ppo", [(3,)], [], MEMORY),
    "sac": ("sac", [(3,)], [], MEMORY),
    "poca": ("poca", [(3,)], [], {}),
    "attention": ("ppo", [(4, 3), (2,), (2, 5)], [], {}),
    "entities alone": ("sac", [(4, 3)], [], {}),
    "hyper": ("ppo", [(3,), (2,)], [1], {}),
    **{
        encoder: ("ppo", [(2,), (3, 36, 38)], [], {"vis_encode_type": encoder})
        for encoder in ("simple", "nature_cnn", "resnet", "match3", "fully_connected")
    },
}


def network_of(case):
    return {"hidden_units": 8, "normalize": True} | CASES[case][3]


def assert_same_outputs(theirs, ours, is_sac=False):
    sessions, random = [open_session(path.read_bytes()) for path in (theirs, ours)], np.random.default_rng(0)
    inputs = {
        value.name: random.random((50, *value.shape[1:]), np.float32) for value in sessions[1].get_inputs()
    }
    for name, values in inputs.items():
        values[:] = values > 0.1 if name == "action_masks" else values
        values[:, :1] *= values.ndim != 3 or name == "recurrent_in"  # an absent entity
    names = [
        value.name for value in sessions[1].get_outputs() if value.name.startswith(("determ", "recurrent"))
    ]
    for name, expected, found in zip(
        names, *(session.run(names, inputs) for session in sessions), strict=True
    ):
        # Their model leaves out the tanh that SAC acted with.
        np.testing.assert_allclose(
            found, np.tanh(expected) if is_sac and "continuous" in name else expected, atol=1e-4
        )


@pytest.fixture(scope="module")
def upstream_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upstream")
    jobs = {
        str(folder / case): (shapes, goals, {"trainer_type": algorithm, "network_settings": network_of(case)})
        for case, (algorithm, shapes, goals, _) in CASES.items()
    }
    subprocess.run(
        [PEER / "python", "-I", ROOT / "tests/support/make_upstream_runs.py", json.dumps(jobs)], check=True
    )
    return folder


@needs_mlagents_learn
@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_network_gives_the_outputs_of_its_own_model(case, upstream_runs, tmp_path):
    algorithm, shapes, goals, _ = CASES[case]
    settings = make_settings(trainer_type=algorithm, network_settings=network_of(case))
    notices = []
    learner = Learner("Test", make_spec(shapes, 2, (3, 2), goals), settings, 0, notices.append)
    standing = learner.load(RunFolder(upstream_runs / case).checkpoint("Test"), True)
    save(learner, RunFolder(tmp_path), standing)
    (fresh,) = [notice.text for notice in notices if "starting anew" in notice.text]
    assert standing.progress.step == 1234 and "the optimizers" in fresh
    assert ("the critic" in fresh) == (case not in ("vectors", "memory"))
    assert_same_outputs(upstream_runs / case / "Test.onnx", tmp_path / "Test.onnx", algorithm == "sac")
    if not goals:
        exported = model_of(RunFolder(upstream_runs / case).checkpoint("Test"))
        assert exported.content == (tmp_path / "Test.onnx").read_bytes()


@needs_mlagents_learn
def test_a_grown_game_can_start_from_one_and_a_wrong_config_is_explained(upstream_runs, tmp_path):
    path, spec = RunFolder(upstream_runs / "vectors").checkpoint("Test"), make_spec([5, 2], 2, (3, 2))
    with pytest.raises(
        TrainerError, match="hidden_units 8 then, 128 now; num_layers 3 then, 2 now; normalize True then"
    ):
        Learner("Test", spec, make_settings(), 0, print).load(path, False)
    learner = Learner("Test", spec, make_settings(network_settings=network_of("vectors")), 0, print)
    learner.load(path, False)
    save(learner, RunFolder(tmp_path))
    theirs = torch.load(path, map_location="cpu")["Policy"]["network_body._body_endoder.seq_layers.0.weight"]
    ours = torch.load(tmp_path / "Test/checkpoint.pt")["networks"]["actor.encoder.layers.0.weight"]
    assert torch.equal(ours[:, [0, 1, 2, 5, 6]], theirs) and not ours[:, 3:5].any()


@needs_corpus
def test_a_real_run_resumes_with_its_policy_step_and_lesson_and_its_files_are_kept(command):
    original = CORPUS / "runs" / "agility1"
    shutil.copytree(original, command.run_folder, copy_function=shutil.copyfile)
    for folder in (command.run_folder, *command.run_folder.glob("*/")):
        folder.chmod(0o755)
    status = command.run_folder / "run_logs/training_status.json"
    entries = json.loads(status.read_text()) | {"size": {"lesson_num": 1}}
    entries["Agility"]["elo"] = 1357.0
    status.write_text(json.dumps(entries))
    before = {path.relative_to(command.run_folder): content for path, content in command.snapshot().items()}
    lessons = "[{name: a, value: 1, completion_criteria: {behavior: Agility}}, {name: b, value: 2}]"
    flags = "--resume", "--max-steps", 60000, "--set", "keep_checkpoints=1", "--set", "self_play={}"
    shapes = [
        value.shape[1] for value in open_session((original / "Agility.onnx").read_bytes()).get_inputs()[:-1]
    ]
    behavior, zeros = (
        Behavior("Agility", list(map(vector_sensor, shapes)), branch_sizes=[3]),
        np.zeros(1, int),
    )

    for step in (50059, 50060):
        trainer, port = command.wait_for_editor(
            *flags, "--set", f"environment_parameters.size.curriculum={lessons}"
        )
        editor = Client(port)
        editor.exchange([Records(behavior, zeros, zeros, [np.zeros((1, size)) for size in shapes], zeros)])
        editor.quit()
        assert f"resumes at step {step}" in trainer.finish().out and editor.parameters.draw("size", 0) == 2
        assert ("in part: the optimizers, the opponents" in trainer.out) == (step == 50059)
        assert "ELO: 1357.000" in trainer.out
    assert_same_outputs(original / "Agility.onnx", command.run_folder / "Agility.onnx")
    assert not (command.run_folder / "Agility/Agility-50059.pt").exists()
    assert {path: (command.run_folder / "mlagents-original" / path).read_bytes() for path in before} == before
