"""Which intention is acting in each env, and what the episodes so far have earned."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sb3_goalgan.sacx.schedulers import Scheduler

_STATS_WINDOW = 300


class FinishedSchedule(NamedTuple):
    """An episode's tasks, and every task's return from the start of each slot, shape (n_slots, n_tasks)."""

    tasks: tuple[int, ...]
    returns: np.ndarray


class Schedules:
    """The running schedule of each env. Every episode serves one external task, drawn at its start.

    :param scheduler: Chooses the tasks
    :param external: Numbers of the external tasks
    :param switch_every: Steps in a slot
    """

    def __init__(
        self,
        scheduler: Scheduler,
        external: Sequence[int],
        n_envs: int,
        switch_every: int,
        gamma: float,
        rng: np.random.Generator,
    ) -> None:
        self.scheduler, self.external, self.switch_every, self.gamma, self.rng = (
            scheduler,
            external,
            switch_every,
            gamma,
            rng,
        )
        #: (task, the reward that it earned itself) of the latest slots.
        self.recent_slots: deque[tuple[int, float]] = deque(maxlen=_STATS_WINDOW)
        self._steps = np.zeros(n_envs, dtype=int)
        self._acting = np.zeros(n_envs, dtype=int)
        self._serving = np.zeros(n_envs, dtype=int)
        self._schedules: list[tuple[int, ...]] = [()] * n_envs
        self._slot_returns: list[list[np.ndarray]] = [[] for _ in range(n_envs)]
        self._discounted = np.zeros((n_envs, len(scheduler.weights)))
        self._own = np.zeros(n_envs)

    def acting(self) -> np.ndarray:
        """Return each env's task for the coming step. Call it once for each step."""
        for env in np.flatnonzero(self._steps % self.switch_every == 0):
            if self._steps[env] == 0:
                self._serving[env] = self.rng.choice(self.external)
            chances = self.scheduler.probabilities(int(self._serving[env]), self._schedules[env])
            self._acting[env] = task = int(self.rng.choice(len(chances), p=chances))
            self._schedules[env] += (task,)
        return self._acting

    def is_mixed(self, env: int) -> bool:
        """Whether an auxiliary has acted in the env's running episode."""
        return any(self._schedules[env])

    def record(self, rewards: np.ndarray, dones: np.ndarray) -> list[FinishedSchedule]:
        """Note the step's rewards, shape (n_envs, n_tasks), and return the schedules of the episodes that ended."""
        self._discounted += (self.gamma ** (self._steps % self.switch_every))[:, None] * rewards
        self._own += rewards[np.arange(len(rewards)), self._acting]
        self._steps += 1
        for env in np.flatnonzero(dones | (self._steps % self.switch_every == 0)):
            self._slot_returns[env].append(self._discounted[env].copy())
            self.recent_slots.append((int(self._acting[env]), float(self._own[env])))
            self._discounted[env] = self._own[env] = 0
        return [self._finish_episode(env) for env in np.flatnonzero(dones).tolist()]

    def _finish_episode(self, env: int) -> FinishedSchedule:
        returns = np.array(self._slot_returns[env])
        for slot in reversed(range(len(returns) - 1)):
            returns[slot] += self.gamma**self.switch_every * returns[slot + 1]
        finished = FinishedSchedule(self._schedules[env], returns)
        self._steps[env], self._schedules[env], self._slot_returns[env] = 0, (), []
        return finished
