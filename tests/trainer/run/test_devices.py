import pytest
import torch

from tests.support import accelerator
from tests.support.accelerator import needs_cuda
from tests.support.command import write_build
from tests.support.every_feature import for_every_algorithm, trained, with_and_without_memory
from tests.support.outside import needs_posix
from trainer.errors import TrainerError
from trainer.metrics import metric_of
from trainer.networks.dense import Dense
from trainer.networks.onnx_graph import OnnxGraph
from trainer.run.devices import CPU, Workload, named_device, quicker_device

SMALL, LARGE = Workload(10**5, 10**4, has_memory=False), Workload(10**9, 10**7, has_memory=False)
without_gpu = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="this machine has a GPU"
)


def value_estimates(algorithm, memory, device, folder):
    training = trained(algorithm, memory, device, folder)
    assert all(map(metric_of, training.metric_tags()))  # of every feature at once
    return training.metric("Policy/Extrinsic Value Estimate")


@for_every_algorithm
@with_and_without_memory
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
        named_device(name)


@without_gpu
@needs_posix
def test_a_gpu_that_this_torch_cannot_use_is_mentioned(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert quicker_device(LARGE) == (CPU, "")
    write_build(tmp_path / "nvidia-smi", "")
    assert "NVIDIA GPU, but this torch" in quicker_device(LARGE)[1]
    assert quicker_device(SMALL) == (CPU, "")


@needs_cuda
def test_the_gpu_is_taken_where_it_is_quicker_and_has_room():
    assert quicker_device(LARGE) == (torch.device("cuda"), "")
    assert quicker_device(SMALL) == (CPU, "Its networks are too small to gain from a GPU.")
    device, reason = quicker_device(LARGE._replace(values=10**12))
    assert device == CPU and "learning takes about 16000.5" in reason


@needs_cuda
def test_a_gpu_that_cannot_compute_is_passed_over_or_explained(command, monkeypatch):
    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "per_process_memory_fraction:0.000001")
    flags = "--env", "sample:grid", "--max-steps", 300
    assert "'cuda': CUDA out of memory. Use" in command.error(*flags, "--torch-device", "cuda")
    assert "Grid learns on cpu. It cannot use the GPU: CUDA out of memory." in command.run(*flags).out


@needs_cuda
def test_a_run_takes_the_gpu_by_itself_and_resumes_on_the_cpu(command):
    assert "Grid learns on cuda (" in command.run("--env", "sample:grid", "--max-steps", 1500).out
    resumed = command.run("--resume", "--max-steps", 2500, "--torch-device", "cpu")
    assert "Learning on cpu." in resumed.out


def test_a_workload_counts_products_and_values_by_hand():
    class Layer(Dense):
        def forward(self, inputs):
            return {"sums": super().forward(inputs["rows"])}

    graph = OnnxGraph(Layer(3, 5), {"rows": torch.zeros(1, 3)})
    assert (graph.multiplications, graph.value_count) == (3 * 5, 3 + 5)
