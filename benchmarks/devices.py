"""python -m benchmarks.devices: steps a second with learning on a GPU, beside the same on the CPU."""

import argparse
import dataclasses
import statistics

from benchmarks.rows import ROWS
from benchmarks.running import OURS
from benchmarks.speed import measure_timing
from benchmarks.tables import print_header, print_row


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.devices", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--repeats", type=int, default=1, help="timed pairs for each row")
    arguments = parser.parse_args()
    print_header("Row", f"Steps/s, {arguments.device} : cpu", "Ratio")
    for name in arguments.rows:
        sides = [
            dataclasses.replace(ROWS[name], flags=("--torch-device", device))
            for device in (arguments.device, "cpu")
        ]
        pairs = [
            [measure_timing(OURS, row, seed).steps_per_second for row in sides]
            for seed in range(arguments.repeats)
        ]
        on_gpu, on_cpu = map(statistics.median, zip(*pairs, strict=True))
        print_row(name, f"{on_gpu:,.0f} : {on_cpu:,.0f}", f"{on_gpu / on_cpu:.1f}x")


if __name__ == "__main__":
    main()
