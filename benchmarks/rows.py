"""The games and configs on which the trainers are compared."""

import copy
import json
from dataclasses import asdict, dataclass, field
from typing import Any

# The values of Unity's configs for its examples, by the example's name, where they are not the defaults.
EXAMPLES: dict[str, dict[str, Any]] = {
    "ppo_3DBall": {
        "trainer_type": "ppo",
        "hyperparameters": {
            "batch_size": 64,
            "buffer_size": 12000,
            "learning_rate": 0.0003,
            "beta": 0.001,
            "lambd": 0.99,
        },
        "network_settings": {"normalize": True},
        "max_steps": 500_000,
        "time_horizon": 1000,
        "summary_freq": 12000,
    },
    "sac_3DBall": {
        "trainer_type": "sac",
        "hyperparameters": {
            "batch_size": 64,
            "buffer_size": 200_000,
            "steps_per_update": 10,
            "save_replay_buffer": False,
            "init_entcoef": 0.5,
        },
        "network_settings": {"normalize": True, "hidden_units": 64},
        "max_steps": 200_000,
        "time_horizon": 1000,
        "summary_freq": 12000,
    },
    "ppo_GridWorld": {
        "trainer_type": "ppo",
        "hyperparameters": {"batch_size": 32, "buffer_size": 256},
        "network_settings": {"num_layers": 1},
        "reward_signals": {"extrinsic": {"gamma": 0.9}},
        "time_horizon": 5,
        "summary_freq": 20000,
    },
    "sac_GridWorld": {
        "trainer_type": "sac",
        "hyperparameters": {
            "buffer_init_steps": 1000,
            "steps_per_update": 10,
            "save_replay_buffer": False,
            "init_entcoef": 0.5,
        },
        "network_settings": {"num_layers": 1},
        "reward_signals": {"extrinsic": {"gamma": 0.9}},
        "time_horizon": 5,
        "summary_freq": 20000,
    },
    "ppo_Hallway": {
        "trainer_type": "ppo",
        "hyperparameters": {"batch_size": 128, "buffer_size": 1024, "beta": 0.03},
        "network_settings": {"memory": {"sequence_length": 64, "memory_size": 128}},
        "max_steps": 10_000_000,
        "summary_freq": 10000,
    },
    "sac_Hallway": {
        "trainer_type": "sac",
        "hyperparameters": {
            "batch_size": 512,
            "buffer_size": 200_000,
            "steps_per_update": 10,
            "save_replay_buffer": False,
            "init_entcoef": 0.1,
        },
        "network_settings": {"memory": {"sequence_length": 64, "memory_size": 128}},
        "max_steps": 4_000_000,
        "summary_freq": 10000,
    },
    "ppo_PushBlock": {
        "trainer_type": "ppo",
        "hyperparameters": {"batch_size": 128, "buffer_size": 2048, "beta": 0.01},
        "network_settings": {"hidden_units": 256},
        "max_steps": 2_000_000,
        "summary_freq": 60000,
    },
    "sac_PushBlock": {
        "trainer_type": "sac",
        "hyperparameters": {"steps_per_update": 10, "save_replay_buffer": False, "init_entcoef": 0.05},
        "network_settings": {"hidden_units": 256},
        "max_steps": 2_000_000,
        "summary_freq": 100_000,
    },
    "ppo_Match3": {
        "trainer_type": "ppo",
        "hyperparameters": {
            "batch_size": 16,
            "buffer_size": 120,
            "lambd": 0.99,
            "learning_rate_schedule": "constant",
        },
        "network_settings": {
            "normalize": True,
            "hidden_units": 256,
            "num_layers": 4,
            "vis_encode_type": "match3",
        },
        "max_steps": 5_000_000,
        "time_horizon": 128,
        "summary_freq": 10000,
    },
    "ppo_Pyramids": {
        "trainer_type": "ppo",
        "hyperparameters": {"batch_size": 128, "buffer_size": 2048, "beta": 0.01},
        "network_settings": {"hidden_units": 512},
        "reward_signals": {
            "extrinsic": {},
            "curiosity": {"strength": 0.02, "network_settings": {"hidden_units": 256}},
        },
        "max_steps": 10_000_000,
        "time_horizon": 128,
        "summary_freq": 30000,
    },
    "poca_SoccerTwos": {
        "trainer_type": "poca",
        "hyperparameters": {"batch_size": 2048, "buffer_size": 20480, "learning_rate_schedule": "constant"},
        "network_settings": {"hidden_units": 512},
        "max_steps": 50_000_000,
        "time_horizon": 1000,
        "summary_freq": 10000,
        "self_play": {"save_steps": 50000, "team_change": 200_000},
    },
    "sac_Walker": {
        "trainer_type": "sac",
        "hyperparameters": {
            "batch_size": 1024,
            "buffer_size": 2_000_000,
            "steps_per_update": 30,
            "save_replay_buffer": False,
        },
        "network_settings": {"normalize": True, "hidden_units": 256, "num_layers": 3},
        "reward_signals": {"extrinsic": {"gamma": 0.995}},
        "max_steps": 15_000_000,
        "time_horizon": 1000,
        "summary_freq": 30000,
    },
}


@dataclass(frozen=True)
class Row:
    # Past the step at which the games wait for our last update, or else that one would go untimed.
    timed_steps: int
    scene: str = "balance"
    agents: int = 12
    games: int = 1
    example: str | None = "ppo_3DBall"  # None for a run without a config
    changes: dict[str, Any] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    game_flags: tuple[str, ...] = ()
    cores: int | None = None  # to plan for, in place of the machine's
    rewards: tuple[float, ...] = ()  # the milestones of a learning run
    counts_drops: bool = False  # as milestones too
    episodes_averaged: int = 200
    learning_steps: int = 500_000  # when a learning run is given up

    def settings(self) -> dict[str, Any]:
        settings = EXAMPLES[self.example] if self.example else {}
        return settings | {
            key: settings.get(key, {}) | value if isinstance(value, dict) else value
            for key, value in self.changes.items()
        }

    def conditions(self) -> dict[str, Any]:
        """All that its learning curve depends on, as JSON holds it."""
        others = ("timed_steps", "cores", "example", "changes")
        fields = {name: value for name, value in asdict(self).items() if name not in others}
        return json.loads(json.dumps(fields | {"settings": self.settings()}))

    def config(self) -> dict[str, Any]:
        names = [self.scene.title(), *["Other"] * (self.scene == "pair")]
        return {"behaviors": {name: copy.deepcopy(self.settings()) for name in names}}

    @property
    def suits_sb3(self) -> bool:
        """It has no memory, attention, teams, reward signals or resnet, and its SAC no discrete actions."""
        settings, scenes = self.settings(), ["balance", "body"]
        if "sac" not in str(self.example):
            scenes += ["grid", "camera", "rays"]
        is_plain = "vis_encode_type" not in settings.get("network_settings", ())
        return (
            self.scene in scenes
            and self.games == 1
            and is_plain
            and len(settings.get("reward_signals", ())) <= 1
        )


ROWS = {
    "12-agents": Row(54_000, rewards=(50, 90), counts_drops=True, episodes_averaged=12),
    "256-agents": Row(
        130_000,
        agents=256,
        changes={"hyperparameters": {"batch_size": 1024}, "max_steps": 1_500_000},
        rewards=(50, 90),
        counts_drops=True,
        episodes_averaged=256,
        learning_steps=1_500_000,
    ),
    "1-agent": Row(
        9_000,
        agents=1,
        changes={"hyperparameters": {"buffer_size": 2048}},
        rewards=(5, 50),
        episodes_averaged=5,
    ),
    "4-games": Row(54_000, games=4, rewards=(5, 90), episodes_averaged=12),
    "large-network": Row(
        72_000,
        agents=32,
        changes={
            "hyperparameters": {"batch_size": 2048, "buffer_size": 20480},
            "network_settings": {"hidden_units": 512, "num_layers": 3},
        },
        rewards=(5, 50),
        episodes_averaged=32,
    ),
    "sac": Row(18_000, example="sac_3DBall", rewards=(50, 90), counts_drops=True, episodes_averaged=12),
    "pixels": Row(9_000, "grid", example="ppo_GridWorld", rewards=(0.3, 0.8), learning_steps=150_000),
    "lstm": Row(15_000, "corridor", example="ppo_Hallway", rewards=(0.6, 0.85), learning_steps=200_000),
    "self-play": Row(
        16_000,
        "soccer",
        agents=32,
        example="poca_SoccerTwos",
        changes={
            "hyperparameters": {"batch_size": 256, "buffer_size": 2048, "learning_rate": 1e-3},
            "network_settings": {"hidden_units": 128},
            "self_play": {"save_steps": 5000, "team_change": 20000},
            "checkpoint_interval": 4000,
            "keep_checkpoints": 100,
        },
        rewards=(0.3, 0.5),
        learning_steps=400_000,
    ),
    "curiosity": Row(
        15_000,
        "maze",
        example="ppo_Pyramids",
        changes={
            "hyperparameters": {"batch_size": 64, "buffer_size": 1024, "learning_rate": 1e-3, "beta": 0.003},
            "network_settings": {"hidden_units": 64},
            "reward_signals": {
                "curiosity": {
                    "strength": 0.3,
                    "gamma": 0.9,
                    "learning_rate": 3e-3,
                    "network_settings": {"hidden_units": 64},
                }
            },
        },
        rewards=(0.1, 0.9),
        episodes_averaged=50,
        learning_steps=120_000,
    ),
    "curiosity-large": Row(
        11_000, "maze", example="ppo_Pyramids", rewards=(0.9,), episodes_averaged=50, learning_steps=200_000
    ),
    "sac-pixels": Row(4_000, "grid", example="sac_GridWorld", rewards=(0.3,), learning_steps=15_000),
    "sac-lstm": Row(6_000, "corridor", example="sac_Hallway", rewards=(0.6, 0.85), learning_steps=40_000),
    "sac-large": Row(
        15_000, "body", example="sac_Walker", rewards=(70,), episodes_averaged=24, learning_steps=220_000
    ),
    "attention": Row(
        12_000,
        "forage",
        changes={"hyperparameters": {"batch_size": 512, "buffer_size": 4096}},
        rewards=(0.3,),
        learning_steps=120_000,
    ),
    "gail": Row(
        15_500,
        changes={
            "hyperparameters": {"batch_size": 128, "buffer_size": 2048},
            "reward_signals": {"extrinsic": {}, "gail": {"strength": 0.1, "demo_path": "expert.demo"}},
        },
        rewards=(5, 50),
        episodes_averaged=12,
    ),
    "rays": Row(20_000, "rays", agents=32, example="ppo_PushBlock", rewards=(5, 50), episodes_averaged=32),
    "camera-128": Row(7_000, "camera", example="ppo_GridWorld", rewards=(0.3,), learning_steps=50_000),
    "two-behaviors": Row(
        15_000,
        "pair",
        agents=24,
        changes={"hyperparameters": {"buffer_size": 4096}},
        rewards=(5, 50),
        episodes_averaged=24,
    ),
    "resnet": Row(
        2_000,
        "grid",
        example="ppo_GridWorld",
        changes={"network_settings": {"vis_encode_type": "resnet"}},
        rewards=(0.3,),
        learning_steps=20_000,
    ),
    "match3": Row(3_000, "board", example="ppo_Match3", rewards=(0.3, 0.8), learning_steps=60_000),
    "sac-discrete": Row(8_000, "flat", example="sac_PushBlock", rewards=(0.3,), learning_steps=60_000),
}


def _without_config(scene: str, reward: float, budget: int = 100_000, **others: Any) -> Row:
    return Row(0, scene, example=None, rewards=(reward,), learning_steps=budget, **others)


NO_CONFIG_ROWS = {
    f"no-config-{row.scene}": row
    for row in (
        _without_config("balance", 90, 500_000, episodes_averaged=12),
        _without_config("body", 100, 500_000, episodes_averaged=12),
        _without_config("corridor", 0.85),
        _without_config("grid", 0.8),
        _without_config("maze", 0.9, episodes_averaged=50),
        _without_config("forage", 0.8),
        # Skill at soccer is read from saved models, so both trainers are told to keep many.
        _without_config(
            "soccer", 0.5, 250_000, changes={"checkpoint_interval": 5000, "keep_checkpoints": 100}
        ),
    )
}
