import contextlib

import numpy as np
import pytest
import stable_baselines3
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from pettingzoo.test import parallel_api_test
from stable_baselines3.common.vec_env import VecMonitor

from trainer.unity.environment import UnityEnvironment
from trainer.unity.exception import UnityEnvironmentException
from trainer.unity.gymnasium import UnityEnv, UnityVectorEnv
from trainer.unity.pettingzoo import UnityParallelEnv
from trainer.unity.stable_baselines import SB3VecEnv


def sample(scene, agents=12, **arguments):
    return UnityEnvironment(f"sample:{scene}", additional_args=["--agents", agents], **arguments)


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("scene", ["balance", "grid", "forage"])
def test_gymnasiums_checker_passes(scene):
    with contextlib.closing(UnityEnv(sample(scene, 1), uint8_visual=True)) as env:
        check_env(env, skip_close_check=True)
        assert env.observation_space.contains(env.reset()[0])


@pytest.mark.parametrize("scene", ["grid", "soccer"])
def test_pettingzoos_checker_passes(scene):
    with contextlib.closing(UnityParallelEnv(sample(scene, 8))) as env:
        parallel_api_test(env, num_cycles=60)
        assert len(env.possible_agents) == 8 and not env.agents


def test_the_vector_gives_the_games_own_episodes(tmp_path):
    env = RecordEpisodeStatistics(UnityVectorEnv(sample("balance", log_folder=tmp_path)))
    env.reset()
    rewards = []
    for _ in range(100):
        seen, _, terminated, _, info = env.step(env.action_space.sample())
        assert env.observation_space.contains(seen)
        for seat in np.flatnonzero(terminated):
            assert np.abs(info["final_obs"][seat][2:4]).max() > 2.5 > np.abs(seen[seat, 2:4]).max()
            rewards.append(info["episode"]["r"][seat])
    env.close()
    logged = [float(line.rpartition("=")[2]) for line in (tmp_path / "Player-0.log").read_text().splitlines()]
    assert len(rewards) > 20 and np.allclose(rewards, logged[: len(rewards)], atol=1e-3)


def test_a_scene_that_does_not_fit_gets_advice():
    with sample("soccer") as unity:
        with pytest.raises(UnityEnvironmentException, match="Give one of them"):
            UnityVectorEnv(unity)
        with pytest.raises(UnityEnvironmentException, match="has 6 agents"):
            UnityEnv(unity, "Soccer?team=1")


def test_stable_baselines_learns_through_it():
    with contextlib.closing(VecMonitor(SB3VecEnv(UnityVectorEnv(sample("corridor", 32))))) as env:
        model = stable_baselines3.PPO(
            "MlpPolicy", env, n_steps=32, batch_size=256, learning_rate=3e-3, seed=0
        )
        model.learn(12_000)
    assert np.mean([episode["l"] for episode in model.ep_info_buffer]) < 20  # random play takes 42
