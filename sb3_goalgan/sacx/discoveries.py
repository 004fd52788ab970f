"""Where in the replay buffer each task was first paid, episode by episode."""

from collections.abc import Callable

import numpy as np

#: The latest that are remembered for each task.
MAX_DISCOVERIES = 2000
#: Mean number of steps by which a favoured window starts before its discovery.
MEAN_LEAD = 6
#: A task gets n / (n + this) of its share of favoured windows, so that its first few discoveries are not overfitted.
_PRIOR = 5
_RECORD = np.dtype([("env", np.int32), ("row", np.int64), ("first_row", np.int64), ("reward", np.float32)])


class Discoveries:
    """A *discovery* is the first step of an episode that pays a task, or one that pays clearly more than that did."""

    def __init__(self, n_tasks: int, n_envs: int) -> None:
        self._records = np.zeros((n_tasks, MAX_DISCOVERIES), dtype=_RECORD)
        self._n_added = np.zeros(n_tasks, dtype=np.int64)
        #: For each env and task, the first row of the trajectory with the latest discovery, and what that paid.
        self._trajectories = np.full((n_envs, n_tasks), -1)
        self._best = np.zeros((n_envs, n_tasks), dtype=np.float32)

    @property
    def counts(self) -> np.ndarray:
        return np.minimum(self._n_added, MAX_DISCOVERIES)

    def add(
        self, rows: np.ndarray, first_rows: np.ndarray, rewards: np.ndarray, paid: np.ndarray, margins: np.ndarray
    ) -> np.ndarray:
        """Note one step of every env, and return which of ``rewards``, shape (n_envs, n_tasks), are discoveries.

        :param margins: For each task, how much more is clearly more
        """
        discovered = paid & ((self._trajectories != first_rows[:, None]) | (rewards > self._best + margins))
        for env, task in np.argwhere(discovered).tolist():
            self._trajectories[env, task], self._best[env, task] = first_rows[env], rewards[env, task]
            self.append(task, env, rows[env], first_rows[env], rewards[env, task])
        return discovered

    def pass_over(self, task: int, first_rows: np.ndarray, envs: np.ndarray) -> None:
        """Count nothing as a discovery of ``task`` in the running trajectories of ``envs``."""
        self._trajectories[envs, task], self._best[envs, task] = first_rows[envs], np.inf

    def append(self, task: int, env: int, row: int, first_row: int, reward: float) -> None:
        self._records[task, self._n_added[task] % MAX_DISCOVERIES] = env, row, first_row, reward
        self._n_added[task] += 1

    def prune(self, least_rewards: np.ndarray, holds: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        """Forget the steps that have been overwritten, and those that a task has outgrown by earning far more."""
        for task, count in enumerate(self.counts):
            records = np.roll(self._records[task, :count], -self._n_added[task])
            kept = records[(records["reward"] > least_rewards[task]) & holds(records["env"], records["row"])]
            self._records[task, : len(kept)], self._n_added[task] = kept, len(kept)

    def draw(self, tasks: np.ndarray, share: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Choose about ``share`` of ``tasks``. Return their places, and an env and a row before a discovery of each."""
        counts = self.counts[tasks]
        chosen = np.flatnonzero(rng.random(len(tasks)) < share * counts / (counts + _PRIOR))
        records = self._records[tasks[chosen], rng.integers(counts[chosen])]
        leads = rng.geometric(1 / (MEAN_LEAD + 1), len(chosen)) - 1
        return chosen, records["env"], np.maximum(records["row"] - leads, records["first_row"])

    def select(self, sources: np.ndarray) -> None:
        """Keep the tasks ``sources``, in that order. A -1 stands for a new one."""
        self._records, self._n_added = self._records[sources], np.where(sources < 0, 0, self._n_added[sources])
        self._trajectories, self._best = (
            np.where(sources < 0, -1, self._trajectories[:, sources]),
            self._best[:, sources],
        )
