"""The types of mlagents_envs itself, so that code written for either works with both."""

from mlagents_envs.base_env import *  # noqa: F403
