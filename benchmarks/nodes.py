"""python -m benchmarks.nodes: trains on Ray nodes that each have a network, and loses and adds one.

Everything runs in namespaces of its own, with no route out. The nodes cannot see the working folder.
"""

import argparse
import contextlib
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import trainer
from benchmarks.running import OURS, write_build
from benchmarks.tables import print_header, print_row

HEAD = "10.77.0.1"
ADDRESS = f"{HEAD}:6379"
_CONFIG = Path(__file__).parents[1] / "configs" / "balance.yaml"
_STEPS, _STEP_OF_LOSS = 150_000, 24_000
# The head's API server would ask cloud providers' metadata addresses where it is.
_RAY = """
import sys, unittest.mock, ray.scripts.scripts
with unittest.mock.patch("ray._private.node.Node.start_api_server"):
    sys.exit(ray.scripts.scripts.main())
"""
_START = [
    sys.executable,
    "-c",
    _RAY,
    "start",
    "--block",
    "--disable-usage-stats",
    "--object-store-memory=200000000",
]


def _shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


class Network:
    def __init__(self, hidden: Path, cleanup: contextlib.ExitStack) -> None:
        self._hidden, self._cleanup, self._count = hidden, cleanup, 0
        _shell(
            "mount -t tmpfs none /run; ip link set lo up; ip link add hub type bridge; "
            f"ip addr add {HEAD}/24 dev hub; ip link set hub up"
        )
        flags = ["--head", "--num-cpus=0", "--include-dashboard=false", f"--node-ip-address={HEAD}"]
        self.head = self._start([*_START, *flags])

    def add_node(self, cpus: int = 2) -> psutil.Popen:
        """Killing it kills all that it runs."""
        self._count += 1
        name, address = f"node{self._count}", f"10.77.0.{self._count + 1}"
        _shell(
            f"ip netns add {name}; ip link add {name} type veth peer name eth0 netns {name}; "
            f"ip link set {name} master hub up; ip -n {name} addr add {address}/24 dev eth0; "
            f"ip -n {name} link set eth0 up; ip -n {name} link set lo up"
        )
        setup = f'hostname {name}; mount -t tmpfs none "$0"; XDG_CACHE_HOME=/run/{name}-cache exec "$@"'
        own_machine = ["ip", "netns", "exec", name, "unshare", "-mupf", "--mount-proc", "--kill-child"]
        flags = [f"--address={ADDRESS}", f"--num-cpus={cpus}", f"--node-ip-address={address}"]
        return self._start([*own_machine, "sh", "-ec", setup, str(self._hidden / "work"), *_START, *flags])

    def _start(self, command: list[str]) -> psutil.Popen:
        log = self._hidden / f"ray-{self._count}.txt"
        with log.open("w") as output:
            process = psutil.Popen(command, cwd="/", stdout=output, stderr=subprocess.STDOUT)
        self._cleanup.callback(lambda: process.poll() is None and process.kill())
        wait_for(process, log, "Ray runtime started")
        return process


def wait_for(process: psutil.Popen, log: Path, pattern: str) -> None:
    while not re.search(pattern, log.read_text()):
        if process.poll() is not None:
            raise RuntimeError(f"It ended without '{pattern}':\n{log.read_text()}")
        time.sleep(0.1)


def _launch(work: Path, run_id: str, *flags: str) -> tuple[psutil.Popen, Path]:
    with (log := work / f"{run_id}.txt").open("w") as output:
        return psutil.Popen([OURS, "--run-id", run_id, *flags], cwd=work, stdout=output, stderr=output), log


@contextlib.contextmanager
def _training(work: Path, run_id: str, *flags: str) -> Iterator[tuple[psutil.Popen, Path]]:
    process, log = _launch(work, run_id, *flags)
    yield process, log
    if process.wait():
        raise RuntimeError(log.read_text())


def _report(title: str, work: Path, run_id: str, remark: str) -> None:
    model, log = work / "results" / run_id / "Balance.onnx", (work / f"{run_id}.txt").read_text()
    score = trainer.evaluate(model, "sample:balance", episodes=96, num_areas=96, seed=0, quiet=True)[
        "Balance"
    ]
    hosts = ", ".join(sorted(set(re.findall(r" is on (\w+)", log)))) or "the head"
    lags = [float(lag) for lag in re.findall(r"Updates Behind: (\d+\.\d+)", log)]
    lag = f"{min(lags)} to {max(lags)}" if lags else ""
    print_row(title, hosts, f"{score['mean_reward']:.1f}", lag, remark)


def measure(work: Path, network: Network) -> None:
    first, _ = network.add_node(), network.add_node()
    on_ray = ["--num-envs", "4", "--ray", ADDRESS, "--max-steps", str(_STEPS)]
    on_ray += [str(_CONFIG), "--env", write_build(work, "balance").name, "--env-args", "--step-ms", "10"]
    print_header("Run", "Played on", "Mean reward", "Updates behind", "")
    with _training(work, "whole", *on_ray):
        pass
    _report("Two nodes", work, "whole", "")
    with _training(work, "cut", *on_ray) as (process, log):
        wait_for(process, log, f"Step: {_STEP_OF_LOSS}")
        _shell("ip link set node1 down")  # so that nothing says goodbye
        first.kill()
        lost_at = time.monotonic()
        network.add_node()
        wait_for(process, log, "is on node3")
        remark = f"Its games played again after {time.monotonic() - lost_at:.0f} s."
    _report("One killed, one added", work, "cut", remark)
    for title, steps, flags in (("the head alone", 20_000, ()), ("Ray again", 40_000, on_ray[:4])):
        with _training(work, "cut", "--resume", "--max-steps", str(_STEPS + steps), *flags):
            pass
        _report(f"Resumed on {title}", work, "cut", "")


def sweep(work: Path) -> None:
    """Two trials, interrupted once. Their runs must come home from the nodes."""
    command = [OURS.with_name("trainer"), "sweep", "sweep.yaml", "--env", "game.x86_64", "--ray", ADDRESS]
    command += ["--max-steps", "400000"]  # so that a quick machine is still at it when interrupted
    (work / "sweep.yaml").write_text(
        _CONFIG.with_stem("sweep").read_text().replace("trials: 20", "trials: 2")
    )
    with (log := work / "sweep.txt").open("w") as output:
        process = psutil.Popen(command, cwd=work, stdout=output, stderr=output)
        wait_for(process, log, "Trial 1 begins")
        time.sleep(15)
        process.terminate()
        process.wait()
        subprocess.run([*map(str, command), "--resume"], cwd=work, stdout=output, stderr=output, check=True)
    runs = [path.read_text() for path in work.glob("results/sweep/*/*/console.log")]
    resumed = sum("resumes at" in one for one in runs)
    print(f"\n{log.read_text()}\n{len(runs)} runs came home, of which {resumed} resumed.")


def lose_the_head(work: Path, network: Network) -> None:
    flags = [str(_CONFIG), "--env", "game.x86_64", "--num-envs", "4", "--ray", ADDRESS]
    process, log = _launch(work, "headless", *flags, "--max-steps", "100000000")
    wait_for(process, log, f"Step: {_STEP_OF_LOSS}")
    for member in [*network.head.children(recursive=True), network.head]:
        member.kill()
    lost_at = time.monotonic()
    process.wait()
    print(f"\nWithout its head, the run ended after {time.monotonic() - lost_at:.0f} s:\n{log.read_text()}")
    with _training(work, "headless", "--resume", "--max-steps", str(_STEPS)):
        pass
    _report("Resumed without Ray", work, "headless", "")


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.nodes", description=__doc__).parse_args()
    if os.getpid() != 1:
        isolated = ["unshare", "-rnmpf", "--mount-proc", "--kill-child"]
        sys.exit(subprocess.call([*isolated, sys.executable, "-m", "benchmarks.nodes"]))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, contextlib.ExitStack() as cleanup:
        os.environ |= {"RAY_TMPDIR": name, "RAY_AUTH_TOKEN": secrets.token_hex()}
        (work := Path(name, "work")).mkdir()
        measure(work, network := Network(Path(name), cleanup))
        sweep(work)
        lose_the_head(work, network)


if __name__ == "__main__":
    main()
