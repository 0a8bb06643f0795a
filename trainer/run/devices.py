"""Where learning runs. Acting always runs on the CPU, beside the games."""

import shutil
from typing import NamedTuple

import torch

from trainer.errors import TrainerError

CPU = torch.device("cpu")
_GET_CUDA = "Install torch's CUDA build, with the command from https://pytorch.org/get-started/locally/."
# With memory the minibatches' shapes vary, so few steps are captured, and each kernel is launched on its own.
_PRODUCTS_FOR_GPU, _PRODUCTS_FOR_GPU_WITH_MEMORY = 8e6, 60e6
# Beside what a minibatch makes there are its gradients, a critic's, and an update's experience.
_COPIES_OF_A_PASS, _BYTES_BESIDE = 4, 2**29


class Workload(NamedTuple):
    """The actor's forward pass over one minibatch."""

    products: int
    values: int  # that its operations take and make
    has_memory: bool


def named_device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise TrainerError(f"Cannot learn on '{name}': {_why_no_cuda()} Or use --torch-device cpu.")
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        choices = ", ".join(f"cuda:{index}" for index in range(count))
        raise TrainerError(
            f"Cannot learn on '{name}': there is no such GPU. Use --torch-device {choices} or cpu."
        )
    if device.type == "cuda" and (trouble := _trouble_with(device)):
        raise TrainerError(f"Cannot learn on '{name}': {trouble}. Use --torch-device cpu.")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise TrainerError(
            "Cannot learn on 'mps', which needs a Mac with Apple silicon. Use --torch-device cpu."
        )
    return device


def quicker_device(workload: Workload) -> tuple[torch.device, str]:
    """And the reason for passing a GPU over. Sizes decide, and no stopwatch, so that runs repeat."""
    if workload.products < (_PRODUCTS_FOR_GPU_WITH_MEMORY if workload.has_memory else _PRODUCTS_FOR_GPU):
        return CPU, "Its networks are too small to gain from a GPU." if torch.cuda.is_available() else ""
    if torch.cuda.is_available():
        gpu, needed = torch.device("cuda"), 4 * workload.values * _COPIES_OF_A_PASS + _BYTES_BESIDE
        trouble = _trouble_with(gpu, needed)
        return (CPU, f"It cannot use the GPU: {trouble}.") if trouble else (gpu, "")
    if torch.backends.mps.is_available():
        return CPU, "--torch-device mps may be quicker."
    # NVIDIA's driver installs this program, on Windows too.
    return CPU, f"There seems to be an NVIDIA GPU, but {_why_no_cuda()}" if shutil.which("nvidia-smi") else ""


def describe_device(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else str(device)


def _trouble_with(gpu: torch.device, needed_bytes: int = 0) -> str | None:
    """torch counts a GPU as available even if it is full, or too old for this build's kernels."""
    try:
        torch.ones(1, device=gpu).item()
        free, _ = torch.cuda.mem_get_info(gpu)
    except RuntimeError as error:
        return str(error).splitlines()[0].partition(". ")[0]
    if free < needed_bytes:
        return (
            f"{free / 1e9:.1f} GB of its memory are free, and learning takes about {needed_bytes / 1e9:.1f}"
        )
    return None


def _why_no_cuda() -> str:
    if torch.version.cuda is None:
        return f"this torch ({torch.__version__}) was built without CUDA. {_GET_CUDA}"
    return (
        f"this torch, built for CUDA {torch.version.cuda}, finds no GPU that it can use. "
        "Update the NVIDIA driver, and check CUDA_VISIBLE_DEVICES."
    )
