"""Stable-Baselines3 over mlagents_envs, with the sizes of a config. It runs in the peer's Python."""

import argparse
from fractions import Fraction
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
import yaml
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn


class Agents(VecEnv):
    """For a game whose agents all decide together, with one camera or else vectors."""

    render_mode = None

    def __init__(self, unity: Any) -> None:
        unity.reset()
        ((self._name, (sensors, self._actions)),) = unity.behavior_specs.items()
        self._unity, self.has_camera = unity, len(sensors[0].shape) == 3
        seen = self._observations(unity.get_steps(self._name)[0])
        low, high = (0, 1) if self.has_camera else (-np.inf, np.inf)
        size, branches = self._actions
        actions = gymnasium.spaces.Box(-1, 1, (size,)) if size else gymnasium.spaces.MultiDiscrete(branches)
        super().__init__(len(seen), gymnasium.spaces.Box(low, high, seen.shape[1:]), actions)

    def reset(self) -> Any:
        return self._observations(self._unity.get_steps(self._name)[0])

    def step_async(self, actions: Any) -> None:
        kind = "continuous" if self._actions.continuous_size else "discrete"
        self._unity.set_actions(self._name, ActionTuple(**{kind: actions}))

    def step_wait(self) -> Any:
        self._unity.step()
        decisions, endings = self._unity.get_steps(self._name)
        rewards, ended = decisions.reward.copy(), np.zeros(self.num_envs, bool)
        rewards[endings.agent_id], ended[endings.agent_id] = endings.reward, True
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for agent, last, is_cut in zip(
            endings.agent_id, self._observations(endings), endings.interrupted, strict=True
        ):
            infos[agent] = {"terminal_observation": last, "TimeLimit.truncated": is_cut}
        return self._observations(decisions), rewards, ended, infos

    def _observations(self, steps: Any) -> Any:
        return steps.obs[0] if self.has_camera else np.concatenate(steps.obs, 1)

    def close(self) -> None:
        self._unity.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def _unsupported(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError

    set_attr = env_method = env_is_wrapped = _unsupported


class SimpleEncoder(BaseFeaturesExtractor):
    """The shapes of `vis_encode_type: simple`, which is less work than the library's own."""

    def __init__(self, space: Any, size: int) -> None:
        super().__init__(space, size)
        convolutions = (
            nn.Conv2d(space.shape[0], 16, 8, 4),
            nn.LeakyReLU(),
            nn.Conv2d(16, 32, 4, 2),
            nn.LeakyReLU(),
        )
        self.layers = nn.Sequential(*convolutions, nn.Flatten())
        self.layers.extend(
            [nn.Linear(self.layers(torch.zeros(1, *space.shape)).numel(), size), nn.LeakyReLU()]
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.layers(images)


def model_for(settings: dict[str, Any], agents: Agents, seed: int) -> Any:
    """`settings` has every value."""
    hyper, network = settings["hyperparameters"], settings["network_settings"]
    policy = {"net_arch": [network["hidden_units"]] * network["num_layers"], "activation_fn": nn.SiLU}
    if agents.has_camera:
        sizes = {"size": network["hidden_units"]}
        policy |= {"features_extractor_class": SimpleEncoder, "features_extractor_kwargs": sizes}
    shared: dict[str, Any] = {
        "env": VecNormalize(agents, norm_reward=False) if network["normalize"] else agents,
        "policy_kwargs": policy,
        "gamma": settings["reward_signals"]["extrinsic"]["gamma"],
        "seed": seed,
        **{name: hyper[name] for name in ("learning_rate", "batch_size")},
    }
    if settings["trainer_type"] == "sac":
        updates, exchanges = (agents.num_envs / Fraction(hyper["steps_per_update"])).as_integer_ratio()
        pace = {"train_freq": exchanges, "gradient_steps": updates, "learning_starts": hyper["batch_size"]}
        return SAC("MlpPolicy", buffer_size=hyper["buffer_size"], **pace, **shared)
    rollout = {"n_steps": hyper["buffer_size"] // agents.num_envs, "n_epochs": hyper["num_epoch"]}
    return PPO("MlpPolicy", gae_lambda=hyper["lambd"], ent_coef=hyper["beta"], **rollout, **shared)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("config", type=Path)
    for flag in ("--env", "--seed", "--num-envs"):
        parser.add_argument(flag)
    parser.add_argument("--env-args", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    (settings,) = yaml.safe_load(arguments.config.read_text())["behaviors"].values()
    (logs := Path("results/sb3/run_logs").absolute()).mkdir(parents=True)
    seed = int(arguments.seed)
    agents = Agents(
        UnityEnvironment(arguments.env, seed=seed, additional_args=arguments.env_args, log_folder=str(logs))
    )
    # Small networks learn faster on one thread.
    is_small = settings["network_settings"]["hidden_units"] <= 128 and not agents.has_camera
    torch.set_num_threads(1 if is_small else torch.get_num_threads())
    model_for(settings, agents, seed).learn(settings["max_steps"])
    agents.close()


if __name__ == "__main__":
    main()
