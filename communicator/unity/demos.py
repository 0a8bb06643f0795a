"""Reads the .demo files of Unity's Demonstration Recorder."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import proto
from google.protobuf.message import DecodeError

from communicator.errors import GameError
from communicator.game import DECISION, Actions, Array, Steps
from communicator.limits import LimitExceeded
from communicator.unity import schema
from communicator.unity.records import RecordDecoder

HEADER_BYTES = 33
NEWEST_VERSION = 1


class Demo(NamedTuple):
    """One agent's records in the order of time."""

    steps: Steps
    chosen: Actions  # a row for each record: what was chosen for its observation
    is_known: Array  # bool [records]: whether the file tells that


def find_demos(path: Path) -> list[Path]:
    """The file, or those in the folder."""
    if not path.exists():
        raise GameError(
            f"There is no demonstration at {path.absolute()}. Correct demo_path, which is relative to the "
            "folder that you run the command in."
        )
    files = [path]
    if path.is_dir():
        # macOS leaves a ._ file beside each one on other file systems.
        files = sorted(p for p in path.iterdir() if p.suffix.lower() == ".demo" and p.name[:2] != "._")
    if not files:
        raise GameError(f"There are no .demo files in {path}. Record some, or correct demo_path.")
    return files


def read_demo(path: Path, float_image_order: str = "chw") -> Demo:
    """A file does not say in which order its package wrote images that it declared channels first."""
    try:
        file = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise GameError(f"Cannot read {path}: {error.strerror}. Check demo_path.") from error
    try:
        header = _next(schema.DemoHeader, file)
        file.seek(HEADER_BYTES)
        parameters = _next(schema.BrainParameters, file)
    except (DecodeError, ValueError) as error:
        raise GameError(
            f"{path} is not a demonstration. Give demo_path a .demo file from Unity's Demonstration "
            "Recorder; if it is kept in Git LFS, run 'git lfs pull'."
        ) from error
    if header.version > NEWEST_VERSION:
        raise GameError(f"{path} was recorded by a newer ML-Agents package. Upgrade this trainer.")
    # A recording that was never closed has no count, and may end in the middle of a record.
    pairs: list[Any] = []
    try:
        while len(pairs) < header.record_count or not header.record_count:
            pairs.append(_next(schema.DemoPair, file))
    except (DecodeError, ValueError) as error:
        if header.record_count and pairs:
            raise _damaged(path) from error
    if not (pairs and pairs[0].record.observations):
        raise GameError(
            f"{path} is empty, or too old to read: it has no records in the format that ML-Agents uses "
            "now. Record it again with your current package."
        )

    for pair in pairs:
        del pair.record.forbidden[:]  # their width may include actuators that the stored spec leaves out
    payload = schema.Records(rows=[pair.record for pair in pairs]).SerializeToString()
    try:
        steps = RecordDecoder.for_demo(parameters, payload, float_image_order).decode(payload)
        return _paired(steps, *_recorded_actions(pairs, parameters))
    except LimitExceeded as error:
        raise GameError(
            f"{path} is damaged, or too large: it has {error.finding}. Record shorter files."
        ) from error
    except (DecodeError, ValueError, IndexError, OverflowError, GameError) as error:
        raise _damaged(path) from error


def _next(message_class: Any, file: io.BytesIO) -> Any:
    if (message := proto.parse_length_prefixed(message_class, file)) is None:
        raise ValueError("the file has ended")
    return message


def _damaged(path: Path) -> GameError:
    return GameError(f"{path} is damaged or cut short. Copy it again, record it again, or move it away.")


def _recorded_actions(pairs: list[Any], parameters: Any) -> tuple[Actions, Array]:
    """What each record holds, and whether it holds any."""
    rows = []
    for action in (pair.action for pair in pairs):
        old = action.of_one_kind[:]
        is_current = action.continuous or action.discrete
        old_row: Any = (old, []) if parameters.is_continuous else ([], old)
        rows.append((action.continuous[:], action.discrete[:]) if is_current else old_row)
    is_present = np.array([any(row) for row in rows])
    blank = [[0] * len(part) for part in rows[is_present.argmax()]]
    continuous, discrete = zip(*(row if any(row) else blank for row in rows), strict=True)
    return Actions(np.array(continuous, np.float32), np.array(discrete, np.int64)), is_present


def _paired(steps: Steps, recorded: Actions, is_present: Array) -> Demo:
    """A record is written before its decision is made, so the action for it is in the next record."""
    is_decision = steps.kinds == DECISION
    is_known = is_decision & np.append(is_present[1:], False)
    # In current packages an ending repeats the action of the record before it: the last choice is lost.
    before_ending = np.flatnonzero(is_decision[:-1] & ~is_decision[1:])
    if all(np.array_equal(part[before_ending], part[before_ending + 1]) for part in recorded):
        is_known[before_ending] = False
    return Demo(steps, Actions(*(np.roll(part, -1, 0) for part in recorded)), is_known)
