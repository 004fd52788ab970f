"""Infer the geometry of an env's goals from examples of them, and from its verdict on pairs."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sb3_goalgan.goals.space import GoalSpace

#: Whether a state, the first argument, reaches a goal.
Reached = Callable[[np.ndarray, np.ndarray], bool]
#: Ranges that angles come in, beside the declared one.
_TURNS = ((-np.pi, np.pi), (0, 2 * np.pi), (-180, 180), (0, 360), (-1, 1), (0, 1))
#: Offsets that are tried along each axis, so that goals may be in any ordinary unit.
_OFFSETS = 2.0 ** np.arange(-20, 21)
_BISECTIONS = 8


@dataclass(frozen=True)
class Examples:
    """Valid goals of an env, each of shape (n, n_dims), and the bounds that it declares, which no probe leaves.

    :param path: Achieved goals at successive steps
    :param whole: Whether the goals' type holds whole numbers only
    """

    starts: np.ndarray
    task_goals: np.ndarray
    path: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    whole: bool

    @property
    def points(self) -> np.ndarray:
        return np.vstack([self.starts, self.task_goals, self.path])


def infer_kinds(examples: Examples, reached: Reached) -> GoalSpace:
    """Return a space with the kind of each axis. Its box holds the examples, and all of each circle and sphere."""
    points, goal = examples.points, examples.task_goals[0]
    ends = np.vstack([examples.starts, examples.task_goals])
    low, high = ends.min(0), ends.max(0)
    whole = examples.whole | ((points == points.round()).all(0) & (np.ptp(examples.path, axis=0) > 0))
    spheres: list[tuple[int, int]] = []
    antipodal: list[tuple[int, int]] = []
    angles = []
    for start, stop in _unit_runs(points, whole):
        low[start:stop], high[start:stop] = -1, 1
        opposite = goal.copy()
        opposite[start:stop] *= -1
        same = _within(opposite, examples) and reached(opposite, goal)
        (antipodal if same else spheres).append((start, stop))
    in_runs = [axis for run in spheres + antipodal for axis in range(*run)]
    for axis in np.setdiff1d(np.flatnonzero(~whole), in_runs).tolist():
        if (turn := _turn(axis, examples, reached)) is not None:
            low[axis], high[axis] = turn
            angles.append((axis, float(turn[1] - turn[0])))
    low, high = (np.clip(corner, examples.least, examples.greatest) for corner in (low, high))
    # Declared bounds are sometimes wrong, and the examples never are.
    low, high = np.minimum(low, ends.min(0)), np.maximum(high, ends.max(0))
    integers = tuple(np.flatnonzero(whole).tolist())
    return GoalSpace(low, high, np.ones(len(low)), tuple(angles), integers, tuple(spheres), tuple(antipodal))


def probe_tolerance(kinds: GoalSpace, examples: Examples, reached: Reached) -> np.ndarray:
    """Return how far a state may lie from a goal along each axis."""
    tolerance = np.array([_radius(axis, kinds, examples, reached) for axis in range(kinds.n_dims)])
    for start, stop in kinds.spheres + kinds.antipodal:
        tolerance[start:stop] = tolerance[start:stop].min()
    return tolerance


def settle_bounds(space: GoalSpace, examples: Examples) -> tuple[GoalSpace, np.ndarray]:
    """Pin the axes that a curriculum should leave alone. Return the space, and the axes on which it may grow.

    An axis is pinned if success ignores it. So it is if the goals vary, but not along it, and the starts agree with
    them: the height of a block that is pushed over a table.
    """
    goals, tolerance = examples.task_goals, space.tolerance
    goals_vary = np.ptp(goals, axis=0) > 1e-3 * tolerance
    agree = np.ptp(np.vstack([examples.starts, goals]), axis=0) < tolerance
    pinned = np.isinf(tolerance) | (~goals_vary & goals_vary.any() & agree)
    low, high = (np.where(pinned, goals[0], corner) for corner in (space.low, space.high))
    return replace(space, low=low, high=high), ~pinned


def _unit_runs(points: np.ndarray, whole: np.ndarray) -> list[tuple[int, int]]:
    """Return the runs of 2 to 4 axes that have a length of 1 in every example, the shortest first."""
    varies, free, runs = np.ptp(points, axis=0) > 1e-9, ~whole, []
    for size in (2, 3, 4):
        for start in range(points.shape[1] - size + 1):
            run = slice(start, start + size)
            is_unit = np.allclose(np.linalg.norm(points[:, run], axis=1), 1, rtol=0, atol=1e-4)
            if is_unit and free[run].all() and varies[run].sum() >= 2:
                runs.append((start, start + size))
                free[run] = False
    return runs


def _turn(axis: int, examples: Examples, reached: Reached) -> tuple[float, float] | None:
    """Return the range of an axis whose two ends are one goal, and whose middle is another."""
    values, declared = examples.points[:, axis], (examples.least[axis], examples.greatest[axis])
    for low, high in (*_TURNS, declared) if np.isfinite(declared).all() else _TURNS:
        first, middle, last = probes = np.tile(examples.task_goals[0], (3, 1))
        probes[:, axis] = low + (high - low) * np.array([1e-5, 0.5, 1 - 1e-5])
        fits = low - 1e-6 <= values.min() and values.max() <= high + 1e-6 and _within(probes, examples)
        if fits and reached(last, first) and not reached(middle, first):
            return low, high
    return None


def _radius(axis: int, kinds: GoalSpace, examples: Examples, reached: Reached) -> float:
    goal, whole = examples.task_goals[0], axis in kinds.integers
    radii = []
    for sign, bound in ((1, examples.greatest[axis]), (-1, examples.least[axis])):

        def state_at(offset: float, sign: int = sign) -> np.ndarray:
            return kinds.project(goal + sign * offset * (np.arange(len(goal)) == axis))

        def is_hit(offset: float) -> bool:
            state = state_at(offset)
            return not _within(state, examples) or reached(state, goal)

        room = sign * (bound - goal[axis])
        offsets = np.append(_OFFSETS[room > _OFFSETS], [room] if 0 < room < _OFFSETS[-1] else [])
        if (outside := next((offset for offset in offsets if not is_hit(offset)), None)) is None:
            continue
        inside = outside / 2
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_hit(middle) else (inside, middle)
        radii.append(np.linalg.norm(kinds.offset(goal, state_at(outside))) - 0.5 * whole)
    return float(np.mean(radii)) if radii else np.inf


def _within(points: np.ndarray, examples: Examples) -> bool:
    """Whether probes keep to the declared bounds, on the axes where the examples do."""
    seen = examples.task_goals[0]
    return bool(((np.minimum(examples.least, seen) <= points) & (points <= np.maximum(examples.greatest, seen))).all())
