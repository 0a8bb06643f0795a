"""Plays a twin against a trainer, in the order in which Unity's Academy does things."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from communicator.game import DECISION, DONE, INTERRUPTED, Actions, Array
from communicator.unity.agents import Behavior, Records
from communicator.unity.client import Client

Parameters = Callable[[str, float], float]  # from a name and a default to the value


class Scene(ABC):
    """Agents that all decide together. Arrays have one row for each agent."""

    behavior: Behavior
    max_decisions: int
    # In a scene of two teams, the second half of the agents are the rival's. Any groups get the rewards.
    rival: Behavior | None = None
    group_ids: Array | None = None

    @abstractmethod
    def begin_episodes(self, agents: Array, parameters: Parameters) -> None: ...

    @abstractmethod
    def observe(self) -> list[Array]: ...

    def forbidden(self) -> Array | None:
        """The discrete actions that each agent may not take now."""
        return None

    @abstractmethod
    def act(self, actions: Actions) -> tuple[Array, Array]:
        """Advance to the next decision. Returns the rewards, and whose episode is done."""


def play(
    scene: Scene,
    agent_count: int,
    client: Client,
    on_episode: Callable[[int, float], None],
    step_seconds: float = 0,
) -> None:
    """Runs until the trainer leaves. `on_episode` gets the steps so far and the episode's reward."""
    agents = np.arange(agent_count)
    decisions = np.full(agent_count, DECISION, np.int8)
    rewards = np.zeros(agent_count)
    episode_rewards = np.zeros(agent_count)
    episode_lengths = np.zeros(agent_count, np.int64)
    steps = 0

    def begin_episodes(beginning: Array) -> None:
        scene.begin_episodes(beginning, client.parameters.draw)
        rewards[beginning] = episode_rewards[beginning] = episode_lengths[beginning] = 0

    def deciding() -> Records:
        return Records(scene.behavior, agents, decisions, scene.observe(), rewards, scene.forbidden())

    begin_episodes(agents)
    records = deciding()
    while True:
        reply = client.exchange(_by_team(scene, records, agent_count))
        if reply is None:
            begin_episodes(agents)
            records = deciding()
            continue
        actions = Actions(*map(np.concatenate, zip(*reply, strict=True))) if scene.rival else reply[0]
        rewards[:], done = scene.act(actions)
        if step_seconds > 0:
            time.sleep(step_seconds)
        steps += agent_count
        episode_rewards += rewards
        episode_lengths += 1
        last_mask = None if records.forbidden is None else records.forbidden[-agent_count:]
        records = deciding()

        ended = np.flatnonzero(done | (episode_lengths >= scene.max_decisions))
        if len(ended):
            for reward in episode_rewards[ended].tolist():
                on_episode(steps, reward)
            last_observations = [values[ended] for values in records.observations]
            last_rewards = rewards[ended]
            begin_episodes(ended)
            records = deciding()
            records = Records(
                scene.behavior,
                np.concatenate([ended, agents]),
                np.concatenate([np.where(done[ended], DONE, INTERRUPTED), decisions]),
                [np.concatenate(pair) for pair in zip(last_observations, records.observations, strict=True)],
                np.concatenate([last_rewards, rewards]),
                # As in Unity, an ending repeats the mask of the decision before it.
                None if last_mask is None else np.concatenate([last_mask[ended], records.forbidden]),
            )


def _by_team(scene: Scene, records: Records, agent_count: int) -> Sequence[Records]:
    if not scene.rival:
        return [records]
    is_rival, halves = records.agent_ids >= agent_count // 2, []
    for behavior, rows in ((scene.behavior, ~is_rival), (scene.rival, is_rival)):
        ids, seen = records.agent_ids[rows], [values[rows] for values in records.observations]
        half = Records(behavior, ids, records.kinds[rows], seen, records.rewards[rows])
        if scene.group_ids is not None:
            half = half._replace(
                rewards=0 * half.rewards, group_ids=scene.group_ids[ids], group_rewards=half.rewards
            )
        halves.append(half)
    return halves
