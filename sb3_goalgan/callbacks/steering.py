"""Hand more episodes to the env's own goals as they come within reach."""

import numpy as np

from sb3_goalgan.callbacks.state import CurriculumState
from sb3_goalgan.goals import Episodes, Source
from sb3_goalgan.samplers.neighbours import kd_tree

LEAST_SHARE, GREATEST_SHARE = 0.1, 0.9
WINDOW = 50


def track_task(state: CurriculumState, episodes: Episodes, informative: np.ndarray) -> None:
    """Note which of the env's own goals the agent has been near, and how it did when given them."""
    tolerance, unreached = state.survey.space.tolerance, ~state.task_reached
    if unreached.any():
        visited = kd_tree(episodes.paths.reshape(-1, len(tolerance)) / tolerance)
        distances, _ = visited.query(state.survey.task_goals[unreached] / tolerance, distance_upper_bound=1)
        state.task_reached[unreached] = distances <= 1
    outcomes = episodes.successes[informative & (episodes.sources == Source.TASK)]
    state.task_successes = np.concatenate([state.task_successes, outcomes])[-WINDOW:]


def task_share(state: CurriculumState) -> float:
    """Return the share of episodes that should keep the env's own goal.

    Squaring keeps most episodes for the curriculum while much of the task is still out of reach.
    """
    within_reach = max(state.task_reached.mean(), state.task_successes.sum() / WINDOW)
    return float(LEAST_SHARE + (GREATEST_SHARE - LEAST_SHARE) * within_reach**2)
