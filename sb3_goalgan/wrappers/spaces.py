"""What an env's spaces declare."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.goals import ACHIEVED, DESIRED, GOAL_KEYS

_GOAL_SPACES = (gym.spaces.Box, gym.spaces.MultiBinary, gym.spaces.MultiDiscrete)


def require_goals(space: gym.Space) -> None:
    if not (isinstance(space, gym.spaces.Dict) and set(GOAL_KEYS) <= set(space.spaces)):
        raise ValueError(
            f"This env has no goals: its observation space is {space}, not a Dict with the keys {GOAL_KEYS}. "
            "Wrap it in AsGoalEnv(env, achieved_goal=..., low=..., high=..., tolerance=...)."
        )


def goal_dims(space: gym.Space, n_frames: int = 1) -> int:
    """Return the length of a goal in one of ``n_frames`` stacked frames, or explain why ``space`` has none."""
    require_goals(space)
    achieved, desired = space[ACHIEVED], space[DESIRED]  # type: ignore[index]
    is_vector = isinstance(desired, _GOAL_SPACES) and len(desired.shape) in (1, 1 + (n_frames > 1))
    if not (is_vector and achieved.shape == desired.shape):
        raise ValueError(
            f"`achieved_goal` is {achieved} and `desired_goal` is {desired}. Make both a flat Box, MultiBinary or "
            "MultiDiscrete of the same length, and put any frame stack outside GoalWrapper."
        )
    return int(np.prod(desired.shape)) // n_frames


def declared_bounds(space: gym.spaces.Dict) -> tuple[np.ndarray, np.ndarray]:
    """Return the range that holds for both goals."""
    lows, highs = zip(*(_bounds(space[key]) for key in GOAL_KEYS), strict=True)
    return np.max(lows, axis=0).astype(float).ravel(), np.min(highs, axis=0).astype(float).ravel()


def as_stored(goals: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return a copy of ``goals`` in the env's own type. A cast alone would turn 2.9 into 2."""
    return (goals if dtype.kind == "f" else np.round(goals)).astype(dtype)


def random_actions(space: gym.Space, seed: int, n: int, hold: bool = False) -> Iterator[Any]:
    """Leave the space's own random stream as it is. With ``hold``, all are equal."""
    space = copy.deepcopy(space)
    space.seed(seed)
    first = space.sample()
    return (copy.copy(first) if hold or not step else space.sample() for step in range(n))


def _bounds(space: gym.Space) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(space, gym.spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, gym.spaces.Box):
        return space.low, space.high
    return np.zeros(space.shape or ()), np.ones(space.shape or ())
