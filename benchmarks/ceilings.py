"""The two rates that no trainer of this design could pass: the games' own, and the updates' arithmetic."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.rows import Row
from benchmarks.running import prepare, read_episodes
from benchmarks.speed import steps_per_second
from communicator.game import Actions, Steps
from communicator.unity import schema
from communicator.unity.conversation import Conversation, Setup, parse_request
from communicator.unity.ports import listen_on_all
from communicator.unity.transport import UnaryServer
from trainer.collect.brain import Brain, Standing
from trainer.collect.courier import Courier
from trainer.collect.curriculum import Curriculum, CurriculumState
from trainer.collect.director import Director
from trainer.collect.policy import Policy
from trainer.collect.pool import Pool
from trainer.collect.self_play import League
from trainer.config.resolving import resolve
from trainer.cores import CORES_VARIABLE, usable_cores
from trainer.experience.rollout import Trajectories
from trainer.games.choosing import create_games
from trainer.networks.dense import Dense
from trainer.run.learner import Learner

_SECONDS_IDLE = 4
_STEPS_COUNTED = 1000


class _Idler:
    """Every twin's agents all decide together, so after the first step one reply serves for all."""

    def __init__(self) -> None:
        responder = mock.Mock(take_orders=lambda: None, respond=self._respond)
        self._conversation, self._has_stepped, self._reply = Conversation(Setup(), responder), False, b""

    def answer(self, request: bytes, _: object) -> bytes:
        if not self._has_stepped:
            self._reply = self._conversation.reply_to(parse_request(request))
        return self._reply

    def _respond(self, exchange: Sequence[Steps]) -> list[Actions]:
        self._has_stepped = True
        return list(map(Actions.idle, exchange))


def idle_rate(row: Row) -> float:
    """Steps a second against our transport, with nothing read and nothing computed."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as cleanup:
        game, logs = prepare(Path(name), row), [Path(name, f"{index}.log") for index in range(row.games)]
        for log in logs:
            listeners = listen_on_all(["127.0.0.1"], 0)
            cleanup.callback(UnaryServer(listeners, schema.METHOD_PATH, _Idler().answer, id, id).close)  # type: ignore[arg-type]
            flags = "--mlagents-port", listeners[0].getsockname()[1], "-logFile", log, "--agents", row.agents
            cleanup.callback(cleanup.enter_context(subprocess.Popen([game, *map(str, flags)])).kill)
            log.touch()
        while not all(map(read_episodes, logs)):
            time.sleep(0.1)
        time.sleep(_SECONDS_IDLE)
        return steps_per_second(list(map(read_episodes, logs)))


def machine_rate() -> float:
    """Operations a second in one large product on all cores, by the quicker of torch's two libraries."""
    layer, rows, best = Dense(1024, 1024), torch.randn(4096, 1024), 0.0
    for product in [lambda: layer(rows), lambda: rows @ layer.weight] * 12:
        with torch.no_grad():
            started = time.perf_counter()
            product()
            best = max(best, 2 * rows.numel() * 1024 / (time.perf_counter() - started))
    return best


class Tally:
    """Trains in this process, and counts the operations in the updates' products and convolutions."""

    def __init__(self, row: Row) -> None:
        self.operations = self.steps = 0
        self._row, self._learners = row, dict[str, Learner]()
        self._curriculum, self._league = Curriculum({}, CurriculumState(), 0, _ignore), League(_ignore)

    def play(self) -> None:
        with tempfile.TemporaryDirectory() as name, contextlib.chdir(name), contextlib.ExitStack() as cleanup:
            game = {
                "env_path": str(prepare(Path(name), self._row)),
                "env_args": [f"--agents={self._row.agents}"],
            }
            self._settings = resolve(self._row.config() | {"env_settings": game}, ())
            collector = Director(self, self._curriculum, self._league, None, _ignore).collector
            pool = Pool(create_games(self._settings, 0, Path(name), True), collector, 1)
            with pool.started(cleanup):
                while pool.are_running() and self.steps < _STEPS_COUNTED:
                    time.sleep(0.1)
            while not collector.close():
                time.sleep(0.1)

    def check(self, first_steps: Steps) -> None:
        pass

    def create(self, first_steps: Steps) -> Brain:
        name, random = first_steps.behavior, np.random.default_rng(0)
        settings = self._settings.of_behavior(name)
        learner = self._learners[name] = Learner(name, first_steps.spec, settings, 0, _ignore)
        learner.read_demonstrations("hwc")
        policy = Policy(first_steps.spec, learner.acting_graph(), random, deterministic=False)
        return Brain(
            name=name,
            settings=settings,
            policy=policy,
            courier=Courier(name, settings, policy, self),
            start=Standing(),
            last_step=None,
            curriculum=self._curriculum,
            league=self._league,
            random=random,
            emit=_ignore,
        )

    def update(self, behavior: str, trajectories: Trajectories, step: int) -> Future[bytes]:
        graph, counter = Future[bytes](), FlopCounterMode(display=False)
        counter.mod_tracker = mock.MagicMock(parents={"Global"})  # its hooks fail on GAIL's second derivative
        settings = self._settings.of_behavior(behavior)
        # oneDNN's LSTM is one call, which the counter does not know.
        with (
            torch.backends.mkldnn.flags(enabled=not settings.network_settings.memory, allow_tf32=None),
            counter,
        ):
            has_learned = "Policy/Entropy" in self._learners[behavior].update(
                trajectories, step, graph.set_result
            )
        if has_learned:
            self.operations += counter.get_total_flops()
            teams = 2 if settings.self_play else 1
            self.steps += teams * len(trajectories.rows_with_outcome())
        return graph

    def keep_best(self, behavior: str, score: object) -> None:
        pass


def arithmetic_rate(row: Row) -> float:
    with mock.patch.dict(os.environ, {CORES_VARIABLE: "1"}):  # the counter sees only its own thread
        (tally := Tally(row)).play()
    torch.set_num_threads(usable_cores())
    return machine_rate() * tally.steps / tally.operations


def _ignore(_: Any) -> None:
    pass
