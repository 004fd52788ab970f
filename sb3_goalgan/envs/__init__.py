"""The project's envs. Each physics is written once, batched; the single env is the batch of one."""

from sb3_goalgan.envs.making import make_batched
from sb3_goalgan.envs.registry import register_envs, register_goal_env

__all__ = ["make_batched", "register_envs", "register_goal_env"]
