"""How each family of envs stores its goal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

MAZE_TOLERANCE = 0.45


@dataclass(frozen=True)
class Family:
    """What the wrapper knows about one env.

    :param name: For reports
    :param set_goal: Writes a goal into the env, and moves its marker
    :param tolerance: The success radius, if the env states it
    :param walls: Rectangles to draw
    :param reseeds_itself: Whether an unseeded reset draws fresh entropy, which would defeat ``seed=``
    """

    name: str
    set_goal: Callable[[np.ndarray], None]
    tolerance: float | None = None
    walls: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    reseeds_itself: bool = False


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """Yield every wrapper from the outside in, then the env itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def identify(env: gym.Env, set_goal: Callable[[Any, np.ndarray], None] | None) -> Family:
    """Recognise ``env`` by its attributes, so that no optional package has to be imported."""
    base: Any = env.unwrapped
    tolerance = getattr(base, "distance_threshold", None)
    if set_goal is not None:
        return Family("your set_goal function", partial(set_goal, base), tolerance)
    if hasattr(base, "maze") and hasattr(base, "update_target_site_pos"):
        return _robotics_maze(base)
    if hasattr(base, "task") and hasattr(base, "robot") and hasattr(base.task, "goal"):
        tolerance = getattr(base.task, "distance_threshold", None)
        return Family("panda-gym's task.goal", partial(_set_panda_goal, base), tolerance, reseeds_itself=True)
    return Family("a `goal` attribute", partial(_set_goal_attribute, env), tolerance)


def _set_goal_attribute(env: gym.Env, goal: np.ndarray) -> None:
    # Looked up on each call, since many envs first create the attribute in `reset`.
    for layer in layers(env):
        if hasattr(layer, "goal"):
            layer.goal = goal
            return
    raise ValueError(
        f"{env.unwrapped} has no `goal` attribute to write goals into. "
        "Pass GoalWrapper(env, set_goal=f), where f(unwrapped_env, goal) stores the goal."
    )


def _set_panda_goal(base: Any, goal: np.ndarray) -> None:
    base.task.goal = goal
    if len(goal) == 3:
        base.sim.set_base_pose("target", goal, np.array([0.0, 0.0, 0.0, 1.0]))


def _set_maze_goal(base: Any, goal: np.ndarray) -> None:
    base.goal = goal
    base.update_target_site_pos()


def _robotics_maze(base: Any) -> Family:
    if getattr(base, "reset_target", False) and base.continuing_task:
        raise ValueError(
            "This maze has reset_target=True, so it would replace each goal once it is reached. "
            "Make it with reset_target=False."
        )
    if type(base).__module__.endswith("ant_maze_v3"):
        raise ValueError("AntMaze-v3 pays no reward on the goal and reports no success. Use the -v5 env.")

    maze = base.maze
    cells = [(i, j) for i, row in enumerate(maze.maze_map) for j, cell in enumerate(row) if cell == 1]
    centres = np.array([maze.cell_rowcol_to_xy(cell) for cell in cells]).reshape(-1, 2)
    half = maze.maze_size_scaling / 2
    return Family(
        "a gymnasium-robotics maze",
        partial(_set_maze_goal, base),
        MAZE_TOLERANCE,
        np.hstack([centres - half, centres + half]),
    )
