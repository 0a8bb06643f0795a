"""Small games, as users would write them. Tests also copy this file beside a command."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces
from mlagents_envs import base_env


class Counter(gymnasium.Env):
    """Shows its step count as a picture, always in the same array, and earns that count."""

    observation_space = spaces.Box(0, 255, (40, 48, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def __init__(self, length=6, terminates=True):
        self._length, self._terminates = length, terminates
        self._picture, self._count = np.zeros((40, 48, 3), np.uint8), 0

    def reset(self, seed=None, options=None):
        self._count, self._age = self._count + 100 - self._count % 100, 0
        self._picture[:] = self._count % 256
        return self._picture, {}

    def step(self, action):
        self._count, self._age = self._count + 1, self._age + 1
        self._picture[:] = self._count % 256
        is_over = self._age == self._length
        return self._picture, self._age, is_over and self._terminates, is_over and not self._terminates, {}


class Recall(gymnasium.Env):
    """A sign shows only at the first step. At the last, the lever must match it, and the dial its side."""

    observation_space = spaces.Dict(
        {"sign": spaces.Discrete(3, start=-1), "more": spaces.Tuple([spaces.MultiBinary(1)])}
    )
    action_space = spaces.Dict({"dial": spaces.Box(10, 30, (1,)), "lever": spaces.Discrete(3, start=-1)})

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self._sign, self._age = self.np_random.choice([-1, 1]), 0
        self._prize = (options or {}).get("prize", 1)
        return {"sign": self._sign, "more": ([0],)}, {"action_mask": [1, 0, 1]}

    def step(self, action):
        assert self.action_space.contains(action) and action["lever"] != 0
        self._age += 1
        is_over, is_right = self._age == 2, action["lever"] == self._sign
        reward = is_over * self._prize * (is_right + ((action["dial"][0] - 20) * self._sign > 0) * 1.0) / 2
        return (
            {"sign": 0, "more": ([1],)},
            reward,
            is_over,
            False,
            {"action_mask": [1, 0, 1], "is_success": is_right},
        )


class Fragile(Counter):
    """Goes wrong once, in its 300th step."""

    observation_space = spaces.Box(0, 255, (1,), np.uint8)

    def __init__(self, fault):
        super().__init__()
        self._picture, self._fault, self._total = np.zeros(1, np.uint8), fault, 0

    def step(self, action):
        self._total += 1
        if self._total == 300 and not Path("failed").exists():
            Path("failed").touch()
            {"crash": lambda: os._exit(3), "hang": lambda: time.sleep(99), "raise": lambda: 1 / 0}[
                self._fault
            ]()
        return super().step(action)


class Relay(pettingzoo.ParallelEnv):
    """runner_0 dies in step 1, runner_1 runs out of time in step 3, and judge joins in step 2."""

    possible_agents = ("runner_0", "runner_1", "judge")

    def observation_space(self, agent):
        return spaces.Dict({"observation": spaces.Box(0, 9, (1,)), "action_mask": spaces.MultiBinary(2)})

    def action_space(self, agent):
        return spaces.Discrete(2, start=5 * (agent == "judge"))

    def reset(self, seed=None, options=None):
        self.agents, self._age = ["runner_0", "runner_1"], 0
        return self._seen(self.agents), {}

    def step(self, actions):
        assert actions == {agent: 6 if agent == "judge" else 1 for agent in self.agents}
        self._age += 1
        names = self.agents + ["judge"] * (self._age == 2)
        dead, late = ({name: name == "runner_0" for name in names}, dict.fromkeys(names, self._age == 3))
        self.agents = [name for name in names if not (dead[name] or late[name])]
        return self._seen(names), dict.fromkeys(names, self._age), dead, late, {}

    def _seen(self, names):
        return {name: {"observation": [self._age], "action_mask": [0, 1]} for name in names}


class Signs(base_env.BaseEnv):
    """Four agents each see a sign, and earn 1 for choosing it. Choice 2 is forbidden."""

    def __init__(self):
        self._random, self._ids = np.random.default_rng(0), np.arange(4)

    @property
    def behavior_specs(self):
        sensor = base_env.ObservationSpec((1,), (1,), base_env.ObservationType.DEFAULT, "sign")
        return {"Signs?team=0": base_env.BehaviorSpec([sensor], base_env.ActionSpec(0, (3,)))}

    def reset(self):
        self._signs, self._rewards = self._random.integers(0, 2, (4, 1)), None

    def step(self):
        assert (self._choices != 2).all()
        rewards = (self._choices == self._signs)[:, 0] * 1.0
        self.reset()
        self._rewards = rewards

    def get_steps(self, name):
        zeros, seen, mask = np.zeros(4), [self._signs], [np.tile([False, False, True], (4, 1))]
        decisions = base_env.DecisionSteps(seen, zeros, self._ids, mask, zeros, zeros)
        if self._rewards is None:
            return decisions, base_env.TerminalSteps.empty(self.behavior_specs[name])
        return decisions, base_env.TerminalSteps(seen, self._rewards, zeros > 0, self._ids, zeros, zeros)

    def set_actions(self, name, action):
        self._choices = action.discrete

    def set_action_for_agent(self, name, agent_id, action):
        raise NotImplementedError

    def close(self):
        pass
