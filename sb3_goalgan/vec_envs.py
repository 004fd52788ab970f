"""What the envs inside a ``VecEnv`` declare about themselves."""

from typing import Any

from stable_baselines3.common.vec_env import VecEnv


def attribute_of(env: VecEnv, name: str, default: Any = None) -> Any:
    """Ask first: a missing attribute would kill a ``SubprocVecEnv`` worker."""
    return env.get_attr(name, 0)[0] if env.has_attr(name) else default


def action_repeat_of(env: VecEnv) -> int:
    return attribute_of(env, "action_repeat", 1)


def horizon_of(env: VecEnv) -> int | None:
    """Return the most actions in an episode, if the env declares a time limit."""
    steps = getattr(attribute_of(env, "spec"), "max_episode_steps", None)
    return None if steps is None else -(-steps // action_repeat_of(env))
