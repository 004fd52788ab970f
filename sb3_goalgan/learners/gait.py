"""Bodies that get about only by a rhythm of actions, as legs do."""

from collections.abc import Callable

import numpy as np

from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.learners.effector import is_mostly_still

#: Shorter episodes leave no time to walk anywhere, and are spared the trials.
LEAST_HORIZON = 200
N_TRIALS, TRIAL_STEPS = 6, 120
#: As shares of what changing actions achieve: the speed that counts as rest, and how far held actions may get.
_AT_REST, _HELD_REACH = 0.2, 0.5
#: From a seed, a number of steps, and whether one random action is held throughout, to the achieved goals.
Walk = Callable[[int, int, bool], np.ndarray]


def gait_speed(walk: Walk, space: GoalSpace) -> float | None:
    """Return how far a step of random actions moves the body, in tolerances, or None if it needs no gait.

    A held action keeps a vehicle going, and takes an arm about as far as changing ones do. Legs only strike a pose.
    """
    speeds, reaches = [], []
    for seed in range(N_TRIALS):
        paths = shaken, held = walk(seed, TRIAL_STEPS, False), walk(seed, TRIAL_STEPS, True)
        if min(map(len, paths)) < TRIAL_STEPS / 3:
            continue
        speeds.append(_late_speed(shaken, space))
        if is_mostly_still(shaken[:-1], shaken[1:], space) or _late_speed(held, space) > _AT_REST * speeds[-1]:
            return None
        reaches.append([space.distance(path[:1], path).max() for path in paths])
    if not reaches:
        return None
    shaken_reach, held_reach = np.mean(reaches, axis=0)
    return float(np.mean(speeds)) if held_reach < _HELD_REACH * shaken_reach else None


def _late_speed(path: np.ndarray, space: GoalSpace) -> float:
    late = path[len(path) // 2 :]
    return float(space.distance(late[:-1], late[1:]).mean())
