"""Goal bounds and scaling, and the outcomes of episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")


def per_axis(value: ArrayLike, n_dims: int, name: str) -> np.ndarray:
    """Return one finite number for each goal axis. A single number stands for all of them."""
    array = np.asarray(value, dtype=np.float64)
    if array.shape not in ((), (n_dims,)):
        raise ValueError(
            f"`{name}` has shape {array.shape}, but goals have shape ({n_dims},). "
            f"Give one number, or one for each of the {n_dims} goal axes."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"`{name}` is {array.tolist()}, which is not finite. Give the range that goals really take.")
    return np.broadcast_to(array, n_dims).copy()


def as_goals(goals: ArrayLike, n_dims: int) -> np.ndarray:
    """Return ``goals`` as a finite, non-empty array of shape (n, n_dims)."""
    array = np.array(goals, dtype=np.float64)
    if array.ndim != 2 or array.shape[1] != n_dims or not len(array):
        raise ValueError(f"Got goals of shape {array.shape}. Give at least one goal, each with {n_dims} numbers.")
    if not np.isfinite(array).all():
        raise ValueError("Got a goal that is not finite. Give goals without NaN or infinity.")
    return array


@dataclass(frozen=True)
class GoalSpace:
    """The box that goals are drawn from, and how close counts as reached.

    :param low: Lower corner, shape (n_dims,)
    :param high: Upper corner; an axis with ``low == high`` is constant
    :param tolerance: Success radius along each axis
    """

    low: np.ndarray
    high: np.ndarray
    tolerance: np.ndarray

    def __post_init__(self) -> None:
        if (self.low > self.high).any():
            raise ValueError(f"`low` {self.low.tolist()} exceeds `high` {self.high.tolist()}. Swap those bounds.")
        if (self.tolerance <= 0).any():
            raise ValueError(f"`tolerance` is {self.tolerance.tolist()}. Give the success radius, above zero.")

    @classmethod
    def of(cls, n_dims: int, low: ArrayLike, high: ArrayLike, tolerance: ArrayLike) -> GoalSpace:
        """Build a space from numbers or lists."""
        return cls(
            per_axis(low, n_dims, "low"), per_axis(high, n_dims, "high"), per_axis(tolerance, n_dims, "tolerance")
        )

    @property
    def n_dims(self) -> int:
        return len(self.low)

    @property
    def centre(self) -> np.ndarray:
        return (self.low + self.high) / 2

    @property
    def half_width(self) -> np.ndarray:
        """Half the box's extent, but at least the tolerance, so that it is safe to divide by."""
        return np.maximum((self.high - self.low) / 2, self.tolerance)

    def fold(self, goals: np.ndarray) -> np.ndarray:
        """Mirror goals into the box. Clipping would pile them up on its faces, where they are hardest to reach."""
        return np.clip(2 * np.clip(goals, self.low, self.high) - goals, self.low, self.high)

    def distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Distance in tolerances: at most 1 means reached."""
        return np.sqrt(np.square((a - b) / self.tolerance).sum(-1))

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high, (n, self.n_dims))

    def sample_around(self, centres: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
        """Draw one goal uniformly within ``radius`` tolerances of each centre."""
        directions = rng.normal(size=centres.shape)
        lengths = radius * rng.random((len(centres), 1)) ** (1 / self.n_dims)
        return self.fold(
            centres + directions / np.linalg.norm(directions, axis=1, keepdims=True) * lengths * self.tolerance
        )

    def grown_to(self, points: np.ndarray, axes: np.ndarray) -> GoalSpace:
        """Widen the box on the masked ``axes`` until it holds ``points``."""
        return replace(
            self,
            low=np.where(axes, np.minimum(self.low, points.min(0)), self.low),
            high=np.where(axes, np.maximum(self.high, points.max(0)), self.high),
        )


class Source(IntEnum):
    """Who chose an episode's goal."""

    TASK = 0
    CURRICULUM = 1
    CALLER = 2


@dataclass(frozen=True)
class Episodes:
    """Finished episodes, one row each.

    :param goals: What each was asked to reach, shape (n, n_dims)
    :param successes: Whether it came within the tolerance at any step, shape (n,)
    :param sources: A :class:`Source` for each goal, shape (n,)
    :param paths: Evenly timed achieved goals from the first state to the last, shape (n, n_points, n_dims)
    :param lengths: Steps taken, shape (n,)
    """

    goals: np.ndarray
    successes: np.ndarray
    sources: np.ndarray
    paths: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.goals)

    def __getitem__(self, rows: np.ndarray | slice) -> Episodes:
        return Episodes(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Episodes]) -> Episodes:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def starts(self) -> np.ndarray:
        return self.paths[:, 0]

    def sample_visited(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw ``n`` visited states, in proportion to the time spent there."""
        rows = rng.choice(len(self), n, p=self.lengths / self.lengths.sum())
        return self.paths[rows, rng.integers(self.paths.shape[1], size=n)]


@dataclass(frozen=True)
class GoalSurvey:
    """What an env tells a curriculum about its goals before training.

    :param space: Bounds and tolerance
    :param open_axes: Axes whose bounds were inferred, and so grow with the states that the agent visits
    :param starts: Achieved goals at some resets
    :param task_goals: The env's own goals at those resets
    :param reward_range: Reward for a miss and for a hit, or None if the reward is not of that kind
    :param walls: Rectangles (x_low, y_low, x_high, y_high) to draw, shape (n, 4)
    """

    space: GoalSpace
    open_axes: np.ndarray
    starts: np.ndarray
    task_goals: np.ndarray
    reward_range: tuple[float, float] | None
    walls: np.ndarray
