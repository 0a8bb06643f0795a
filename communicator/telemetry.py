"""The one way to import onnxruntime, whose official builds upload usage data unless told not to."""

import os
from typing import Any


def silent_onnxruntime() -> Any:
    # Read once, when the library loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime
