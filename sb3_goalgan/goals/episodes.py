"""The outcomes of episodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum

import numpy as np


class Source(IntEnum):
    """Who chose an episode's goal."""

    TASK = 0
    CURRICULUM = 1
    CALLER = 2


@dataclass(frozen=True)
class Episodes:
    """Finished episodes, one row each.

    :param goals: What each was asked to reach, shape (n, n_dims)
    :param successes: Whether it reached that goal at any step, shape (n,)
    :param sources: A :class:`Source` for each goal, shape (n,)
    :param paths: Evenly timed achieved goals from the first state to the last, shape (n, n_points, n_dims)
    :param lengths: Steps taken, shape (n,)
    :param solved_at_start: Whether it began at its goal, shape (n,); by default none did
    :param mixed: Whether a policy that ignores the goal acted for a part of it, shape (n,); by default none did
    """

    goals: np.ndarray
    successes: np.ndarray
    sources: np.ndarray
    paths: np.ndarray
    lengths: np.ndarray
    solved_at_start: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=bool))
    mixed: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=bool))

    def __post_init__(self) -> None:
        for name in ("solved_at_start", "mixed"):
            if not len(getattr(self, name)):
                object.__setattr__(self, name, np.zeros(len(self), dtype=bool))

    def __len__(self) -> int:
        return len(self.goals)

    def __getitem__(self, rows: np.ndarray | slice) -> Episodes:
        return Episodes(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Episodes]) -> Episodes:
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    @property
    def starts(self) -> np.ndarray:
        return self.paths[:, 0]

    @property
    def is_telling(self) -> np.ndarray:
        """Which outcomes say how hard their goal is."""
        return ~(self.solved_at_start | self.mixed)

    def sample_visited(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw ``n`` visited states, in proportion to the time spent there."""
        rows = rng.choice(len(self), n, p=self.lengths / self.lengths.sum())
        return self.paths[rows, rng.integers(self.paths.shape[1], size=n)]
