"""Read the meaning of a goal env's ``compute_reward``: its values, and its success radius."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

ComputeReward = Callable[[np.ndarray, np.ndarray, Any], Any]
#: Offsets tried along each axis, 4% apart, so that goals may be in any ordinary unit.
_OFFSETS = np.geomspace(1e-6, 1e6, 700)


@dataclass(frozen=True)
class SparseReward:
    """A reward that takes one value within the tolerance and another outside it."""

    miss: float
    hit: float
    tolerance: np.ndarray


def read_sparse_reward(compute_reward: ComputeReward, goal: np.ndarray, info: dict[str, Any]) -> SparseReward | None:
    """Probe ``compute_reward`` around ``goal``. Return None if the reward is not sparse."""

    def reward_at(offset: np.ndarray) -> float:
        return float(np.squeeze(compute_reward(goal + offset, goal, info)))

    hit = reward_at(np.zeros_like(goal))
    misses, tolerance = set(), np.full(len(goal), np.nan)
    for axis, unit in enumerate(np.eye(len(goal))):
        inside, outside = 0, len(_OFFSETS) - 1
        if (far := reward_at(unit * _OFFSETS[outside])) == hit:
            continue  # The reward ignores this axis.
        while outside - inside > 1:
            middle = (inside + outside) // 2
            inside, outside = (middle, outside) if reward_at(unit * _OFFSETS[middle]) == hit else (inside, middle)
        misses |= {far, reward_at(unit * _OFFSETS[outside])}
        tolerance[axis] = _OFFSETS[inside]
    if len(misses) != 1:
        return None
    return SparseReward(misses.pop(), hit, np.nan_to_num(tolerance, nan=_OFFSETS[-1]))
