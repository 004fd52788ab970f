"""Ring storage for trajectories, with each observation stored once."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.preprocessing import get_obs_shape

from sb3_goalgan.goals import GOAL_KEYS

Layout = dict[str, tuple[tuple[int, ...], np.dtype]]
_OPEN = -1


def stored_dtype(space: gym.Space) -> np.dtype:
    """Floats are stored in single precision, which is what the networks use."""
    return np.dtype(np.float32 if np.issubdtype(space.dtype, np.floating) else space.dtype)  # type: ignore[arg-type]


def observation_layout(spaces: Mapping[str, gym.Space]) -> Layout:
    """Goals keep their precision, since they are judged again."""
    return {
        key: (get_obs_shape(space), np.dtype(space.dtype) if key in GOAL_KEYS else stored_dtype(space))  # type: ignore[misc]
        for key, space in spaces.items()
    }


class Windows(NamedTuple):
    """Where n windows of L steps are stored. Past the end of its trajectory, a window repeats the last."""

    #: Shape (n, L + 1)
    states: np.ndarray
    #: Shape (n, L)
    steps: np.ndarray
    #: Which steps are not such repeats, shape (n, L)
    valid: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Windows":
        return Windows(*(part[chosen] for part in self))


class Trajectories:
    """One ring of rows for each env. A row is an observation and the step taken from it.

    The next observation is the next row, so a trajectory of n steps takes n + 1 rows. Rows have absolute numbers,
    which keep growing past the ring's length; :meth:`locate` maps them to storage.

    :param n_envs: Rings
    :param n_rows: Length of each ring
    :param observations: Shape and dtype of each part of an observation
    :param steps: Shape and dtype of each thing that is stored for a step
    """

    def __init__(self, n_envs: int, n_rows: int, observations: Layout, steps: Layout) -> None:
        self.n_envs, self.n_rows = n_envs, n_rows
        layout = {**observations, **steps, "last_row": ((), np.dtype(np.int64))}
        self.columns = {name: np.zeros((n_envs * n_rows, *shape), dtype) for name, (shape, dtype) in layout.items()}
        self.observation_keys = list(observations)
        self._envs = np.arange(n_envs)
        self.clear()

    def clear(self) -> None:
        self.n_steps = 0
        self._written = np.zeros(self.n_envs, dtype=np.int64)
        self._first_row = np.zeros(self.n_envs, dtype=np.int64)
        self._running = np.zeros(self.n_envs, dtype=bool)

    @property
    def longest_running(self) -> int:
        """Steps in the longest trajectory that has not ended."""
        return int(((self._written - 1 - self._first_row) * self._running).max())

    @property
    def row_bytes(self) -> int:
        return sum(column.strides[0] for column in self.columns.values())

    def locate(self, envs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return envs * self.n_rows + rows % self.n_rows

    def take(self, name: str, places: np.ndarray) -> np.ndarray:
        return self.columns[name].take(places, axis=0)

    def observe(self, places: np.ndarray) -> dict[str, np.ndarray]:
        return {key: self.take(key, places) for key in self.observation_keys}

    def windows(self, envs: np.ndarray, rows: np.ndarray, length: int) -> Windows:
        """Return the windows that start at these steps."""
        last, ahead = self.last_rows(envs, rows)[:, None], rows[:, None] + np.arange(length + 1)
        states = self.locate(envs[:, None], np.minimum(ahead, last))
        return Windows(states, self.locate(envs[:, None], np.minimum(ahead[:, :-1], last - 1)), ahead[:, :-1] < last)

    def add_column(self, name: str, value: object) -> None:
        """Store one more thing for each step. The steps so far have ``value``."""
        self.columns[name] = np.full(self.n_envs * self.n_rows, value)

    def add(
        self,
        obs: dict[str, np.ndarray],
        next_obs: dict[str, np.ndarray],
        step: dict[str, np.ndarray],
        dones: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Store one step of every env. An observation that is not the last ``next_obs`` starts a new trajectory.

        :return: The row of each step, and the first row of its trajectory
        """
        newest = self.locate(self._envs, self._written - 1)
        continues = self._running.copy()
        for key in self.observation_keys:
            stored = self.columns[key].take(newest, axis=0)
            same = stored == obs[key].astype(stored.dtype, copy=False).reshape(stored.shape)
            continues &= same.reshape(self.n_envs, -1).all(1)
        if not continues.all():
            fresh = np.flatnonzero(~continues)
            self.end(fresh)
            self._first_row[fresh], self._running[fresh] = self._written[fresh], True
            self._append(fresh, {key: obs[key][fresh] for key in self.observation_keys})
            newest = self.locate(self._envs, self._written - 1)
        self._write(newest, step)
        self._append(self._envs, next_obs)
        self.n_steps += 1
        if dones.any():
            self.end(np.flatnonzero(dones))
        return self._written - 2, self._first_row.copy()

    def end(self, envs: np.ndarray) -> None:
        """End the running trajectories of ``envs``."""
        for env in envs[self._running[envs]]:
            rows = np.arange(max(self._first_row[env], self._written[env] - self.n_rows), self._written[env])
            self.columns["last_row"][self.locate(env, rows)] = rows[-1]
        self._running[envs] = False

    def holds(self, envs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether these rows have not been overwritten."""
        return rows >= self._written[envs] - self.n_rows

    def last_rows(self, envs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the newest row of the trajectory that each row is in."""
        last = self.columns["last_row"][self.locate(envs, rows)]
        return np.where(last == _OPEN, self._written[envs] - 1, last)

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw ``n`` stored steps uniformly. Return their envs, their rows and their trajectories' last rows."""
        if not self.n_steps:
            raise ValueError("The replay buffer is empty. Add a step before sampling.")
        n_candidates = n + n // 4 + 8
        while True:
            envs = rng.integers(self.n_envs, size=n_candidates)
            written = self._written[envs]
            rows = written - 1 - (rng.random(n_candidates) * np.minimum(written, self.n_rows)).astype(np.int64)
            last = self.last_rows(envs, rows)
            # A trajectory's last row has no step.
            if len(kept := np.flatnonzero(rows < last)[:n]) == n:
                return envs[kept], rows[kept], last[kept]
            n_candidates *= 2

    def latest(self, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return about ``n`` of the newest steps, each env's in order, as :meth:`draw` does."""
        back = np.arange(min(max(n // self.n_envs, 2), self.n_rows), 0, -1)
        envs, rows = self._envs.repeat(len(back)), (self._written[:, None] - back).ravel()
        last = self.last_rows(envs, rows)
        kept = (rows >= 0) & (rows < last)
        return envs[kept], rows[kept], last[kept]

    def survey(self, n: int, flag: str, n_flagged: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the envs and rows of distinct steps: up to ``n`` of all, and ``n_flagged`` of those with ``flag``."""
        envs, slots = np.nonzero(self._by_env(self.columns[flag])[:, : self._written.max()])
        newest = self._written[envs] - 1
        rows = newest - (newest - slots) % self.n_rows
        # The flag of a row without a step is left from an earlier lap.
        flagged = rng.permutation(np.stack([envs, rows], axis=1)[(rows >= 0) & (rows < self.last_rows(envs, rows))])
        drawn = np.stack(self.draw(min(n, 4 * self.n_steps * self.n_envs), rng)[:2], axis=1)
        envs, rows = np.unique(np.vstack([drawn, flagged[:n_flagged]]), axis=0).T
        return envs, rows

    def _append(self, envs: np.ndarray, obs: dict[str, np.ndarray]) -> None:
        places = self.locate(envs, self._written[envs])
        self._write(places, {key: obs[key] for key in self.observation_keys})
        self.columns["last_row"][places] = _OPEN
        self._written[envs] += 1

    def _write(self, places: np.ndarray, values: dict[str, np.ndarray]) -> None:
        for name, value in values.items():
            column = self.columns[name]
            column[places] = value.reshape(len(places), *column.shape[1:])

    def __getstate__(self) -> dict[str, Any]:
        # Rows that were never written stay out of the file.
        used = self._written.max()
        return {
            **vars(self),
            "columns": {name: self._by_env(column)[:, :used] for name, column in self.columns.items()},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, columns={})
        for name, used in state["columns"].items():
            self.columns[name] = np.zeros((self.n_envs * self.n_rows, *used.shape[2:]), used.dtype)
            self._by_env(self.columns[name])[:, : used.shape[1]] = used

    def _by_env(self, column: np.ndarray) -> np.ndarray:
        return column.reshape(self.n_envs, self.n_rows, *column.shape[1:])
