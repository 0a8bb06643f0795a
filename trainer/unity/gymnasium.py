"""A Unity scene as a Gymnasium environment: a vector one for many agents, or a plain one for one."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate
from mlagents_envs.base_env import BaseEnv, DecisionSteps
from mlagents_envs.exception import UnityEnvironmentException

from communicator.game import Array
from trainer.text import quoted
from trainer.unity.spaces import Spaces

_USE_ANOTHER = "Use UnityParallelEnv, or the UnityEnvironment itself."


class UnityVectorEnv(VectorEnv[Any, Any, Any]):
    """Each agent of one behavior is a sub-environment. They must decide together, and be constant in number.

    An episode that ends begins again in the same step, and its last observation is in info["final_obs"].
    """

    def __init__(self, unity: BaseEnv, behavior: str | None = None, uint8_visual: bool = False) -> None:
        """Any other behavior's agents get zeros for actions."""
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self._unity = unity
        unity.reset()
        while not unity.behavior_specs:
            unity.step()
        names = list(unity.behavior_specs)
        matching = [name for name in names if behavior in (None, name, name.rpartition("?team=")[0])]
        if len(matching) != 1:
            raise UnityEnvironmentException(f"The scene has {quoted(names)}. Give one of them as 'behavior'.")
        self._behavior = matching[0]
        self._spaces = Spaces(unity.behavior_specs[self._behavior], uint8_visual)
        self._seat_agents()
        self.num_envs = len(self._seats)
        self.single_observation_space, self.single_action_space = (
            self._spaces.observation,
            self._spaces.action,
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._are_all_fresh = False  # every episode has just begun

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """A running Unity game cannot be seeded again: give the seed to UnityEnvironment."""
        super().reset(seed=seed)
        if not self._are_all_fresh or getattr(self._unity, "has_unsent_messages", False):
            self._unity.reset()
            self._seat_agents()
            self._require_everyone(self._decisions)
        self._are_all_fresh = False
        return self._seen()

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        chosen = self._spaces.for_unity(actions, self.num_envs)
        chosen = type(chosen)(chosen.continuous[self._seat_of_row], chosen.discrete[self._seat_of_row])
        self._unity.set_actions(self._behavior, chosen)
        rewards, finals = np.zeros(self.num_envs), np.full(self.num_envs, None, object)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        while True:  # an ending may come between two decisions
            self._unity.step()
            decisions, endings = self._unity.get_steps(self._behavior)
            for row, agent in enumerate(endings.agent_id.tolist()):
                if (seat := self._seats.pop(agent, None)) is not None:
                    rewards[seat] = endings.reward[row] + endings.group_reward[row]
                    (truncated if endings.interrupted[row] else terminated)[seat] = True
                    finals[seat] = self._spaces.observed([values[row] for values in endings.obs])
                    self._freed_seats[agent] = seat
            if len(decisions):
                break
        self._reseat(decisions)
        has_ended = terminated | truncated
        rewards[~has_ended] = (decisions.reward + decisions.group_reward)[self._row_of_seat][~has_ended]
        self._are_all_fresh = bool(has_ended.all())
        observations, info = self._seen()
        if has_ended.any():
            info |= {"final_obs": finals, "_final_obs": has_ended, "final_info": {}, "_final_info": has_ended}
        return observations, rewards, terminated, truncated, info

    def close_extras(self, **_: Any) -> None:
        self._unity.close()

    def _seat_agents(self) -> None:
        while not len(decisions := self._unity.get_steps(self._behavior)[0]):
            self._unity.step()
        self._seats = {agent: seat for seat, agent in enumerate(decisions.agent_id.tolist())}
        self._freed_seats: dict[int, int] = {}
        self._decisions = decisions
        self._seat_of_row = self._row_of_seat = np.arange(len(decisions))

    def _reseat(self, decisions: DecisionSteps) -> None:
        """An agent that was respawned has a new id, and takes a seat that another has left."""
        self._require_everyone(decisions)
        agents, freed = decisions.agent_id.tolist(), self._freed_seats
        self._seats |= {agent: freed.pop(agent) for agent in agents if agent in freed}
        for agent in agents:
            if agent not in self._seats and freed:
                self._seats[agent] = freed.popitem()[1]
        if self._seats.keys() != set(agents):
            raise UnityEnvironmentException(f"The agents do not all decide in the same step. {_USE_ANOTHER}")
        self._decisions, self._seat_of_row = decisions, np.array([self._seats[agent] for agent in agents])
        self._row_of_seat = np.argsort(self._seat_of_row)

    def _require_everyone(self, decisions: DecisionSteps) -> None:
        if len(decisions) != self.num_envs:
            raise UnityEnvironmentException(
                f"{len(decisions)} agents decide, where at first {self.num_envs} did. {_USE_ANOTHER}"
            )

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        decisions, rows, info = self._decisions, self._row_of_seat, {}
        if decisions.action_mask:
            masks = [self._spaces.allowed(decisions.action_mask, row) for row in rows.tolist()]
            is_plain = isinstance(self.single_action_space, gymnasium.spaces.Discrete)
            info["action_mask"] = np.array(masks) if is_plain else np.fromiter(masks, object)
            info["_action_mask"] = np.ones(len(rows), np.bool_)
        return self._spaces.observed([values[rows] for values in decisions.obs]), info


class UnityEnv(gymnasium.Env[Any, Any]):
    """For a behavior with one agent."""

    def __init__(self, unity: BaseEnv, behavior: str | None = None, uint8_visual: bool = False) -> None:
        self._vector = vector = UnityVectorEnv(unity, behavior, uint8_visual)
        if vector.num_envs != 1:
            raise UnityEnvironmentException(f"The behavior has {vector.num_envs} agents. Use UnityVectorEnv.")
        self.observation_space, self.action_space = (
            vector.single_observation_space,
            vector.single_action_space,
        )
        self.spec = EnvSpec("Unity", self._remake, nondeterministic=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._only(*self._vector.reset())

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self._vector.step(action)
        observation, info = (
            (infos["final_obs"][0], {}) if "final_obs" in infos else self._only(observations, infos)
        )
        return observation, rewards.item(), terminated.item(), truncated.item(), info

    def close(self) -> None:
        self._vector.close()

    def _only(self, observations: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        info = {"action_mask": infos["action_mask"][0]} if "action_mask" in infos else {}
        return next(iterate(self._vector.observation_space, observations)), info

    @staticmethod
    def _remake(**_: Any) -> Any:
        raise UnityEnvironmentException("A Unity game cannot be made from its spec. Make a UnityEnvironment.")
