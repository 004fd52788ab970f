"""The geometry of goals: which are valid, and how far apart they lie."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

ACHIEVED, DESIRED = GOAL_KEYS = ("achieved_goal", "desired_goal")
#: Rounds of clipping and normalising that bring a unit vector into a box.
_ALTERNATIONS = 8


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
    """The box that goals are drawn from, what a valid goal is, and the distance between two.

    Whether a goal was *reached* is the env's to judge. The tolerance is only the unit of length.

    :param low: Lower corner, shape (n_dims,)
    :param high: Upper corner; an axis with ``low == high`` is constant
    :param tolerance: Success radius along each axis; infinite on an axis that success ignores
    :param angles: (axis, period) of each axis that wraps round
    :param integers: Axes that take whole numbers only, such as cells and bits
    :param spheres: (start, stop) of each run of axes with a length of 1: a heading, a direction or a quaternion
    :param antipodal: The same, for runs in which q and -q are one goal
    """

    low: np.ndarray
    high: np.ndarray
    tolerance: np.ndarray
    angles: tuple[tuple[int, float], ...] = ()
    integers: tuple[int, ...] = ()
    spheres: tuple[tuple[int, int], ...] = ()
    antipodal: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        if (self.low > self.high).any():
            raise ValueError(f"`low` {self.low.tolist()} exceeds `high` {self.high.tolist()}. Swap those bounds.")
        if (self.tolerance <= 0).any():
            raise ValueError(f"`tolerance` is {self.tolerance.tolist()}. Give the success radius, above zero.")

    @classmethod
    def of(cls, n_dims: int, low: ArrayLike, high: ArrayLike, tolerance: ArrayLike) -> GoalSpace:
        """Build a space of linear axes from numbers or lists."""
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
        return np.maximum((self.high - self.low) / 2, np.nan_to_num(self.tolerance, posinf=1))

    def offset(self, origins: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The shortest way from each origin to its goal, in the goals' own units."""
        offset = np.subtract(goals, origins, dtype=np.float64)
        for axis, period in self.angles:
            offset[..., axis] = (offset[..., axis] + period / 2) % period - period / 2
        for start, stop in self.antipodal:
            a, b = (np.broadcast_to(points, offset.shape)[..., start:stop] for points in (origins, goals))
            offset[..., start:stop] = np.where((a * b).sum(-1, keepdims=True) < 0, -b, b) - a
        return offset

    def distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Distance in tolerances."""
        return np.sqrt(np.square(self.offset(a, b) / self.tolerance).sum(-1))

    def embed(self, goals: np.ndarray) -> np.ndarray:
        """Map goals to points whose Euclidean distance is, for near ones, :meth:`distance`.

        Means, trees and networks work on these: an angle becomes a circle, and q and -q become one point.
        """
        points = goals / self.tolerance
        parts = [points]
        for axis, period in self.angles:
            turn, radius = goals[..., [axis]] * 2 * np.pi / period, period / (2 * np.pi * self.tolerance[axis])
            parts += [radius * np.cos(turn), radius * np.sin(turn)]
            points[..., axis] = 0
        for start, stop in self.antipodal:
            square = goals[..., start:stop, None] * goals[..., None, start:stop]
            parts.append(square.reshape(*goals.shape[:-1], (stop - start) ** 2) / (np.sqrt(2) * self.tolerance[start]))
            points[..., start:stop] = 0
        return np.concatenate(parts, axis=-1) if len(parts) > 1 else points

    def lift(self, points: np.ndarray) -> np.ndarray:
        """The inverse of :meth:`embed`: the valid goal nearest to each of ``points``, shape (n, n_embedded)."""
        goals = np.where(self._steps > 0, points[:, : self.n_dims] * self._steps, self.centre)
        rest = points[:, self.n_dims :]
        for axis, period in self.angles:
            goals[:, axis], rest = np.arctan2(rest[:, 1], rest[:, 0]) * period / (2 * np.pi), rest[:, 2:]
        for start, stop in self.antipodal:
            size = stop - start
            square, rest = rest[:, : size**2].reshape(-1, size, size), rest[:, size**2 :]
            goals[:, start:stop] = np.linalg.eigh(square + square.transpose(0, 2, 1))[1][..., -1]
        return self.project(goals)

    def project(self, goals: np.ndarray) -> np.ndarray:
        """Return the nearest valid goals, in or out of the box."""
        goals = np.array(goals, dtype=np.float64)
        for axis, period in self.angles:
            least = self.centre[axis] - period / 2
            goals[..., axis] = (goals[..., axis] - least) % period + least
        for start, stop in self.spheres + self.antipodal:
            run = goals[..., start:stop]
            run[..., 0] += ~run.any(-1)
            run /= np.linalg.norm(run, axis=-1, keepdims=True)
        goals[..., self.integers] = goals[..., self.integers].round()
        return goals

    def fold(self, goals: np.ndarray) -> np.ndarray:
        """Return valid goals, mirrored into the box. Clipping would pile them up on its faces."""
        goals, low, high = self.project(goals), self.low.copy(), self.high.copy()
        whole = list(self.integers)
        low[whole], high[whole] = np.ceil(low[whole]), np.floor(high[whole])
        goals = np.clip(2 * np.clip(goals, low, high) - goals, low, high)
        for _ in range(_ALTERNATIONS if self.spheres or self.antipodal else 0):
            goals = self.project(np.clip(goals, low, high))
        return goals

    def sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw valid goals from the whole box."""
        margin = 0.499 * np.isin(np.arange(self.n_dims), self.integers)
        return self.fold(rng.uniform(self.low - margin, self.high + margin, (n, self.n_dims)))

    def sample_around(self, centres: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
        """Draw one goal uniformly within ``radius`` tolerances of each centre."""
        directions = rng.normal(size=centres.shape)
        lengths = radius * rng.random((len(centres), 1)) ** (1 / self.n_dims)
        return self.moved(centres, directions / np.linalg.norm(directions, axis=1, keepdims=True) * lengths)

    def moved(self, goals: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Add ``moves``, in tolerances, and fold."""
        return self.fold(goals + moves * self._steps)

    def pulled(self, goals: np.ndarray, anchors: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """Bring each goal to within ``reach`` tolerances of its anchor."""
        return anchors + self.offset(anchors, goals) / np.maximum(self.distance(anchors, goals) / reach, 1)[:, None]

    def widened(self, margin: float, limits: np.ndarray) -> GoalSpace:
        """Add ``margin`` tolerances on each side, but stay within ``limits``, shape (2, n_dims)."""
        low, high = self.low - margin * self._steps, self.high + margin * self._steps
        return replace(
            self,
            low=np.minimum(low.clip(min=limits[0]), self.low),
            high=np.maximum(high.clip(max=limits[1]), self.high),
        )

    def grown_to(self, points: np.ndarray, axes: np.ndarray) -> GoalSpace:
        """Widen the box on the masked ``axes`` until it holds ``points``."""
        return replace(
            self,
            low=np.where(axes, np.minimum(self.low, points.min(0)), self.low),
            high=np.where(axes, np.maximum(self.high, points.max(0)), self.high),
        )

    @property
    def _steps(self) -> np.ndarray:
        """The tolerance, but nothing along an axis that success ignores."""
        return np.where(np.isfinite(self.tolerance), self.tolerance, 0)
