"""The Gymnasium tasks, and Stable-Baselines3's side of them: python -m benchmarks.sb3_tasks TASK SEED.

Its hyperparameters are the tuned ones of the RL Baselines3 Zoo 2.9.2. Those for Hopper were tuned on v4.
"""

import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Task(NamedTuple):
    env_id: str
    steps: int
    milestone: float  # a training reward that both sides should pass on the way
    instances: int
    hyperparameters: dict[str, Any]
    normalizes: bool = False
    algorithm: str = "PPO"


TASKS = {
    "cartpole": Task(
        "CartPole-v1",
        100_000,
        400,
        8,
        {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
        | {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left},
    ),
    "acrobot": Task(
        "Acrobot-v1", 300_000, -100, 16, {"n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}, True
    ),
    "lunarlander": Task(
        "LunarLander-v3",
        300_000,
        0,
        16,
        {"n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01},
    ),
    "hopper": Task(
        "Hopper-v5",
        300_000,
        1000,
        1,
        {"n_steps": 512, "batch_size": 32, "gamma": 0.999, "gae_lambda": 0.99, "n_epochs": 5}
        | {"learning_rate": 9.80828e-05, "ent_coef": 0.00229519, "max_grad_norm": 0.7, "vf_coef": 0.835671}
        | {"policy_kwargs": {"log_std_init": -2, "ortho_init": False, "net_arch": [256, 256]}},
        True,
    ),
    "pendulum": Task("Pendulum-v1", 20_000, -250, 1, {"learning_rate": 1e-3}, algorithm="SAC"),
}
# Both sides are scored on these same episodes.
EVALUATION_SEEDS = range(1_000_000, 1_000_030)


def train(name: str, seed: int) -> None:
    """Leaves model.zip, any normalizer.pkl, and episodes.csv with each episode's clock time and reward."""
    import stable_baselines3
    import torch
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecEnv, VecNormalize

    task = TASKS[name]
    torch.set_num_threads(1 if task.algorithm == "PPO" else 2)
    env: VecEnv = make_vec_env(task.env_id, task.instances, seed)
    if task.normalizes:
        env = VecNormalize(env, gamma=task.hyperparameters.get("gamma", 0.99))
    if name == "hopper":
        task.hyperparameters["policy_kwargs"]["activation_fn"] = torch.nn.ReLU
    model = getattr(stable_baselines3, task.algorithm)("MlpPolicy", env, seed=seed, **task.hyperparameters)
    rows: list[str] = []

    def note_episodes(variables: dict[str, Any], _: object) -> bool:
        rows.extend(
            f"{time.time()},{info['episode']['r']}\n" for info in variables["infos"] if "episode" in info
        )
        return True

    model.learn(task.steps, note_episodes).save("model.zip")
    if isinstance(env, VecNormalize):
        env.save("normalizer.pkl")
    Path("episodes.csv").write_text("".join(rows))


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]))
