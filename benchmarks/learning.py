"""How many steps a trainer needs to reach each reward."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.rows import ROWS, Row
from benchmarks.running import Episode, running

TARGET_REWARD = 90
_CURVE_REWARDS = (5, 10, 30, 50, 70, TARGET_REWARD)
_PEER_CURVES = Path(__file__).with_name("peer_curves")


def steps_to_reach(episodes: list[Episode], reward: float, window: int) -> int | None:
    """The game's step count when the mean of the last `window` episodes first reached `reward`."""
    if len(episodes) < window:
        return None
    means = np.convolve([episode.reward for episode in episodes], np.ones(window) / window, "valid")
    reached = np.flatnonzero(means >= reward)
    return episodes[reached[0] + window - 1].steps if len(reached) else None


def measure_curve(trainer: Path, row: Row, seed: int) -> dict[str, int | None]:
    """Steps to each reward by the game's count, and to the target by the trainer's own summaries."""
    with running(trainer, row, seed) as run:

        def curve() -> dict[str, int | None]:
            episodes = next(iter(run.episodes()), [])
            by_game = {str(reward): steps_to_reach(episodes, reward, row.agents) for reward in _CURVE_REWARDS}
            by_summary = next((step for step, reward in run.summaries() if reward >= TARGET_REWARD), None)
            return {**by_game, "summary": by_summary}

        run.wait_until(lambda: all(curve().values()), poll_seconds=3)
        return curve()


def peer_curve(peer: Path, row_name: str, seed: int) -> dict[str, int | None]:
    """Cached, because the peer takes minutes for each. Delete the cache when the twin's physics change."""
    row = ROWS[row_name]
    path = _PEER_CURVES / f"{row_name}.json"
    cache: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    conditions = {"agents": row.agents, "settings": row.settings()}
    if cache.get("conditions") != conditions:
        cache = {"conditions": conditions, "seeds": {}}
    if str(seed) not in cache["seeds"]:
        cache["seeds"][str(seed)] = measure_curve(peer, row, seed)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(cache, indent=1) + "\n")
    return cache["seeds"][str(seed)]
