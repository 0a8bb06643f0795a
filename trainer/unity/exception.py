"""The errors of mlagents_envs itself."""

from mlagents_envs.exception import *  # noqa: F403
