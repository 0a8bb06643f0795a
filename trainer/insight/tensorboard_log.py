"""TensorBoard's event file for one behavior."""

import contextlib
import io
import math
import os
import struct
import textwrap
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2
from tensorboard.summary.writer.record_writer import RecordWriter

from trainer.insight.summaries import Summary
from trainer.metrics import explanation, metric_of
from trainer.storage.files import append_whole, flush_to_disk

_FILES = "events.out.tfevents.*"
_HISTOGRAM_BINS = 30
_RECORD_HEADER, _CHECKSUM_BYTES = struct.Struct("<QI"), 4


class TensorBoardLog:
    def __init__(self, folder: Path, start_step: int, settings_yaml: str) -> None:
        # TensorBoard reads files in the order of their names.
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        self._start_step = start_step
        self._uncut_files = list(folder.glob(_FILES))
        self._described: set[str] = set()
        self._pending = io.BytesIO()
        self._records = RecordWriter(self._pending)
        self._add(0, file_version="brain.Event:2")
        # Makes a TensorBoard that is running discard what it has read of the steps after this checkpoint.
        self._add(start_step + 1 if start_step else 0, session_log={"status": "START"})
        self.add_settings(settings_yaml)

    def add_settings(self, settings_yaml: str) -> None:
        text = {
            "tag": "Hyperparameters/text_summary",
            "metadata": {"plugin_data": {"plugin_name": "text"}},
            "tensor": {"dtype": "DT_STRING", "string_val": [textwrap.indent(settings_yaml, "    ").encode()]},
        }
        self._add(self._start_step, summary={"value": [text]})

    def add(self, summary: Summary) -> None:
        values: list[dict[str, Any]] = [
            {"tag": tag, "simple_value": x, **self._description(tag)} for tag, x in summary.scalars.items()
        ]
        values += [{"tag": f"{tag}_hist", "histo": _histogram(x)} for tag, x in summary.histograms.items()]
        self._add(summary.progress.step, summary={"value": values})

    def flush(self, to_disk: bool = False) -> None:
        if self._pending.tell():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            append_whole(self._path, self._pending.getvalue())
            self._pending.seek(0)
            self._pending.truncate()
        if to_disk:
            flush_to_disk(self._path)
        while self._uncut_files:
            with contextlib.suppress(FileNotFoundError):
                _cut(self._uncut_files[-1], self._start_step)
            self._uncut_files.pop()

    def _description(self, tag: str) -> dict[str, Any]:
        """TensorBoard takes it from a tag's first point."""
        metric = None if tag in self._described else metric_of(tag)
        self._described.add(tag)
        if not metric:
            return {}
        # Without a data class, its server would drop the rest.
        kind = {"plugin_data": {"plugin_name": "scalars"}, "data_class": "DATA_CLASS_SCALAR"}
        return {"metadata": {"summary_description": "\n\n".join(explanation(metric)), **kind}}

    def _add(self, step: int, **content: Any) -> None:
        self._records.write(event_pb2.Event(wall_time=time.time(), step=step, **content).SerializeToString())


def read_scalars(folder: Path) -> dict[str, dict[int, float]]:
    """By tag and step."""
    scalars: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob(_FILES)):
        for event, _ in _events(path.read_bytes()):
            for value in event.summary.value:
                if value.HasField("simple_value") and math.isfinite(value.simple_value):
                    scalars[value.tag][event.step] = value.simple_value
    return scalars


def _events(content: bytes) -> Iterator[tuple[Any, int]]:
    """Each that is whole, and where it ends."""
    length = 0
    with contextlib.suppress(struct.error, DecodeError):
        while True:
            start = length + _RECORD_HEADER.size
            end = start + _RECORD_HEADER.unpack_from(content, length)[0]
            length = end + _CHECKSUM_BYTES
            if length > len(content) or end == start:
                return
            yield event_pb2.Event.FromString(content[start:end]), length


def _cut(path: Path, last_step: int) -> None:
    """Drops the events after a step, which not every reader would, and one that is half written."""
    content = path.read_bytes()
    kept = takewhile(lambda found: found[0].step <= last_step, _events(content))
    if (length := max((end for _, end in kept), default=0)) < len(content):
        os.truncate(path, length)


def _histogram(numbers: list[float]) -> dict[str, Any]:
    values = np.array(numbers)
    # np.histogram would refuse to divide a range that is only rounding error wide.
    limits = np.unique(np.linspace(values.min(), values.max(), _HISTOGRAM_BINS + 1)[1:])
    return {
        "min": values.min(),
        "max": values.max(),
        "num": len(values),
        "sum": values.sum(),
        "sum_squares": np.square(values).sum(),
        "bucket_limit": limits.tolist(),
        "bucket": np.bincount(np.searchsorted(limits, values), minlength=len(limits)).tolist(),
    }
