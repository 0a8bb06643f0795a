"""Opens ONNX models with onnxruntime, whose official builds upload usage data unless told not to."""

import os
from typing import Any


def open_session(model: bytes, seed: int | None = None) -> Any:
    """`seed` is for a model that samples by itself."""
    # Read once, when the library loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    if seed is not None:
        onnxruntime.set_seed(seed)
    options = onnxruntime.SessionOptions()
    # A thread pool would spin on the cores that the game and the learner need.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
