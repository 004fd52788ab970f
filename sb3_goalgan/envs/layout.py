"""Mazes from text, and the arenas that goal tasks play in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from sb3_goalgan.goals import GoalSpace

MAX_SIDE = 100
TEST_GOALS_PER_SIDE = 4


@dataclass(frozen=True)
class Arena:
    """Where goals can be.

    :param space: The goal box, which may include places that cannot be reached
    :param regions: Equally large boxes (low, high) that can be reached, shape (n, 2, n_dims)
    :param test_goals: The fixed goals that coverage is measured on
    :param walls: Rectangles (x_low, y_low, x_high, y_high), shape (n, 4)
    """

    space: GoalSpace
    regions: np.ndarray
    test_goals: np.ndarray
    walls: np.ndarray

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        low, high = self.regions[rng.integers(len(self.regions))]
        return low + (high - low) * rng.random(len(low))


def grid_points(n_per_side: int) -> np.ndarray:
    """Return the centres of an n x n grid over the unit square that is centred on the origin."""
    offsets = (np.arange(n_per_side) + 0.5) / n_per_side - 0.5
    return np.stack(np.meshgrid(offsets, offsets), axis=-1).reshape(-1, 2)


class Layout:
    """A maze whose start cell is centred at (0, 0), with x along columns and y along rows.

    :param text: Rows of ``#`` (wall), ``.`` (free) and one ``S`` (start), as a string or a list of strings.
        Whatever lies outside them is wall.
    :param cell_size: Side of a cell
    """

    def __init__(self, text: str | Sequence[str], cell_size: float) -> None:
        if not 0 < cell_size < np.inf:
            raise ValueError(f"`cell_size` is {cell_size}. Give a length above zero.")
        cells = _parse(text)
        edge = np.concatenate([cells[0], cells[-1], cells[:, 0], cells[:, -1]])
        if (edge != "#").any():
            cells = np.pad(cells, 1, constant_values="#")
        self.cell_size = cell_size
        self._wall = (cells == "#").T
        self._start = np.argwhere(cells.T == "S")[0]

    def is_wall(self, points: np.ndarray) -> np.ndarray:
        cells = np.floor(points / self.cell_size + 0.5).astype(int) + self._start
        return self._wall.take(np.ravel_multi_index(cells.T, self._wall.shape, mode="clip"))

    def wall_rectangles(self) -> np.ndarray:
        """Cover the walls with few rectangles, since each one costs collision checks."""
        left = self._wall.copy()
        rectangles = []
        for x, y in np.argwhere(self._wall):
            if left[x, y]:
                width = np.cumprod(left[x:, y]).sum()
                height = np.cumprod(left[x : x + width, y:].all(0)).sum()
                left[x : x + width, y : y + height] = False
                rectangles.append([x, y, x + width, y + height])
        return (np.array(rectangles) - np.tile(self._start, 2) - 0.5) * self.cell_size

    def arena(self, tolerance: float) -> Arena:
        """Return the arena of the cells that connect to the start."""
        components, _ = ndimage.label(~self._wall)
        centres = (np.argwhere(components == components[tuple(self._start)]) - self._start) * self.cell_size
        regions = np.stack([centres - self.cell_size / 2, centres + self.cell_size / 2], axis=1)
        test_goals = (centres[:, None] + grid_points(TEST_GOALS_PER_SIDE) * self.cell_size).reshape(-1, 2)
        space = GoalSpace.of(2, regions.min((0, 1)), regions.max((0, 1)), tolerance)
        return Arena(space, regions, test_goals, self.wall_rectangles())


def _parse(text: str | Sequence[str]) -> np.ndarray:
    if not isinstance(text, str):
        if not all(isinstance(row, str) for row in text):
            raise ValueError("A layout is made of text. Give a string, or a list of strings such as '#S..#'.")
        text = "\n".join(row.rstrip("\r\n") for row in text)
    rows = [row.strip() for row in text.removeprefix("\ufeff").strip().splitlines()]
    width = max(map(len, rows), default=0)
    if max(len(rows), width) > MAX_SIDE:
        raise ValueError(
            f"The layout is too large: {len(rows)} rows of up to {width} cells. Keep both to {MAX_SIDE} or fewer."
        )
    for number, row in enumerate(rows, 1):
        if unknown := set(row) - set("#.S"):
            raise ValueError(
                f"Layout row {number}, {row!r}, has the unknown character {min(unknown)!r}. "
                "Use only '#' for a wall, '.' for a free cell and 'S' for the start."
            )
        if len(row) != len(rows[0]):
            raise ValueError(
                f"The layout is ragged: row {number}, {row!r}, has {len(row)} cells and row 1 has {len(rows[0])}. "
                "Make every row the same length."
            )
    if (n_starts := sum(row.count("S") for row in rows)) != 1:
        raise ValueError(f"The layout has {n_starts} start cells. Mark exactly one free cell with 'S'.")
    return np.array([list(row) for row in rows])
