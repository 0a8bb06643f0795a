"""PettingZoo's parallel environments. Agents whose names differ only in a number share a behavior."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from communicator.bridges.cast import Cast
from communicator.bridges.frames import Frames
from communicator.bridges.interface import MASK_KEY, Interface
from communicator.bridges.world import World
from communicator.errors import GameError
from communicator.game import Actions, Steps


class ZooWorld(World):
    def __init__(self, instances: Sequence[Any], seed: int, frames: Frames) -> None:
        super().__init__(instances, seed, frames)
        self._casts: dict[str, tuple[Cast, tuple[Any, Any]]] = {}  # by behavior, with their spaces
        self._asking: list[Cast] = []  # in the order of the latest exchange
        self._playing: dict[int, _Agent] = {}  # by id
        self._rosters: list[dict[Any, _Agent]] = [{} for _ in instances]  # by name
        self._next_id = 0
        self._known_casts: dict[Any, Cast] = {}
        # In this order, so that behaviors get the same names whoever happens to play first.
        for name in getattr(instances[0], "possible_agents", ()):
            self._known_casts[name] = self._cast_of(instances[0], name)

    def _begin(self) -> list[Steps]:
        for index, roster in enumerate(self._rosters):
            for agent in list(roster.values()):
                agent.cast.translator.forget(agent.id)
                self._remove(agent)
            self._begin_round(index)
        return self._taken()

    def _step(self, actions: Sequence[Actions]) -> list[Steps]:
        moves: list[dict[Any, Any]] = [{} for _ in self._instances]
        for cast, answer in zip(self._asking, actions, strict=True):
            for agent_id, move in zip(cast.deciding, cast.translator.for_game(answer), strict=True):
                agent = self._playing[agent_id]
                moves[agent.instance][agent.name] = move
        for index, env in enumerate(self._instances):
            observations, rewards, terminations, truncations, infos = env.step(moves[index])
            living = set(env.agents)
            for name, agent in list(self._rosters[index].items()):
                agent.observation = observations.get(name, agent.observation)
                reward, info = float(rewards.get(name, 0)), infos.get(name) or {}
                if terminations.get(name) or truncations.get(name) or name not in living:
                    terminated = terminations.get(name) or not truncations.get(name)
                    agent.cast.end(agent.id, agent.observation, reward, terminated)
                    self._note_success(info)
                    self._remove(agent)
                    living.discard(name)
                else:
                    agent.cast.decide(agent.id, agent.observation, reward, info.get(MASK_KEY))
            born = [name for name in env.agents if name in living and name not in moves[index]]
            self._admit(index, [name for name in born if name in observations], observations, infos)
            if not self._rosters[index]:
                self._begin_round(index)
        return self._taken()

    def _begin_round(self, index: int) -> None:
        observations, infos = self._reset(index)
        if not self._instances[index].agents:
            raise GameError("The game has no agents after reset(). Have it fill 'agents' there.")
        self._admit(index, self._instances[index].agents, observations, infos)

    def _admit(
        self, index: int, names: Sequence[Any], observations: Mapping[Any, Any], infos: Mapping[Any, Any]
    ) -> None:
        for name in names:
            cast = self._known_casts.get(name) or self._cast_of(self._instances[index], name)
            agent = _Agent(self._next_id, index, name, cast, observations[name])
            self._next_id += 1
            self._playing[agent.id] = self._rosters[index][name] = agent
            cast.decide(agent.id, agent.observation, 0.0, (infos.get(name) or {}).get(MASK_KEY))

    def _remove(self, agent: "_Agent") -> None:
        del self._playing[agent.id], self._rosters[agent.instance][agent.name]

    def _cast_of(self, env: Any, name: Any) -> Cast:
        """An agent whose spaces differ from its namesakes' gets a behavior under its whole name."""
        spaces = env.observation_space(name), env.action_space(name)
        behavior = re.sub(r"[_-]?\d+$", "", str(name)) or "agent"
        if behavior in self._casts and self._casts[behavior][1] != spaces:
            behavior = str(name)
        if behavior not in self._casts:
            self._casts[behavior] = Cast(behavior, Interface.of_spaces(*spaces, self._frames)), spaces
        return self._casts[behavior][0]

    def _taken(self) -> list[Steps]:
        taken = [(cast, steps) for cast, _ in self._casts.values() if (steps := cast.take())]
        self._asking = [cast for cast, _ in taken]
        return [steps for _, steps in taken]


class _Agent:
    def __init__(self, agent_id: int, instance: int, name: Any, cast: Cast, observation: Any) -> None:
        self.id, self.instance, self.name, self.cast = agent_id, instance, name, cast
        self.observation = observation  # its latest, for an ending that brings none
