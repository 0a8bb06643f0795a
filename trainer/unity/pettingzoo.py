"""A Unity scene as a PettingZoo parallel environment."""

from collections import defaultdict
from typing import Any, NamedTuple

from mlagents_envs.base_env import ActionTuple, BaseEnv
from pettingzoo import ParallelEnv

from trainer.unity.spaces import Spaces

ByAgent = dict[str, Any]


class _Seat(NamedTuple):
    behavior: str
    row: int  # among those that decide


class UnityParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Its agents are named BEHAVIOR?team=T&agent=ID.

    PettingZoo lets no agent return, so one whose episode has ended stands still until all have, and the
    caller resets. One that does not decide in a step has info["decides"] false, and its action is ignored.
    """

    def __init__(self, unity: BaseEnv, uint8_visual: bool = False) -> None:
        self.metadata, self.render_mode = {"name": "unity", "render_modes": []}, None
        self.possible_agents: list[str] = []
        self._unity, self._uint8_visual = unity, uint8_visual
        self._spaces: dict[str, Spaces] = {}  # by agent, since each samples from its own
        self.reset()

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent].observation

    def action_space(self, agent: str) -> Any:
        return self._spaces[agent].action

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        """A running Unity game cannot be seeded again: give the seed to UnityEnvironment."""
        self._seen: ByAgent = {}  # the latest observation of each agent that plays
        self._ended: set[str] = set()
        self._unity.reset()
        while not (results := self._read())[0]:
            self._unity.step()
        return results[0], results[-1]

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        moves: dict[str, ActionTuple] = {
            behavior: spec.action_spec.empty_action(len(self._unity.get_steps(behavior)[0]))
            for behavior, spec in self._unity.behavior_specs.items()
        }
        for agent in self._seats.keys() & actions.keys():
            (behavior, row), own = self._seats[agent], self._spaces[agent].for_unity(actions[agent], 1)
            moves[behavior].continuous[row], moves[behavior].discrete[row] = own.continuous, own.discrete
        for behavior, move in moves.items():
            self._unity.set_actions(behavior, move)
        while True:
            self._unity.step()
            playing, results = set(self._seen), self._read()
            if self._seats or playing != set(self._seen) or not playing:
                return results

    def close(self) -> None:
        self._unity.close()

    def _read(self) -> tuple[ByAgent, ...]:
        self._seats: dict[str, _Seat] = {}
        rewards: ByAgent = dict.fromkeys(self._seen, 0.0)
        infos: ByAgent = defaultdict(dict)
        last_seen, interrupted = {}, {}
        for behavior, spec in self._unity.behavior_specs.items():
            decisions, endings = self._unity.get_steps(behavior)
            for steps in (endings, decisions):
                for row, agent_id in enumerate(steps.agent_id.tolist()):
                    agent = f"{behavior}&agent={agent_id}"
                    if agent in self._ended or (steps is endings and agent not in self._seen):
                        continue
                    if agent not in self._spaces:
                        self._spaces[agent] = Spaces(spec, self._uint8_visual)
                        self.possible_agents.append(agent)
                    self._seen[agent] = self._spaces[agent].observed([values[row] for values in steps.obs])
                    rewards[agent] = float(steps.reward[row] + steps.group_reward[row])
                    if steps is endings:
                        self._ended.add(agent)
                        last_seen[agent], interrupted[agent] = (
                            self._seen.pop(agent),
                            bool(steps.interrupted[row]),
                        )
                        continue
                    self._seats[agent] = _Seat(behavior, row)
                    if steps.action_mask:
                        infos[agent]["action_mask"] = self._spaces[agent].allowed(steps.action_mask, row)
        self.agents = list(self._seen)
        return (
            self._seen | last_seen,
            rewards,
            {agent: agent in interrupted and not interrupted[agent] for agent in rewards},
            {agent: interrupted.get(agent, False) for agent in rewards},
            {agent: infos[agent] | {"decides": agent in self._seats} for agent in rewards},
        )
