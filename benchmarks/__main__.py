"""python -m benchmarks PEER: prints the first tables of docs/benchmarks.md."""

import argparse
import statistics
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmarks import ceilings
from benchmarks.learning import measure_curve, peer_curve, sb3_steps_to_target, steps_or_budget
from benchmarks.rows import ROWS, Row
from benchmarks.running import OURS, SB3
from benchmarks.speed import Timing, measure_timing
from benchmarks.tables import print_header, print_row

StepsToTarget = Mapping[str, list[float]]  # by row: ours, the peer's, and any of SB3's


def compare_learning(peer: Path, names: Iterable[str], seed_count: int) -> StepsToTarget:
    print_header("Row", "Milestone", "Thousand steps, ours: mean (range)", "Peer", "Ratio")
    seeds, to_target = range(1, seed_count + 1), {}
    for name in names:
        sides = (
            [measure_curve(OURS, ROWS[name], seed) for seed in seeds],
            [peer_curve(peer, name, ROWS[name], seed) for seed in seeds],
        )
        for goal in sides[0][0]:
            steps = [[curve[goal] for curve in curves] for curves in sides]
            needed = [[steps_or_budget(one, ROWS[name]) for one in side] for side in steps]
            ours, theirs = map(statistics.fmean, needed)
            cells = map(_spread, needed, (side.count(None) for side in steps))
            print_row(name, goal, *cells, f"{ours / theirs:.2f}")
            if "summary" not in goal:
                teams = 2 if "self_play" in ROWS[name].settings() else 1
                to_target[name] = [teams * ours, teams * theirs]
        if ROWS[name].suits_sb3:
            to_target[name].append(sb3_steps_to_target(peer.with_name(SB3), name, ROWS[name]))
    return to_target


def _spread(steps: list[int], never_count: int) -> str:
    text = f"{statistics.fmean(steps) / 1e3:.0f} ({min(steps) / 1e3:.0f} to {max(steps) / 1e3:.0f})"
    return f"{text}; {never_count} never" if never_count else text


def compare_speed(peer: Path, names: Iterable[str], repeats: int, to_target: StepsToTarget) -> None:
    titles = "Steps/s, ours : peer : SB3", "Peer", "SB3", "Ceiling", "Share", "To the target, s", "Memory, MB"
    print_header("Row", *titles)
    for name in names:
        row = ROWS[name]
        ours, theirs, *sb3 = timings = _timings(peer, row, repeats)
        limits = {"games": ceilings.idle_rate(row), "arithmetic": ceilings.arithmetic_rate(row)}
        cause, ceiling = min(limits.items(), key=lambda limit: limit[1])
        seconds = (
            f"{one.seconds_to_start + steps / one.steps_per_second:.0f}"
            for one, steps in zip(timings, to_target.get(name, ()), strict=False)
        )
        print_row(
            name,
            " : ".join(f"{one.steps_per_second:,.0f}" for one in timings),
            f"{ours.steps_per_second / theirs.steps_per_second:.1f}x",
            f"{ours.steps_per_second / sb3[0].steps_per_second:.1f}x" if sb3 else "",
            f"{ceiling:,.0f} ({cause})",
            f"{ours.steps_per_second / ceiling:.0%}",
            " : ".join(seconds),
            " : ".join(f"{one.megabytes:.0f}" for one in timings),
        )
    print(f"\nThe machine multiplies at {ceilings.machine_rate() / 1e9:.0f} GFLOP/s.")


def _timings(peer: Path, row: Row, repeats: int) -> list[Timing]:
    trainers = [OURS, peer, *([peer.with_name(SB3)] if row.suits_sb3 else [])]
    # In turns, so that a slow spell of the machine falls on all.
    rounds = [[measure_timing(trainer, row, seed) for trainer in trainers] for seed in range(repeats)]
    return [Timing(*map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Compare with other trainers.")
    parser.add_argument("peer", type=Path, help="mlagents-learn, in an environment that also has SB3")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--repeats", type=int, default=1, help="timed rounds for each row; 0 skips timing")
    parser.add_argument("--seeds", type=int, default=3, help="learning runs for each row; 0 skips them")
    arguments = parser.parse_args()
    peer, names = arguments.peer.absolute(), arguments.rows
    if not peer.is_file():
        parser.error(f"there is no executable at {peer}")
    learned = [name for name in names if ROWS[name].rewards]
    to_target = compare_learning(peer, learned, arguments.seeds) if arguments.seeds else {}
    if arguments.repeats:
        compare_speed(peer, names, arguments.repeats, to_target)


if __name__ == "__main__":
    main()
