"""`python -m unity_sample SCENE`: a twin as a game process, taking the arguments of a Unity build."""

import argparse
import contextlib
import sys
import time
from collections.abc import Callable
from pathlib import Path

from communicator.unity.client import Client, TrainerLeft
from unity_sample import SCENES
from unity_sample.twins.balance import Balance
from unity_sample.twins.body import Body
from unity_sample.twins.corridor import Corridor
from unity_sample.twins.faults import FAULTS, Faulty
from unity_sample.twins.forage import Forage
from unity_sample.twins.grid import Grid
from unity_sample.twins.maze import Maze
from unity_sample.twins.scene import Scene, play
from unity_sample.twins.soccer import PLAYERS_PER_FIELD, Soccer

TWINS: dict[str, Callable[[int, int, str | None], Scene]] = dict(
    zip(SCENES, (Balance, Body, Corridor, Forage, Grid, Maze, Soccer), strict=True)
)
_DEFAULT_AGENTS = 12


def main() -> None:
    # The log comes first, so that a mistake in the other arguments is written to it.
    engine = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    engine.add_argument("-logFile", "-logfile", dest="log_path", type=Path, help="write output to this file")
    if log_path := engine.parse_known_args()[0].log_path:
        sys.stdout = sys.stderr = log_path.open("w", encoding="utf-8", buffering=1)

    parser = argparse.ArgumentParser(prog="python -m unity_sample", parents=[engine], allow_abbrev=False)
    parser.add_argument("scene", choices=TWINS)
    parser.add_argument("--mlagents-port", type=int, default=5004, help="default: the Editor's port, 5004")
    parser.add_argument("--agents", type=int, help=f"default: {_DEFAULT_AGENTS}, or --num-areas if above 1")
    parser.add_argument("--behavior", help="another behavior name, to fit an existing config")
    parser.add_argument("--fault", choices=FAULTS, help="make a common mistake on purpose")
    parser.add_argument("--step-ms", type=float, default=0, help="sleep this long in each step, as if busy")
    arguments, _ignored_as_in_unity = parser.parse_known_args()
    if arguments.agents is not None and arguments.agents < 1:
        parser.error("--agents must be at least 1")

    try:
        client = Client(arguments.mlagents_port)
    except TrainerLeft:
        sys.exit(f"No trainer answers on port {arguments.mlagents_port}. Start trainer-learn first.")
    agent_count = arguments.agents or (client.num_areas if client.num_areas > 1 else _DEFAULT_AGENTS)
    if arguments.scene == "soccer":
        agent_count += -agent_count % PLAYERS_PER_FIELD
    scene = TWINS[arguments.scene](agent_count, client.seed % 2**32, arguments.behavior)
    if arguments.fault:
        scene = Faulty(scene, arguments.fault, client.seed % 2**32)
    started = time.perf_counter()

    def log_episode(steps: int, reward: float) -> None:
        with contextlib.suppress(OSError):  # like Unity, it plays on when the disk is full
            print(f"episode steps={steps} seconds={time.perf_counter() - started:.4f} reward={reward:.4f}")

    with contextlib.suppress(TrainerLeft, KeyboardInterrupt):
        play(scene, agent_count, client, log_episode, arguments.step_ms / 1000)


if __name__ == "__main__":
    main()
