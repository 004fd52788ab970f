"""What is known about an env: found once, and sent to whoever needs it."""

from dataclasses import dataclass, field

import numpy as np

from sb3_goalgan.goals.echoes import Echoes
from sb3_goalgan.goals.space import GoalSpace

#: The env's own goals that stand for its task.
N_TASK_GOALS = 64


@dataclass(frozen=True)
class EnvFacts:
    """The result of surveying an env.

    :param space: Bounds, tolerance and the kind of each axis
    :param open_axes: Axes whose bounds were inferred, and so grow with the states that the agent visits
    :param starts: Achieved goals at some resets
    :param task_goals: The env's own goals at those resets
    :param reward_range: ``compute_reward`` for a miss and for a hit, or None if the reward is dense
    :param ends_at_goal: Whether reaching the goal ends the episode; None if that could not be seen
    :param reward_gain: What ``step`` pays for each unit of ``compute_reward``
    :param reads_info: Whether ``compute_reward`` looks into ``info``
    :param goal_readers: For each other key of the observation that depends on the goal, a mask of those entries
    :param echoes: How they depend on it; None if that could not be worked out
    :param limits: How far the bounds could ever grow, shape (2, n_dims); None if they are fixed
    :param walls: Rectangles (x_low, y_low, x_high, y_high) to draw, shape (n, 4)
    """

    space: GoalSpace
    open_axes: np.ndarray
    starts: np.ndarray
    task_goals: np.ndarray
    reward_range: tuple[float, float] | None
    ends_at_goal: bool | None
    reward_gain: float = 1.0
    reads_info: bool = False
    goal_readers: dict[str, np.ndarray] = field(default_factory=dict)
    echoes: Echoes | None = field(default_factory=Echoes)
    limits: np.ndarray | None = None
    walls: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))
