"""The recordings of Unity's C# package in tests/captures."""

import json
import struct
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "captures"
NAMES = sorted(path.stem for path in FOLDER.glob("*.bin"))


def frames(name):
    """The game's requests, and the recorded trainer's replies."""
    data, offset, sides = (FOLDER / f"{name}.bin").read_bytes(), 0, ([], [])
    while offset < len(data):
        direction, length = struct.unpack_from("<BI", data, offset)
        sides[direction].append(data[offset + 5 : offset + 5 + length])
        offset += 5 + length
    return sides


def truth(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def counted_episodes(name):
    """By behavior: the (reward, length, ended_by) of each episode that the trainer must count, in order."""
    expected = {}
    for episode in truth(name)["episodes"]:
        if episode["reported"] and episode["decisions"]:
            ended_by = "interrupted" if episode["end"] == "interrupted" else "done"
            row = (episode["return"] + episode["carried_in"], episode["decisions"], ended_by)
            expected.setdefault(episode["behavior"].partition("?")[0], []).append(row)
    return expected
