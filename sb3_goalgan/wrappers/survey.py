"""Infer goal bounds from an env's own goals and starts, since declared bounds are infinite or wrong."""

import numpy as np

from sb3_goalgan.goals import GoalSpace

SURVEY_RESETS = 64


def infer_space(starts: np.ndarray, task_goals: np.ndarray, tolerance: np.ndarray) -> tuple[GoalSpace, np.ndarray]:
    """Return the space around all starts and goals, and the axes on which it may grow.

    An axis stays constant if the goals vary, but not along it, and the starts agree with them: the height of a
    block that is pushed over a table.
    """
    points = np.vstack([starts, task_goals])
    goals_vary = np.ptp(task_goals, axis=0) > 1e-3 * tolerance
    constant = ~goals_vary & goals_vary.any() & (np.ptp(points, axis=0) < tolerance)
    low = np.where(constant, task_goals[0], points.min(0))
    high = np.where(constant, task_goals[0], points.max(0))
    return GoalSpace(low, high, tolerance), ~constant
