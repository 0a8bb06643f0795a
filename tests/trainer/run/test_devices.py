import numpy as np
import pytest
import torch

from tests.support import accelerator
from tests.support.builders import make_settings, make_spec, make_steps
from tests.support.command import write_build
from tests.support.demos import random_play, write_demo
from tests.support.outside import needs_posix
from tests.support.training import Training, save
from trainer.errors import TrainerError
from trainer.metrics import metric_of
from trainer.run.devices import choose_device, describe_device
from trainer.storage.folder import RunFolder

SPEC = make_spec([3, (3, 20, 20), (4, 2), 2], 2, (3, 2), goals=[3])
without_gpu = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="this machine has a GPU"
)


def value_estimates(algorithm, memory, device, folder):
    demo = str(write_demo(folder / "expert.demo", SPEC, random_play(SPEC, 12)))
    small = {"network_settings": {"hidden_units": 8, "normalize": True}}
    gail = small | {"demo_path": demo, "use_actions": True, "use_vail": True}
    settings = make_settings(
        trainer_type=algorithm,
        batch_size=16,
        buffer_size=48,
        time_horizon=4,
        network_settings=small["network_settings"] | {"memory": memory},
        reward_signals={"extrinsic": {}, "curiosity": small, "rnd": small, "gail": gail},
        behavioral_cloning={"demo_path": demo},
        **{"steps_per_update": 1} if algorithm == "sac" else {},
    )
    training, random = Training(settings, device=device), np.random.default_rng(0)
    for exchange in range(28 if algorithm == "sac" else 32):
        seen = [random.random((4, *sensor.shape)) for sensor in SPEC.observation_specs]
        seen[1], seen[3] = (seen[1] * 255).astype(np.uint8), seen[3].round()
        training.respond(
            make_steps(SPEC, range(4), random.random(4) < 0.1, random.random(4), seen, group_ids=1)
        )
        if exchange == 20:
            save(training.learners["Test"], RunFolder(folder))
            training.learners["Test"].load(RunFolder(folder).checkpoint("Test"), True)
    assert all(map(metric_of, training.metric_tags()))  # of every feature at once
    return training.metric("Policy/Extrinsic Value Estimate")


@pytest.mark.parametrize("algorithm", ["ppo", "sac", "poca"])
@pytest.mark.parametrize("memory", [None, {"sequence_length": 4, "memory_size": 8}], ids=["plain", "memory"])
def test_every_tensor_is_placed_on_the_chosen_device(algorithm, memory, tmp_path):
    expected = value_estimates(algorithm, memory, "cpu", tmp_path)
    with accelerator.Accelerator():
        assert value_estimates(algorithm, memory, accelerator.DEVICE, tmp_path) == pytest.approx(
            expected, abs=1e-3
        )
    assert len(expected) >= 2
    if torch.cuda.is_available():
        assert value_estimates(algorithm, memory, "cuda", tmp_path) == pytest.approx(expected, abs=0.02)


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
