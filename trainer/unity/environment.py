"""`UnityEnvironment`, with the arguments and behavior of the one in mlagents_envs 1.1.0."""

import contextlib
import os
import queue
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from mlagents_envs.base_env import ActionTuple, BaseEnv, BehaviorSpec, DecisionSteps, TerminalSteps
from mlagents_envs.exception import (
    UnityActionException,
    UnityCommunicatorStoppedException,
    UnityEnvironmentException,
    UnityTimeOutException,
    UnityWorkerInUseException,
)

from communicator.errors import GameError, PortInUse
from communicator.game import DECISION, INTERRUPTED, Actions, Array, Game, Steps
from communicator.restarts import RestartLimits
from communicator.unity import schema
from communicator.unity.conversation import Setup
from communicator.unity.editor import EDITOR_PORT, EditorGame
from communicator.unity.player import Launch, PlayerGame
from trainer.errors import TrainerError
from trainer.experience.pictures import as_floats
from trainer.games.choosing import build_command
from trainer.text import quoted
from trainer.unity.handover import Handover
from trainer.unity.side_channel.post import Post
from trainer.unity.side_channel.side_channel import SideChannel

_SECONDS_BETWEEN_CHECKS = 0.1


class UnityEnvironment(BaseEnv):  # type: ignore[misc]
    API_VERSION = schema.API_VERSION
    DEFAULT_EDITOR_PORT = EDITOR_PORT
    BASE_ENVIRONMENT_PORT = 5005

    def __init__(
        self,
        file_name: str | os.PathLike[str] | None = None,
        worker_id: int = 0,
        base_port: int | None = None,
        seed: int = 0,
        no_graphics: bool = False,
        no_graphics_monitor: bool = False,
        timeout_wait: float = 60,
        additional_args: Sequence[str] | None = None,
        side_channels: Sequence[SideChannel] | None = None,
        log_folder: str | os.PathLike[str] | None = None,
        num_areas: int = 1,
    ) -> None:
        """Launches a build or sample:NAME, or with no `file_name` waits for Play in the Editor."""
        self._handover, self._timeout = Handover(), timeout_wait
        self._specs: dict[str, BehaviorSpec] = {}
        self._steps: dict[str, Steps] = {}
        self._actions: dict[str, Actions] = {}
        self._has_begun = self._is_awaited = self._is_closed = False
        self._side_channels = side_channels or ()
        with contextlib.ExitStack() as cleanup, _as_unity_errors(worker_id):
            setup = Setup(seed, num_areas, mailbox=Post(side_channels or ()).new_mailbox())
            self._game: Game = EditorGame(setup, None, [(base_port or EDITOR_PORT) + worker_id], False)
            if file_name is not None:
                logs = log_folder or cleanup.enter_context(
                    tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                )
                launch = Launch(
                    command=build_command(os.fspath(file_name)),
                    log_path=Path(logs, f"Player-{worker_id}.log"),
                    extra_arguments=[str(argument) for argument in additional_args or ()],
                    graphics=not (no_graphics or (no_graphics_monitor and worker_id)),
                    port=base_port + worker_id if base_port else 0,
                    timeout_seconds=timeout_wait,
                )
                self._game = PlayerGame(setup, launch, RestartLimits(0, after_quitting=False))
            self._game.start(self._handover)
            cleanup.callback(self._game.close)
            cleanup.callback(self._handover.close)
            cleanup.callback(self._game.ask_to_quit)
            self._next_exchange()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def behavior_specs(self) -> Mapping[str, BehaviorSpec]:
        return dict(self._specs)

    @property
    def has_unsent_messages(self) -> bool:
        return any(channel.message_queue for channel in self._side_channels)

    def reset(self) -> None:
        self._advance(None)

    def step(self) -> None:
        self._advance(list(self._actions.values()) if self._has_begun else None)

    def close(self) -> None:
        self._is_closed = True
        self._cleanup.close()

    def get_steps(self, behavior_name: str) -> tuple[DecisionSteps, TerminalSteps]:
        spec = self._spec(behavior_name)
        if not (steps := self._steps.get(behavior_name)):
            return DecisionSteps.empty(spec), TerminalSteps.empty(spec)
        deciding, ending = steps.kinds == DECISION, steps.kinds != DECISION
        masks = None
        if branches := spec.action_spec.discrete_branches:
            masks = np.split(~steps.allowed_actions[deciding], np.cumsum(branches)[:-1], axis=1)
        return (
            DecisionSteps(action_mask=masks, **_columns(steps, deciding)),
            TerminalSteps(interrupted=steps.kinds[ending] == INTERRUPTED, **_columns(steps, ending)),
        )

    def set_actions(self, behavior_name: str, action: ActionTuple) -> None:
        self._spec(behavior_name)
        if behavior_name in self._actions:
            self._write(behavior_name, slice(None), action)

    def set_action_for_agent(self, behavior_name: str, agent_id: int, action: ActionTuple) -> None:
        deciding = self.get_steps(behavior_name)[0].agent_id_to_index
        if agent_id not in deciding:
            raise IndexError(f"Agent {agent_id} has not asked for a decision in this step.")
        self._write(behavior_name, slice(deciding[agent_id], deciding[agent_id] + 1), action)

    def _write(self, name: str, rows: slice, action: ActionTuple) -> None:
        for kind, waiting in self._actions[name]._asdict().items():
            given, wanted = getattr(action, kind), waiting[rows]
            if np.shape(given) != wanted.shape and (np.size(given) or wanted.size):
                raise UnityActionException(
                    f"{name} needs {kind} actions of the shape {wanted.shape}, one row for each agent that "
                    f"decides, and got {np.shape(given)}."
                )
            wanted[:] = np.reshape(given, wanted.shape)

    def _spec(self, name: str) -> BehaviorSpec:
        if name not in self._specs:
            known = f"There is {quoted(self._specs)}." if self._specs else "Call reset() first."
            raise UnityActionException(f"There is no behavior '{name}'. {known}")
        return self._specs[name]

    def _advance(self, actions: list[Actions] | None) -> None:
        if self._is_closed:
            raise UnityEnvironmentException("This environment is closed. Make a new one.")
        if self._is_awaited:  # the last call was interrupted or timed out, and its answer is still to come
            self._receive()
            if actions is not None:
                return
        self._has_begun = self._is_awaited = True
        self._handover.move(actions)
        self._receive()

    def _receive(self) -> None:
        exchange, self._is_awaited = self._next_exchange(), False
        self._steps = {f"{steps.behavior}?team={steps.team}": steps for steps in exchange}
        self._actions = {name: Actions.idle(steps) for name, steps in self._steps.items()}
        self._specs |= {name: steps.spec for name, steps in self._steps.items()}

    def _next_exchange(self) -> Sequence[Steps]:
        deadline = time.monotonic() + self._timeout
        while True:
            with contextlib.suppress(queue.Empty):
                return self._handover.exchanges.get(timeout=_SECONDS_BETWEEN_CHECKS) or ()
            if time.monotonic() > deadline:
                raise UnityTimeOutException(
                    f"The game has sent nothing for {self._timeout:g} seconds. Check that it plays, with "
                    "an agent whose Behavior Type is 'Default'. If it is only slow, raise timeout_wait."
                )
            with _as_unity_errors():
                if not self._game.is_running():
                    raise UnityCommunicatorStoppedException("The game has quit.")


@contextlib.contextmanager
def _as_unity_errors(worker_id: int = 0) -> Iterator[None]:
    try:
        yield
    except PortInUse as error:
        raise UnityWorkerInUseException(worker_id) from error
    except (GameError, TrainerError) as error:
        raise UnityEnvironmentException(str(error)) from error


def _columns(steps: Steps, rows: Array) -> dict[str, object]:
    return {
        "obs": [as_floats(values[rows]) for values in steps.observations],
        "reward": steps.rewards[rows],
        "agent_id": np.array(steps.agent_ids, np.int32)[rows],
        "group_id": steps.group_ids[rows],
        "group_reward": steps.group_rewards[rows],
    }
