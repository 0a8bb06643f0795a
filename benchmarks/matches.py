"""How well a soccer model plays. Rewards from self-play cannot tell, since its opponents improve too."""

import numpy as np

from communicator.game import Actions, Array
from trainer.onnx_runtime import open_session
from unity_sample.twins.soccer import PLAYERS_PER_FIELD, Soccer

_MATCHES = 1000


def goal_balance(model: bytes, opponent: bytes | None = None) -> float:
    """The share of matches won, less that of those lost. With no `opponent`, against random moves."""
    agent_count, random = PLAYERS_PER_FIELD * _MATCHES, np.random.default_rng(0)
    scene, sessions = Soccer(agent_count, seed=0), [open_session(m) if m else None for m in (model, opponent)]
    scene.begin_episodes(np.arange(agent_count), lambda _name, default: default)

    def moves(team: int, seen: Array) -> Array:
        if not (session := sessions[team]):
            return random.integers(0, 3, (len(seen), 2))
        inputs = {"obs_0": seen.astype(np.float32), "action_masks": np.ones((len(seen), 6), np.float32)}
        return session.run(["discrete_actions"], inputs)[0]

    results = np.zeros(agent_count)
    for _ in range(scene.max_decisions):
        discrete = np.concatenate([moves(*side) for side in enumerate(np.split(scene.observe()[0], 2))])
        results += (results == 0) * scene.act(Actions(discrete[:, :0], discrete))[0]
    return float(results[: agent_count // 2].mean())
