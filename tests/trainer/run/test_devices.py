import pytest
import torch

from tests.support import accelerator
from tests.support.command import write_build
from tests.support.every_feature import for_every_algorithm, trained, with_and_without_memory
from tests.support.outside import needs_posix
from trainer.algorithms.cloning import Cloning
from trainer.algorithms.ppo import PPO
from trainer.algorithms.sac import SAC
from trainer.errors import TrainerError
from trainer.metrics import metric_of
from trainer.rewards.signals import Signals
from trainer.run.devices import choose_device, describe_device

without_gpu = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="this machine has a GPU"
)


def value_estimates(algorithm, memory, device, folder):
    training = trained(algorithm, memory, device, folder)
    assert all(map(metric_of, training.metric_tags()))  # of every feature at once
    return training.metric("Policy/Extrinsic Value Estimate")


def count_crossings(stand_in, monkeypatch):
    """For each gradient step to come."""
    crossings = []

    def watched(step):
        def run(*arguments):
            before = stand_in.crossings
            figures = step(*arguments)
            crossings.append(stand_in.crossings - before)
            return figures

        return run

    steps = {"_improve_actor": PPO, "_improve_critic": PPO, "_learn_from": SAC, "_imitate": Cloning}
    for name, owner in (steps | {"_step": Signals}).items():
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    return crossings


@for_every_algorithm
@with_and_without_memory
def test_a_device_learns_the_same_and_no_gradient_step_waits_for_it(algorithm, memory, tmp_path, monkeypatch):
    expected = value_estimates(algorithm, memory, "cpu", tmp_path)
    assert len(expected) >= 2
    if torch.cuda.is_available():
        assert value_estimates(algorithm, memory, "cuda", tmp_path) == pytest.approx(expected, abs=0.02)

    stand_in = accelerator.Accelerator()
    crossings = count_crossings(stand_in, monkeypatch)
    with stand_in:
        found = value_estimates(algorithm, memory, accelerator.DEVICE, tmp_path)
    assert found == pytest.approx(expected, abs=1e-3)
    assert len(crossings) > 20 and not any(crossings) and stand_in.crossings


def test_the_stand_in_notices_a_tensor_that_was_left_behind():
    with accelerator.Accelerator(), pytest.raises(AssertionError, match="two devices"):
        torch.ones(2).to(accelerator.DEVICE).exp() + torch.ones(2)


@without_gpu
@pytest.mark.parametrize(("name", "cause"), [("cuda", "CUDA"), ("cuda:1", "CUDA"), ("mps", "Apple silicon")])
def test_an_absent_device_is_explained(name, cause):
    with pytest.raises(TrainerError, match=f"'{name}'.*{cause}.*--torch-device cpu"):
        choose_device(name)


@without_gpu
@needs_posix
def test_a_gpu_that_this_torch_cannot_use_is_mentioned(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert describe_device(choose_device(None), was_chosen=False) == "Learning on cpu."
    write_build(tmp_path / "nvidia-smi", "")
    assert "NVIDIA GPU, but this torch" in describe_device(choose_device(None), was_chosen=False)
    assert describe_device(choose_device("cpu"), was_chosen=True) == "Learning on cpu."
