"""Put every task's rewards on one scale, so that one learning rate and one entropy weight suit them all."""

from typing import Any

import numpy as np
import torch as th

from sb3_goalgan import migrations

#: The *usual* range of a task reaches as far as its rewards have in this many steps.
N_TO_BE_USUAL = 5
#: A rarer reward may be the one that the task is about. It counts for up to this many usual ranges above the rest.
HEADROOM = 2.0


class RewardScales:
    """Maps the range of each task's recent rewards, with 0 included, to [0, 1].

    One odd reward would squeeze all others into a sliver of that, so it is clipped until its like has recurred.
    There is no headroom below: the actor maximises log Q, which tells actions apart best where values are near 0.
    """

    def __init__(self, n_tasks: int) -> None:
        self.lowest, self.highest, self._middle = np.zeros((3, n_tasks), dtype=np.float32)
        #: For this period and the last, the furthest steps on each side, ascending.
        self._records = np.zeros((2, N_TO_BE_USUAL, 2, n_tasks), dtype=np.float32)
        #: Steps in this period.
        self._age = 0

    def update(self, rewards: np.ndarray, memory: int) -> np.ndarray:
        """Take in one step of all envs, shape (n, n_tasks), and return which are in the upper half of the usual range.

        :param memory: Steps for which a reward must count, since it can be replayed. It is gone after twice as many.
        """
        if self._age >= memory:
            self._records, self._age = np.stack([np.zeros_like(self._records[0]), self._records[0]]), 0
        self._age += 1
        # A step counts once, so that a glitch which all envs share is still one.
        self._take_in(np.stack([-rewards.min(0), rewards.max(0)])[None])
        return rewards > self._middle

    def covers(self, extremes: np.ndarray) -> bool:
        """Whether rewards as far out as ``extremes``, shape (2, n_tasks), are among those remembered."""
        return bool((extremes * [[-1], [1]] <= self._records.max((0, 1))).all())

    def add_stored(self, rewards: np.ndarray) -> None:
        """Take in rewards of separate steps, shape (n, n_tasks), that were collected elsewhere."""
        self._age = 0
        self._take_in(np.stack([-rewards, rewards], axis=1))

    def scale(self, rewards: th.Tensor, terminated: th.Tensor, gamma: float) -> th.Tensor:
        """Scale rewards of shape (n_tasks, n, L).

        After termination the raw reward is 0 for ever. Where that scales to more than 0, the last step is credited
        with all of it; otherwise an agent on a reward of -1 a step would stop wanting to finish.
        """
        lowest, highest = (
            th.as_tensor(bound, device=rewards.device)[:, None, None] for bound in (self.lowest, self.highest)
        )
        extent = th.where(highest > lowest, highest - lowest, 1)
        return (rewards.clamp(lowest, highest) - lowest * (1 + terminated * gamma / (1 - gamma))) / extent

    def _take_in(self, outward: np.ndarray) -> None:
        """``outward`` has shape (n, 2, n_tasks): how far each step went below 0, and how far above."""
        if self._age > 1 and (outward <= self._records[0, 0]).all():
            return
        self._records[0] = np.sort(np.concatenate([self._records[0], outward]), axis=0)[-N_TO_BE_USUAL:]
        records = np.sort(np.concatenate(self._records), axis=0)
        (below, above), best = records[-N_TO_BE_USUAL], records[-1, 1]
        self._middle = (above - below) / 2
        # Where nothing is usual but 0, as with a sparse reward's first payments, there is nothing to squeeze.
        highest = np.where(above + below > 0, np.minimum(best, above + HEADROOM * (above + below)), best)
        # Without a reward to go by, the scale stays the one that the critic has learned.
        known = highest + below > 0
        self.lowest, self.highest = np.where(known, -below, self.lowest), np.where(known, highest, self.highest)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrations.upgrade_reward_scales(state, N_TO_BE_USUAL))
