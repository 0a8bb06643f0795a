"""Games that Python steps: Gymnasium, PettingZoo and the BaseEnv of mlagents_envs."""
