"""The games and configs on which the trainers are compared."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Row:
    agents: int
    timed_steps: int
    max_steps: int = 500_000
    games: int = 1
    hyperparameters: dict[str, Any] = field(default_factory=dict)
    network_settings: dict[str, Any] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        """The values of Unity's config for its 3DBall example, with this row's changes."""
        return {
            "trainer_type": "ppo",
            "hyperparameters": {
                "batch_size": 64,
                "buffer_size": 12000,
                "learning_rate": 0.0003,
                "beta": 0.001,
                "lambd": 0.99,
                **self.hyperparameters,
            },
            "network_settings": {"normalize": True, **self.network_settings},
            "max_steps": self.max_steps,
            "time_horizon": 1000,
            "summary_freq": 12000,
        }


ROWS = {
    "12-agents": Row(agents=12, timed_steps=50_000),
    "256-agents": Row(
        agents=256, timed_steps=130_000, max_steps=1_500_000, hyperparameters={"batch_size": 1024}
    ),
    "1-agent": Row(agents=1, timed_steps=9_000, hyperparameters={"buffer_size": 2048}),
    "4-games": Row(agents=12, games=4, timed_steps=50_000),
    "large-network": Row(
        agents=32,
        timed_steps=66_000,
        hyperparameters={"batch_size": 2048, "buffer_size": 20480},
        network_settings={"hidden_units": 512, "num_layers": 3},
    ),
}
