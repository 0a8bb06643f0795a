"""Where learning runs. Acting always runs on the CPU, beside the games."""

import shutil

import torch

from trainer.errors import TrainerError

_GET_CUDA = "Install torch's CUDA build, with the command from https://pytorch.org/get-started/locally/."


def choose_device(name: str | None) -> torch.device:
    device = torch.device(name or "cpu")
    if device.type == "cuda" and not torch.cuda.is_available():
        raise TrainerError(f"Cannot learn on '{name}': {_why_no_cuda()} Or use --torch-device cpu.")
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        choices = ", ".join(f"cuda:{index}" for index in range(count))
        raise TrainerError(
            f"Cannot learn on '{name}': there is no such GPU. Use --torch-device {choices} or cpu."
        )
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise TrainerError(
            "Cannot learn on 'mps', which needs a Mac with Apple silicon. Use --torch-device cpu."
        )
    return device


def describe_device(device: torch.device, was_chosen: bool) -> str:
    if device.type == "cuda":
        return f"Learning on {device} ({torch.cuda.get_device_name(device)})."
    text = f"Learning on {device}."
    if was_chosen:
        return text
    if torch.cuda.is_available() or torch.backends.mps.is_available():
        kind = "cuda" if torch.cuda.is_available() else "mps"
        return f"{text} For cameras or large networks, try the GPU with --torch-device {kind}."
    # NVIDIA's driver installs this program, on Windows too.
    if shutil.which("nvidia-smi"):
        return f"{text} There seems to be an NVIDIA GPU, but {_why_no_cuda()}"
    return text


def _why_no_cuda() -> str:
    if torch.version.cuda is None:
        return f"this torch ({torch.__version__}) was built without CUDA. {_GET_CUDA}"
    return (
        f"this torch, built for CUDA {torch.version.cuda}, finds no GPU that it can use. "
        "Update the NVIDIA driver, and check CUDA_VISIBLE_DEVICES."
    )
