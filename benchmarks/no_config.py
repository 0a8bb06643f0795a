"""python -m benchmarks.no_config PEER: the steps that each trainer needs when it is given no config."""

import argparse
import statistics
from pathlib import Path

from benchmarks.learning import measure_curve, peer_curve, steps_or_budget
from benchmarks.rows import NO_CONFIG_ROWS, Row
from benchmarks.running import OURS
from benchmarks.tables import print_header, print_row

_HELD_OUT = ("forage", "soccer")  # no automatic setting was tuned on these


def steps_needed(curve: dict[str, int | None], row: Row, teams_counted_as_one: int = 1) -> int:
    (steps,) = curve.values()
    return min(teams_counted_as_one * steps_or_budget(steps, row), row.learning_steps)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.no_config")
    parser.add_argument("peer", type=Path, help="the mlagents-learn executable")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    seeds = range(1, arguments.seeds + 1)
    totals: dict[str, tuple[list[int], list[int]]] = {"tuned on": ([], []), "held out": ([], [])}
    print_header("Scene", "Target", "Thousand steps, ours", "Peer", "Ratio of medians")
    for name, row in NO_CONFIG_ROWS.items():
        # In soccer ours chooses self-play, and then counts the steps of only one of the two teams.
        teams = 2 if row.scene == "soccer" else 1
        ours = [steps_needed(measure_curve(OURS, row, seed), row, teams) for seed in seeds]
        theirs = [steps_needed(peer_curve(arguments.peer.absolute(), name, row, seed), row) for seed in seeds]
        shown = (
            ", ".join("never" if steps == row.learning_steps else f"{steps / 1000:.0f}" for steps in side)
            for side in (ours, theirs)
        )
        print_row(row.scene, row.rewards[0], *shown, _ratio(ours, theirs))
        for total, side in zip(
            totals["held out" if row.scene in _HELD_OUT else "tuned on"], (ours, theirs), strict=True
        ):
            total += side
    totals["all"] = tuple(first + second for first, second in zip(*totals.values(), strict=True))
    for title, sides in totals.items():
        print_row(f"**{title}**", "", *(f"{statistics.median(s) / 1000:.0f}" for s in sides), _ratio(*sides))


def _ratio(ours: list[int], theirs: list[int]) -> str:
    return f"{statistics.median(ours) / statistics.median(theirs):.2f}"


if __name__ == "__main__":
    main()
