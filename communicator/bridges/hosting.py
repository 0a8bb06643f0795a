"""Runs a Python game in a process of its own, so that its crash or hang costs only open episodes."""

import contextlib
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Protocol

from communicator import user_code
from communicator.bridges.driver import Advance, Driver, WorldGone
from communicator.bridges.piping import Packer, Unpacker, pack_actions
from communicator.bridges.world import Exchange
from communicator.errors import GameError
from communicator.game import Actions, Orders, Responder
from communicator.launched import LaunchedGame
from communicator.processes import Child, take_pipes
from communicator.restarts import RestartLimits

# Its instances step one after another, and idle threads would spin on the learner's cores.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}


class Recipe(Protocol):
    """Travels to the process, and makes the game there."""

    def opened(self) -> contextlib.AbstractContextManager[Advance]: ...


class HostedGame(LaunchedGame):
    advice_on_silence = "Check that its reset() and step() return."

    def __init__(
        self, recipe: Recipe, log_path: Path, timeout_seconds: float, restart_limits: RestartLimits
    ) -> None:
        super().__init__(log_path, timeout_seconds, restart_limits)
        self._packed = user_code.pack(recipe)

    def launch(self, responder: Responder) -> tuple[Driver, Child]:
        # Not multiprocessing, whose spawn would run the user's main script again.
        command = [sys.executable, "-P", "-m", __name__]
        with self._log_path.open("wb") as log:
            process = Child(command, _DEFAULTS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        remote = _RemoteWorld(process, self._packed)
        return Driver(remote.advance, responder, remote.close), process


class _RemoteWorld:
    def __init__(self, process: Child, packed_recipe: bytes) -> None:
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        self._packed_recipe = packed_recipe
        self._unpacker = Unpacker()

    def advance(self, actions: Sequence[Actions] | None, orders: Orders | None) -> Exchange:
        try:
            if actions is None:
                _send(self._packed_recipe, self._input)
            _send((pack_actions(actions or ()), orders), self._input)
            reply = pickle.load(self._output)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise WorldGone from error
        if isinstance(reply, str):
            raise GameError(reply)
        return Exchange(self._unpacker.unpack_steps(reply[0]), *reply[1:])

    def close(self) -> None:
        for pipe in (self._input, self._output):
            with contextlib.suppress(OSError):
                pipe.close()


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def _serve(source: IO[bytes], output: IO[bytes]) -> None:
    packed_recipe, (_, orders) = pickle.load(source), pickle.load(source)
    recipe: Recipe = user_code.unpack(packed_recipe)
    packer, actions = Packer(), None
    with recipe.opened() as advance:
        while True:
            steps, *rest = advance(actions, orders)
            try:
                _send((packer.pack_steps(steps), *rest), output)
                packed_actions, orders = pickle.load(source)
            except (EOFError, OSError):  # the trainer is done
                return
            actions = packer.unpack_actions(packed_actions)


def main() -> None:
    source, output = take_pipes()
    try:
        _serve(source, output)
    except GameError as error:
        _send(str(error), output)
        source.read()  # or else the trainer might see the exit first
    except Exception as error:
        sys.exit(user_code.describe_error(error))


if __name__ == "__main__":
    main()
