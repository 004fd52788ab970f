"""Env ids. Entry points are strings, so registering them imports neither MuJoCo nor torch."""

import pkgutil
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from sb3_goalgan.arguments import check_count

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv

NAMESPACE = "sb3_goalgan"

U_MAZE = """
#####
#S..#
###.#
#...#
#####
"""
SPIRAL = """
###########
#S........#
#########.#
#.......#.#
#.#####.#.#
#.#...#.#.#
#.#.###.#.#
#.#.....#.#
#.#######.#
#.........#
###########
"""
MULTI_PATH = """
#############
#...#.......#
#.#.#.#####.#
#.#.#...###.#
#.#.###.#...#
###.###.#####
###...S...###
#####.###.###
#...#.###.#.#
#.###...#.#.#
#.#####.#.#.#
#.......#...#
#############
"""

_GOAL_ENVS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "PointMaze-v0": ("point:point_maze", 200, {"layout": U_MAZE}),
    "PointSpiral-v0": ("point:point_maze", 200, {"layout": SPIRAL}),
    "PointMultiPath-v0": ("point:point_maze", 200, {"layout": MULTI_PATH}),
    "PointND-v0": ("point:point_nd", 200, {}),
    "AntMaze-v0": ("ant:ant_maze", 500, {"layout": U_MAZE}),
    "AntUMaze-v0": ("ant:ant_maze", 500, {"layout": U_MAZE}),
    "AntUMazeLarge-v0": (
        "ant:ant_maze",
        500,
        {"layout": U_MAZE, "cell_size": 8.0, "frame_skip": 5, "torque": 30.0, "end_on_fall": False},
    ),
    "AntFree-v0": ("ant:ant_free", 500, {}),
}
_TABLETOP_ENVS: dict[str, tuple[str, int, dict[str, Any]]] = {
    "Lift-v0": ("tabletop_task:lift", 60, {}),
    "Stack-v0": ("tabletop_task:stack", 60, {}),
    "CleanUp-v0": ("tabletop_task:clean_up", 120, {}),
}


def register_envs() -> None:
    for env_class, envs in (("goal_task:GoalEnv", _GOAL_ENVS), ("tabletop_task:TabletopEnv", _TABLETOP_ENVS)):
        for name, (task, horizon, kwargs) in envs.items():
            gym.register(
                f"{NAMESPACE}/{name}",
                entry_point=f"{__package__}.{env_class}",
                max_episode_steps=horizon,
                kwargs={"task": f"{__package__}.{task}", **kwargs},
            )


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

    :param env_id: Such as ``"sb3_goalgan/AntUMaze-v0"``
    :param n_envs: Envs in the batch
    :param seed: Env ``i`` is seeded with ``seed + i`` at the first reset
    :param max_episode_steps: Replaces the registered horizon; repeated actions count each time
    :param action_repeat: Steps for each action, as in :class:`~sb3_goalgan.ActionRepeat`
    :param render_mode: None or ``"rgb_array"``
    :param kwargs: The env's own arguments, as for ``gym.make``. MuJoCo envs take ``n_threads``.
    """
    from sb3_goalgan.envs.batched import BatchedEnv

    spec = gym.spec(env_id)
    if spec.namespace != NAMESPACE:
        raise ValueError(f"{env_id} is not a {NAMESPACE}/ env, so it has no batched form. Use SB3's make_vec_env.")
    n_envs = check_count("n_envs", n_envs)
    kwargs = {**spec.kwargs, **kwargs}
    task = pkgutil.resolve_name(kwargs.pop("task"))(n_envs, **kwargs)
    env_class = pkgutil.resolve_name(str(spec.entry_point))
    rows = [env_class(task, render_mode=render_mode, row=row) for row in range(n_envs)]
    horizon = spec.max_episode_steps if max_episode_steps is None else max_episode_steps
    for row in rows:
        row.spec, row.action_repeat = replace(spec, max_episode_steps=horizon), action_repeat
    env = BatchedEnv(task, rows, horizon or 0, action_repeat)
    if seed is not None:
        env.seed(seed)
    return env
