"""How each family of envs stores its goal."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.wrappers.traces import layers

MAZE_TOLERANCE = 0.45
_USUAL_NAMES = ("goal", "desired_goal")
Undo = Callable[[], None]


@dataclass(frozen=True)
class Family:
    """What the wrapper knows about one env.

    :param name: For reports
    :param replace_goal: Given the goal that the env shows and a new one, writes the new one into the env and moves its
        marker. It returns the way back.
    :param tolerance: The success radius, if the env states it
    :param walls: Rectangles to draw
    :param reseeds_itself: Whether an unseeded reset draws fresh entropy
    :param is_the_users: Whether the user said where the goal goes
    """

    name: str
    replace_goal: Callable[[np.ndarray, np.ndarray], Undo]
    tolerance: float | None = None
    walls: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
    reseeds_itself: bool = False
    is_the_users: bool = False


def identify(env: gym.Env, set_goal: Callable[[Any, np.ndarray], None] | None) -> Family:
    """Recognise ``env`` by its attributes, so that no optional package has to be imported."""
    base: Any = env.unwrapped
    tolerance = getattr(base, "distance_threshold", None)
    if set_goal is not None:
        return Family("your set_goal function", partial(_call, set_goal, base), tolerance, is_the_users=True)
    if hasattr(base, "maze") and hasattr(base, "update_target_site_pos"):
        return _robotics_maze(base)
    if hasattr(base, "task") and hasattr(base, "robot") and hasattr(base.task, "goal"):
        tolerance = getattr(base.task, "distance_threshold", None)
        return Family("panda-gym's task.goal", partial(_call, _set_panda_goal, base), tolerance, reseeds_itself=True)
    if hasattr(base, "observation_type_parking"):
        return Family("highway-env's landmark", partial(_call, _set_parking_goal, base))
    return Family("the attribute that holds it", partial(_replace_attribute, env), tolerance)


def _call(set_goal: Callable[[Any, np.ndarray], None], base: Any, shown: np.ndarray, goal: np.ndarray) -> Undo:
    set_goal(base, goal)
    return partial(set_goal, base, shown.copy())


def _replace_attribute(env: gym.Env, shown: np.ndarray, goal: np.ndarray) -> Undo:
    # Looked up on each call, since many envs first create the attribute in `reset`.
    places = [(layer, name) for name in _USUAL_NAMES for layer in layers(env) if hasattr(layer, name)][:1] or [
        (layer, name)
        for layer in layers(env)
        for name, value in vars(layer).items()
        if isinstance(value, np.ndarray) and value.shape == shown.shape and (value.astype(shown.dtype) == shown).all()
    ]
    if len(places) != 1:
        raise ValueError(
            f"{env.unwrapped} has no `goal` attribute to write goals into, and no single other one holds its goal. "
            "Pass GoalWrapper(env, set_goal=f), where f(unwrapped_env, goal) stores the goal."
        )
    ((layer, name),) = places
    before = getattr(layer, name)
    setattr(layer, name, goal)
    return partial(_put_back, layer, name, before, goal.copy())


def _put_back(layer: gym.Env, name: str, before: Any, written: np.ndarray) -> None:
    if np.array_equal(getattr(layer, name), written):  # Otherwise the user has set another since.
        setattr(layer, name, before)


def _set_panda_goal(base: Any, goal: np.ndarray) -> None:
    base.task.goal = goal
    if len(goal) == 3:
        base.sim.set_base_pose("target", goal, np.array([0.0, 0.0, 0.0, 1.0]))


def _set_parking_goal(base: Any, goal: np.ndarray) -> None:
    observer = base.observation_type_parking
    entries = dict(zip(observer.features, goal * observer.scales, strict=True))
    landmark = observer.observer_vehicle.goal
    landmark.position = np.array([entries["x"], entries["y"]])
    landmark.heading = np.arctan2(entries["sin_h"], entries["cos_h"])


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
        partial(_call, _set_maze_goal, base),
        MAZE_TOLERANCE,
        np.hstack([centres - half, centres + half]),
    )
