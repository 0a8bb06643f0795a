"""Two against two: kick the ball over the other team's line. The twin of SoccerField.cs."""

import numpy as np

from communicator.game import Actions, Array
from communicator.unity.agents import Behavior, vector_sensor
from unity_sample.twins.scene import Parameters, Scene

PLAYERS_PER_FIELD = 4
HALF_LENGTH = 1.0
HALF_WIDTH = 0.6
START_DISTANCE = 0.4  # of the players, from the halfway line
START_SCATTER = 0.2
STRIDE = 0.1
REACH = 0.2
KICK = 0.2
ROLLING_SHARE = 0.85  # of the ball's speed, which it keeps in each decision
REWARD_FOR_GOAL = 1.0

_FACING = np.array([1.0, -1.0])[:, None, None, None]  # each team sees and moves as if it played towards +x
_LIMITS = np.array([HALF_LENGTH, HALF_WIDTH])


class Soccer(Scene):
    max_decisions = 40

    def __init__(self, agent_count: int, seed: int, behavior_name: str | None = None) -> None:
        names = (behavior_name or "Soccer").split(",")  # with two, each team has its own
        self.behavior, self.rival = (
            Behavior(names[-team], [vector_sensor(12)], branch_sizes=[3, 3], team=team) for team in (0, 1)
        )
        self.group_ids = 1 + np.arange(agent_count) // 2
        self._random = np.random.default_rng(seed)
        field_count = agent_count // PLAYERS_PER_FIELD
        self._players = np.zeros((2, field_count, 2, 2))  # by team, field and player: x and z
        self._ball, self._velocity = np.zeros((2, field_count, 1, 2))

    def begin_episodes(self, agents: Array, parameters: Parameters) -> None:
        fields = np.unique(agents // 2 % len(self._ball))
        scatter = self._random.uniform(-START_SCATTER, START_SCATTER, (3, len(fields), 2, 2))
        self._players[:, fields] = scatter[:2] - _FACING * [START_DISTANCE, 0]
        self._ball[fields] = scatter[2, :, :1] * [0, 1]
        self._velocity[fields] = 0

    def observe(self) -> list[Array]:
        players, rivals = self._players, self._players[::-1]
        others = [self._ball, players[:, :, ::-1], rivals[:, :, :1], rivals[:, :, 1:]]
        velocity = np.broadcast_to(self._velocity / KICK, players.shape)
        seen = np.concatenate([players, velocity, *(other - players for other in others)], 3)
        return [(_FACING * seen).reshape(-1, 12)]

    def act(self, actions: Actions) -> tuple[Array, Array]:
        # In each branch, 0 stays, 1 goes forward or left, and 2 the other way.
        moves = ((actions.discrete + 1) % 3 - 1).reshape(self._players.shape)
        self._players = np.minimum(np.maximum(self._players + STRIDE * _FACING * moves, -_LIMITS), _LIMITS)
        offsets = self._ball - self._players
        distances = np.sqrt((offsets * offsets).sum(3, keepdims=True))
        touches = distances < REACH
        kicks = (touches * offsets / np.maximum(distances, 1e-6)).sum((0, 2))[:, None]
        self._velocity = np.where(touches.any((0, 2))[:, None], KICK * kicks, ROLLING_SHARE * self._velocity)
        self._ball += self._velocity
        across, sideways = self._ball[..., 1], self._velocity[..., 1]
        sideways[:] = np.where(np.abs(across) > HALF_WIDTH, -np.sign(across) * np.abs(sideways), sideways)

        along = self._ball[:, 0, 0]
        goals = np.sign(along) * (np.abs(along) > HALF_LENGTH)
        rewards = REWARD_FOR_GOAL * np.concatenate([goals, -goals]).repeat(2)
        return rewards, rewards != 0
