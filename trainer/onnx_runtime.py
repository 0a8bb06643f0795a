"""Opens ONNX models."""

from typing import Any

from communicator.telemetry import silent_onnxruntime


def open_session(model: bytes, seed: int | None = None) -> Any:
    """`seed` is for a model that samples by itself."""
    onnxruntime = silent_onnxruntime()
    if seed is not None:
        onnxruntime.set_seed(seed)
    options = onnxruntime.SessionOptions()
    # A thread pool would spin on the cores that the game and the learner need.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
