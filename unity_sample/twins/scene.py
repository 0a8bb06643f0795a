"""Plays a twin against a trainer, in the order in which Unity's Academy does things."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from communicator.game import DECISION, DONE, INTERRUPTED, Actions, Array
from communicator.unity.agents import Behavior, Records
from communicator.unity.client import Client


class Scene(Protocol):
    """Agents of one behavior that all decide together. Arrays have one row for each agent."""

    behavior: Behavior
    max_decisions: int

    def begin_episodes(self, agents: Array, parameters: Mapping[str, float]) -> None: ...

    def observe(self) -> list[Array]: ...

    def forbidden(self) -> Array | None:
        """The discrete actions that each agent may not take now."""

    def act(self, actions: Actions) -> tuple[Array, Array]:
        """Advance to the next decision. Returns the rewards, and whose episode is done."""


def play(scene: Scene, agent_count: int, client: Client, on_episode: Callable[[int, float], None]) -> None:
    """Runs until the trainer leaves. `on_episode` gets the steps so far and the episode's reward."""
    agents = np.arange(agent_count)
    decisions = np.full(agent_count, DECISION, np.int8)
    rewards = np.zeros(agent_count)
    episode_rewards = np.zeros(agent_count)
    episode_lengths = np.zeros(agent_count, np.int64)
    steps = 0

    def begin_episodes(beginning: Array) -> None:
        scene.begin_episodes(beginning, client.constants)
        rewards[beginning] = episode_rewards[beginning] = episode_lengths[beginning] = 0

    def deciding() -> Records:
        return Records(scene.behavior, agents, decisions, scene.observe(), rewards, scene.forbidden())

    begin_episodes(agents)
    records = deciding()
    while True:
        reply = client.exchange([records])
        if reply is None:
            begin_episodes(agents)
            records = deciding()
            continue
        rewards[:], done = scene.act(reply[0])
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
