"""python -m benchmarks PEER: prints the tables of docs/benchmarks.md."""

import argparse
import math
import statistics
from collections.abc import Iterable
from pathlib import Path

from benchmarks.learning import measure_curve, peer_curve
from benchmarks.rows import ROWS
from benchmarks.running import OURS
from benchmarks.speed import Timing, measure_timing
from benchmarks.tables import print_header, print_row


def compare_speed(peer: Path, names: Iterable[str], repeats: int) -> None:
    print_header("Row", "Steps/s, ours : peer", "Ratio (range)", "Whole run, s", "Memory, MB")
    for name in names:
        # In turns, so that a slow spell of the machine falls on both.
        pairs = [
            [measure_timing(trainer, ROWS[name], seed) for trainer in (OURS, peer)] for seed in range(repeats)
        ]
        ours, theirs = (
            Timing(*map(statistics.median, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
        )
        ratios = [first.steps_per_second / second.steps_per_second for first, second in pairs]
        print_row(
            name,
            f"{ours.steps_per_second:,.0f} : {theirs.steps_per_second:,.0f}",
            f"{statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})",
            f"{ours.whole_seconds:.0f} : {theirs.whole_seconds:.0f}",
            f"{ours.megabytes:.0f} : {theirs.megabytes:.0f} ({ours.megabytes / theirs.megabytes:.0%})",
        )


def compare_learning(peer: Path, names: Iterable[str], seed_count: int) -> None:
    print_header("Row", "Milestone", "Thousand steps, ours: mean (range)", "Peer", "Ratio")
    for name in names:
        seeds = range(1, seed_count + 1)
        sides = (
            [measure_curve(OURS, ROWS[name], seed) for seed in seeds],
            [peer_curve(peer, name, ROWS[name], seed) for seed in seeds],
        )
        for goal in sides[0][0]:
            ours, theirs = ([(curve[goal] or math.inf) / 1000 for curve in curves] for curves in sides)
            print_row(
                name,
                goal,
                *(
                    f"{statistics.mean(side):.0f} ({min(side):.0f} to {max(side):.0f})"
                    for side in (ours, theirs)
                ),
                f"{statistics.mean(ours) / statistics.mean(theirs):.2f}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Compare with mlagents-learn.")
    parser.add_argument("peer", type=Path, help="the mlagents-learn executable")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--repeats", type=int, default=3, help="timed pairs for each row; 0 skips timing")
    parser.add_argument("--seeds", type=int, default=3, help="learning runs for each row; 0 skips them")
    arguments = parser.parse_args()
    peer = arguments.peer.absolute()
    if not peer.is_file():
        parser.error(f"there is no executable at {peer}")
    if arguments.repeats:
        compare_speed(peer, arguments.rows, arguments.repeats)
    if arguments.seeds:
        compare_learning(peer, [name for name in arguments.rows if ROWS[name].rewards], arguments.seeds)


if __name__ == "__main__":
    main()
