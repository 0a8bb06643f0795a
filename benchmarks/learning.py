"""How many steps a trainer needs to reach each reward."""

import dataclasses
import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.matches import goal_balance
from benchmarks.rows import Row
from benchmarks.running import Episode, running

_FULL_BALANCE_REWARD = 100
_DROP_WINDOW = 12_000  # steps
_PEER_CURVES = Path(__file__).with_name("peer_curves")


def first_to_reach(rewards: Sequence[float], goal: float, window: int) -> int | None:
    """The index of the episode with which the mean of the last `window` first reached `goal`."""
    if len(rewards) < window:
        return None
    reached = np.flatnonzero(np.convolve(rewards, np.ones(window) / window, "valid") >= goal)
    return int(reached[0]) + window - 1 if len(reached) else None


def steps_to_reach(episodes: list[Episode], reward: float, window: int) -> int | None:
    """By the game's count."""
    index = first_to_reach([episode.reward for episode in episodes], reward, window)
    return None if index is None else episodes[index].steps


def steps_to_survive(episodes: list[Episode], steps_per_drop: int) -> int | None:
    """The game's step count when a ball was first dropped at most once in `steps_per_drop` steps.

    This shows early progress, which rewards hide while the good episodes have yet to end.
    """
    drops = np.array([episode.steps for episode in episodes if episode.reward < _FULL_BALANCE_REWARD - 0.5])
    ends = np.arange(_DROP_WINDOW, episodes[-1].steps if episodes else 0, 500)
    counts = np.searchsorted(drops, ends) - np.searchsorted(drops, ends - _DROP_WINDOW)
    reached = ends[counts * steps_per_drop <= _DROP_WINDOW]
    return int(reached[0]) if len(reached) else None


def steps_or_budget(steps: int | None, row: Row) -> int:
    """A run that never gets there counts as its budget."""
    return steps or row.learning_steps


def measure_curve(trainer: Path, row: Row, seed: int) -> dict[str, int | None]:
    """The steps to each milestone, by the game's count unless its name says otherwise."""
    with running(trainer, row, seed) as run:

        def episodes() -> list[Episode]:
            """The first game's, which stands for all."""
            return [one._replace(steps=one.steps * row.games) for one in next(iter(run.episodes()), [])]

        balance_of = functools.cache(lambda path: goal_balance(path.read_bytes()))

        def curve() -> dict[str, int | None]:
            if row.scene == "soccer":
                models = run.models()[:-1]  # the last may be half written
                return {
                    f"goal balance {goal} against random play": next(
                        (step for step, path in models if balance_of(path) >= goal), None
                    )
                    for goal in row.rewards
                }
            log, last_reward = episodes(), row.rewards[-1]
            rewards = {
                f"reward {reward}": steps_to_reach(log, reward, row.episodes_averaged)
                for reward in row.rewards
            }
            if not row.counts_drops:
                return rewards
            reported = (step for step, reward in run.summaries() if reward >= last_reward)
            return {
                **{f"a drop in {steps} steps": steps_to_survive(log, steps) for steps in (100, 1000)},
                **rewards,
                f"reward {last_reward} in its own summary": next(reported, None),
            }

        def is_over() -> bool:
            return all(curve().values()) or any(last.steps > row.learning_steps for last in episodes()[-1:])

        run.wait_until(is_over, poll_seconds=1)
        return curve()


def peer_curve(peer: Path, row_name: str, row: Row, seed: int) -> dict[str, int | None]:
    """Cached, because the peer takes minutes for each. Delete the cache when the twin's physics change."""
    path = _PEER_CURVES / f"{row_name}.json"
    cache: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    conditions = row.conditions()
    if cache.get("conditions") != conditions:
        cache = {"conditions": conditions, "seeds": {}}
    if str(seed) not in cache["seeds"]:
        cache["seeds"][str(seed)] = measure_curve(peer, row, seed)
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(cache, indent=1) + "\n")
    return cache["seeds"][str(seed)]


def sb3_steps_to_target(python: Path, row_name: str, row: Row) -> int:
    """To the last reward, with one seed."""
    to_the_last = dataclasses.replace(row, rewards=row.rewards[-1:], counts_drops=False)
    (steps,) = peer_curve(python, f"{row_name}-sb3", to_the_last, 1).values()
    return steps_or_budget(steps, row)
