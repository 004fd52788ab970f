"""A memory of points that keeps them apart."""

from typing import Any

import numpy as np

from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.samplers.neighbours import k_nearest, kd_tree

CAPACITY = 4096
_COARSENING = 1.25


class Archive:
    """Points at least ``spacing`` tolerances apart, each with a count of the additions that fell nearest to it.

    It holds the old goals of Algorithm 1, and also the visited states. Past ``capacity`` points the spacing grows,
    so that time and memory stay flat however long the run and whatever the dimension.
    """

    def __init__(self, space: GoalSpace, spacing: float, capacity: int = CAPACITY) -> None:
        self.space = space
        self.spacing = spacing
        self.capacity = capacity
        self._points = space.embed(np.empty((0, space.n_dims)))
        self.counts = np.empty(0)

    def __len__(self) -> int:
        return len(self._points)

    @property
    def points(self) -> np.ndarray:
        return self.space.lift(self._points)

    def add(self, points: np.ndarray) -> None:
        self._merge(self.space.embed(points), np.ones(len(points)))
        while len(self) > self.capacity:
            self.spacing *= _COARSENING
            points, counts = self._points, self.counts
            self._points, self.counts = points[:0], counts[:0]
            self._merge(points, counts)

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """Return the index of the stored point that is nearest to each of ``points``."""
        return k_nearest(self._points, self.space.embed(points))[1][:, 0]

    def densities(self, n_neighbours: int) -> np.ndarray:
        """Return, for each point, the counts of the ``n_neighbours`` nearest over the square of how far they reach.

        The square serves in any dimension: a higher power would let a few outliers outweigh everything else.
        """
        distances, nearest = k_nearest(self._points, self._points, n_neighbours)
        return self.counts[nearest].sum(1) / np.maximum(distances[:, -1], self.spacing) ** 2

    def sample(self, n: int, rng: np.random.Generator, weights: np.ndarray | None = None) -> np.ndarray:
        return self.points[rng.choice(len(self), n, p=None if weights is None else weights / weights.sum())]

    def state_dict(self) -> dict[str, Any]:
        return {"points": self._points.copy(), "counts": self.counts.copy(), "spacing": self.spacing}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._points, self.counts, self.spacing = state["points"].copy(), state["counts"].copy(), state["spacing"]

    def _merge(self, points: np.ndarray, counts: np.ndarray) -> None:
        if len(self) and len(points):
            distances, nearest = k_nearest(self._points, points)
            known = distances[:, 0] < self.spacing
            self.counts = self.counts + np.bincount(nearest[known, 0], counts[known], minlength=len(self))
            points, counts = points[~known], counts[~known]
        tree, free = kd_tree(points), np.ones(len(points), dtype=bool)
        kept, totals = [], []
        for index, point in enumerate(points):
            if free[index]:
                close = np.array(tree.query_ball_point(point, np.nextafter(self.spacing, 0)))
                kept.append(index)
                totals.append(counts[close[free[close]]].sum())
                free[close] = False
        self._points, self.counts = np.vstack([self._points, points[kept]]), np.concatenate([self.counts, totals])
