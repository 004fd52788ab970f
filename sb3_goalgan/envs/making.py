"""From an id to a batched env."""

import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from sb3_goalgan.arguments import check_count
from sb3_goalgan.envs.task import build_task
from sb3_goalgan.wrappers.registered import import_home

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


def has_batched_form(env_id: str) -> bool:
    return str(find_spec(env_id).entry_point).startswith(f"{__package__}.")


def make_batched(
    env_id: str,
    n_envs: int,
    seed: int | None = None,
    *,
    max_episode_steps: int | None = None,
    action_repeat: int = 1,
    render_mode: str | None = None,
    **kwargs: Any,
) -> "VecEnv":
    """Return the fast SB3 ``VecEnv`` of one of this package's envs. It logs episodes as ``Monitor`` does.

    :param env_id: Such as ``"sb3_goalgan/AntUMaze-v0"``, or one from :func:`register_goal_env`
    :param n_envs: Envs in the batch
    :param seed: Env ``i`` is seeded with ``seed + i`` at the first reset
    :param max_episode_steps: Replaces the registered horizon; repeated actions count each time
    :param action_repeat: Steps for each action, as in :class:`~sb3_goalgan.ActionRepeat`
    :param render_mode: None or ``"rgb_array"``
    :param kwargs: The env's own arguments, as for ``gym.make``. MuJoCo envs take ``n_threads``.
    """
    from sb3_goalgan.envs.batched import BatchedEnv

    if not has_batched_form(env_id):
        raise ValueError(f"{env_id} is not built on sb3_goalgan's tasks, so it has no batched form. Use make_vec_env.")
    spec = find_spec(env_id)
    n_envs = check_count("n_envs", n_envs)
    kwargs = {**spec.kwargs, **kwargs}
    task = build_task(kwargs.pop("task"), n_envs, **kwargs)
    env_class = pkgutil.resolve_name(str(spec.entry_point))
    rows = [env_class(task, render_mode=render_mode, row=row) for row in range(n_envs)]
    horizon = spec.max_episode_steps if max_episode_steps is None else max_episode_steps
    for row in rows:
        row.spec, row.action_repeat = replace(spec, max_episode_steps=horizon), action_repeat
        row._max_episode_steps = horizon  # As under Gymnasium's TimeLimit.
    env = BatchedEnv(task, rows, horizon or 0, action_repeat)
    if seed is not None:
        env.seed(seed)
    return env


def find_spec(env_id: str) -> EnvSpec:
    import_home(env_id)
    return gym.spec(env_id.rpartition(":")[2])
