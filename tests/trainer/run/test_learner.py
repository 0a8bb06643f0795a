import numpy as np
import pytest
import torch

from communicator.game import DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.training import Training
from trainer.collect.brain import Standing
from trainer.errors import TrainerError
from trainer.events import Progress
from trainer.experience.rollout import Choices, Trajectories
from trainer.run.folder import RunFolder
from trainer.run.learner import Learner

SPEC = make_spec(branches=(2,))
SETTINGS = make_settings(batch_size=8, buffer_size=16, normalize=True, keep_checkpoints=2)


def updated(learner):
    numbers = np.random.default_rng(0).normal(size=(20, 2)).astype(np.float32)
    zeros = np.zeros(20, np.int64)
    choices = Choices(numbers[:, :1], zeros[:, None], -np.abs(numbers))
    experience = Trajectories(
        zeros, zeros, numbers[:, 0], numbers[:, 1], np.ones((20, 2), bool), choices, [numbers[:, 1:]]
    )
    return learner.update(experience, 100, lambda graph: None), learner.acting_graph()


@pytest.fixture
def saved(tmp_path):
    learner, folder = Learner("Test", SPEC, SETTINGS, seed=1), RunFolder(tmp_path)
    updated(learner)
    learner.save(folder, Standing(Progress(20, 1.5)))
    return learner, folder


def test_a_resumed_learner_makes_the_same_next_update(saved):
    learner, folder = saved
    resumed = Learner("Test", SPEC, SETTINGS, seed=2)
    assert resumed.load(folder.checkpoint("Test"), True, print).progress == Progress(20, 1.5)
    assert updated(resumed) == updated(learner)
    assert torch.load(folder.checkpoint("Test"), weights_only=True)["format_version"] == 2


def test_initializing_takes_the_networks_but_not_the_step(saved):
    learner, folder = saved
    other = Learner("Test", SPEC, SETTINGS, seed=2)
    assert other.load(folder.checkpoint("Test"), False, print).progress == Progress()
    assert other.acting_graph() == learner.acting_graph()


def test_only_the_newest_checkpoints_are_kept(saved):
    learner, folder = saved
    for step in (90, 100):
        learner.save(folder, Standing(Progress(step, 2), reward=1.0))
    names = {path.name for path in folder.of_behavior("Test").iterdir()}
    assert names == {"checkpoint.pt", "Test-90.pt", "Test-90.onnx", "Test-100.pt", "Test-100.onnx"}
    assert [entry["steps"] for entry in folder.read_status()["Test"]["checkpoints"]] == [90, 100]


def test_weights_that_do_not_fit_say_what_changed(saved):
    changed = Learner(
        "Test", make_spec((3,), branches=(2,)), make_settings(normalize=True, hidden_units=64), 0
    )
    with pytest.raises(TrainerError, match=r"\[\[1\]\] then, \[\[3\]\] now; hidden_units 128 then, 64 now"):
        changed.load(saved[1].checkpoint("Test"), True, print)


def test_damaged_and_future_checkpoints_are_refused(saved):
    learner, folder = saved
    path = folder.checkpoint("Test")
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(TrainerError, match="damaged"):
        learner.load(path, True, print)
    torch.save({"format_version": 99}, path)
    with pytest.raises(TrainerError, match="newer release"):
        learner.load(path, True, print)


def test_an_update_that_overflows_is_undone():
    training = Training(make_settings(batch_size=8, buffer_size=16, learning_rate=1e30))
    training.respond(make_steps(SPEC, range(16)))
    before = training.learners["Test"].acting_graph()
    with pytest.raises(TrainerError, match="undone"):
        training.respond(make_steps(SPEC, range(16), DONE, rewards=np.arange(16)))
    assert training.learners["Test"].acting_graph() == before
