"""The project's envs. Each physics is written once, batched; the single env is the batch of one."""

from sb3_goalgan.envs.registry import make_batched, register_envs

__all__ = ["make_batched", "register_envs"]
