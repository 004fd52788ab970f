"""Env ids. Entry points are strings, so registering them imports neither MuJoCo nor torch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym

if TYPE_CHECKING:
    from sb3_goalgan.envs.goal_task import GoalTask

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


def register_goal_env(
    env_id: str, task: Callable[..., "GoalTask"] | str, max_episode_steps: int, **kwargs: Any
) -> None:
    """Register a goal env of your own, for ``gym.make``, :func:`make_batched` and recipes.

    :param env_id: Such as ``"MyMaze-v0"``
    :param task: A function that builds a ``GoalTask`` from ``n_envs`` and ``kwargs``, or its import path
    :param max_episode_steps: The horizon
    :param kwargs: Defaults of the task's arguments
    """
    _register(env_id, "goal_task:GoalEnv", task, max_episode_steps, kwargs)


def register_envs() -> None:
    for env_class, envs in (("goal_task:GoalEnv", _GOAL_ENVS), ("tabletop_task:TabletopEnv", _TABLETOP_ENVS)):
        for name, (task, horizon, kwargs) in envs.items():
            _register(f"{NAMESPACE}/{name}", env_class, f"{__package__}.{task}", horizon, kwargs)


def _register(env_id: str, env_class: str, task: Callable | str, horizon: int, kwargs: dict[str, Any]) -> None:
    gym.register(env_id, f"{__package__}.{env_class}", max_episode_steps=horizon, kwargs={"task": task, **kwargs})
