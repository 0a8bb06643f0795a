import numpy as np
import pytest
import torch

from communicator.game import DECISION, DONE
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.demos import random_play, write_demo
from tests.support.tasks import AGENTS, continuous_score, play_guessing, training_with
from tests.support.training import Training, assert_same, save
from trainer.collect.brain import Standing
from trainer.errors import TrainerError
from trainer.events import Progress
from trainer.experience.rollout import Choices, Trajectories
from trainer.run.learner import Learner
from trainer.storage.folder import RunFolder
from trainer.storage.status import Status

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
    learner, folder = Learner("Test", SPEC, SETTINGS, 1, print), RunFolder(tmp_path)
    updated(learner)
    save(learner, folder, Standing(Progress(20, 1.5)))
    return learner, folder


def test_a_checkpoint_opens_in_plain_torch(saved):
    checkpoint = torch.load(saved[1].checkpoint("Test"), weights_only=True)
    assert (checkpoint["format_version"], checkpoint["step"], checkpoint["seconds"]) == (3, 20, 1.5)


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
def test_saving_and_loading_in_mid_run_changes_no_later_update(algorithm, tmp_path):
    """With memory, pictures, and everything that draws random numbers."""
    spec = make_spec([3, (3, 20, 20)], 2, (3,))
    demo = str(write_demo(tmp_path / "expert.demo", spec, random_play(spec, 12)))
    small = {"network_settings": {"hidden_units": 8, "normalize": True}}
    settings = make_settings(
        trainer_type=algorithm,
        batch_size=16,
        buffer_size=48,
        time_horizon=4,
        network_settings=small["network_settings"] | {"memory": {"sequence_length": 4, "memory_size": 8}},
        reward_signals={
            **{"extrinsic": {}, "curiosity": small, "rnd": small},
            "gail": small | {"demo_path": demo, "use_vail": True},
        },
        behavioral_cloning={"demo_path": demo},
        **{"steps_per_update": 1.5, "reward_signal_steps_per_update": 7} if algorithm == "sac" else {},
    )
    training, random, updates = Training(settings), np.random.default_rng(0), []
    update = training.update
    training.update = lambda *arguments: updates.append(arguments[1:]) or update(*arguments)
    while len(updates) < 3:
        # The games end with a run, so no episode is open at the save.
        for kind in (DECISION, DECISION, DONE):
            seen = [random.random((4, 3)), random.integers(0, 255, (4, 3, 20, 20), np.uint8)]
            training.respond(make_steps(spec, range(4), kind, random.random(4), seen, group_ids=1))

    def started(seed):
        learner = Learner("Test", spec, settings, seed, print)
        learner.read_demonstrations("chw")
        return learner

    original, resumed = started(1), started(2)
    for trajectories, step in updates[:2]:
        original.update(trajectories, step, len)
    save(original, RunFolder(tmp_path), Standing(Progress(updates[1][1], 1)))
    resumed.load(RunFolder(tmp_path).checkpoint("Test"), True)
    assert resumed.update(*updates[2], len) == original.update(*updates[2], len) != {}
    assert_same(resumed.snapshot(Standing()).state, original.snapshot(Standing()).state)


def test_initializing_takes_the_networks_but_not_the_step(saved):
    learner, folder = saved
    other = Learner("Test", SPEC, SETTINGS, 2, print)
    assert other.load(folder.checkpoint("Test"), False).progress == Progress()
    assert other.acting_graph() == learner.acting_graph()


def test_only_the_newest_checkpoints_are_kept(saved):
    learner, folder = saved
    for step in (90, 100):
        save(learner, folder, Standing(Progress(step, 2), [1.0]))
    names = {path.name for path in folder.of_behavior("Test").iterdir()}
    assert names == {"checkpoint.pt", "Test-90.pt", "Test-90.onnx", "Test-100.pt", "Test-100.onnx"}
    assert list(Status(folder).listed("Test")) == [90, 100]


def test_weights_that_do_not_fit_say_what_changed(saved):
    changed = Learner(
        "Test", make_spec((3,), branches=(2,)), make_settings(normalize=True, hidden_units=64), 0, print
    )
    with pytest.raises(TrainerError, match=r"\[\[1\]\] then, \[\[3\]\] now; hidden_units 128 then, 64 now"):
        changed.load(saved[1].checkpoint("Test"), True)


def test_damaged_and_future_checkpoints_are_refused(saved):
    learner, folder = saved
    path = folder.checkpoint("Test")
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(TrainerError, match="damaged"):
        learner.load(path, True)
    torch.save({"format_version": 99}, path)
    with pytest.raises(TrainerError, match="newer release"):
        learner.load(path, True)


def test_diverged_updates_are_undone_and_only_three_in_a_row_end_the_run():
    training = Training(make_settings(batch_size=8, buffer_size=16, learning_rate=1e30))

    def play_an_update():
        training.respond(make_steps(SPEC, range(16)))
        training.respond(make_steps(SPEC, range(16), DONE, rewards=np.arange(16)))

    training.respond(make_steps(SPEC, [0], DONE))
    before = training.learners["Test"].snapshot(Standing()).state
    for _ in range(2):
        play_an_update()
    assert sum("diverged and was undone" in notice for notice in training.notices()) == 2
    with pytest.raises(TrainerError, match="3 updates of 'Test' in a row"):
        play_an_update()
    assert_same(training.learners["Test"].snapshot(Standing()).state, before)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_learning_goes_on_after_an_update_that_diverged(algorithm):
    training, spec = training_with(algorithm), make_spec()
    for kinds in [DECISION, DONE] * 8:
        training.respond(make_steps(spec, AGENTS, kinds))
    learner = training.learners["Test"]
    update = learner._algorithm.update

    def overflowing(*arguments):
        learner._algorithm.update = update
        metrics = update(*arguments)
        learner._algorithm.state_dict()["optimizers"]["value"]["square"][0] = torch.inf
        return metrics

    learner._algorithm.update = overflowing
    assert play_guessing(training, spec, continuous_score) > 0.8
    assert sum("diverged" in notice for notice in training.notices()) == 1


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_checkpoint_cannot_run_code(saved, tmp_path):
    torch.save({"format_version": 3, "networks": _Trap(tmp_path / "ran")}, tmp_path / "trap.pt")
    with pytest.raises(TrainerError, match="holds more than weights"):
        saved[0].load(tmp_path / "trap.pt", False)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [[1], {"weights": 1}, {"format_version": 3}, {"format_version": "x"}])
def test_another_programs_file_is_refused(saved, tmp_path, content):
    torch.save(content, tmp_path / "other.pt")
    with pytest.raises(TrainerError, match="written neither"):
        saved[0].load(tmp_path / "other.pt", True)


def test_a_failed_export_does_not_cost_the_checkpoint(saved):
    learner, folder = saved
    model, learner._unity_graph = folder.model("Test").read_bytes(), None
    updated(learner)
    save(learner, folder, Standing(Progress(40, 2)))
    assert torch.load(folder.checkpoint("Test"))["step"] == 40 and folder.model("Test").read_bytes() == model
