"""Put every task's rewards on one scale, so that one learning rate and one entropy weight suit them all."""

from typing import Any

import numpy as np

from sb3_goalgan import migrations

#: The *usual* range of a task reaches as far as its rewards have in this many steps.
N_TO_BE_USUAL = 5
#: A rarer reward may be the one that the task is about. It counts for up to this many usual ranges above the rest.
HEADROOM = 2.0
#: A reading pays in full at its highest so far, or this many of its deviations above its mean if that is nearer.
FULL_DEVIATIONS = 4.0
#: It starts to pay at this share of the way there.
READING_START = 0.15


class RewardScales:
    """Maps the range of each task's recent rewards, with 0 included, to [0, 1].

    One odd reward would squeeze all others into a sliver of that, so it is clipped until its like has recurred.
    There is no headroom below: the actor maximises log Q, which tells actions apart best where values are near 0.

    A reward that ends the episode is paid once, where others can be paid for ever, so it is ranked by its *rate*:
    what would be worth as much if it were paid at every step.

    :param is_reading: Marks the tasks that pay an entry of the observation, whose zero means nothing. Their range
        starts a little above their mean, so they ask for more as the agent gets further.
    """

    def __init__(self, is_reading: np.ndarray) -> None:
        self.is_reading, n_tasks = is_reading, len(is_reading)
        #: A step *pays* a task if its rate is above the middle.
        self.lowest, self.highest, self.middle = np.zeros((3, n_tasks), dtype=np.float32)
        #: For this period and the last, the furthest steps on each side, ascending.
        self._records = np.zeros((2, N_TO_BE_USUAL, 2, n_tasks), dtype=np.float32)
        #: Steps in this period.
        self._age = 0
        #: Of the readings: their number, mean, greatest, and mean absolute and squared deviation.
        self._moments = np.zeros((5, n_tasks))

    def rates(self, rewards: np.ndarray, terminated: np.ndarray, gamma: float, tasks: Any = slice(None)) -> np.ndarray:
        """``terminated`` and ``tasks`` broadcast against ``rewards``."""
        return np.where(terminated & ~self.is_reading[tasks], np.float32(1 - gamma) * rewards, rewards)

    def update(self, rates: np.ndarray, memory: int) -> np.ndarray:
        """Take in one step of all envs, shape (n, n_tasks), and return which pay.

        :param memory: Steps for which a reward must count, since it can be replayed. It is gone after twice as many.
        """
        if self._age >= memory:
            self._records, self._age = np.stack([np.zeros_like(self._records[0]), self._records[0]]), 0
        self._age += 1
        # A step counts once, so that a glitch which all envs share is still one.
        self._take_in(np.stack([-rates.min(0), rates.max(0)])[None])
        self._measure_readings(rates)
        return rates > self.middle

    def cover(self, rates: np.ndarray) -> None:
        """Take in steps that were collected elsewhere, shape (n, n_tasks), unless their like is remembered."""
        outward = np.stack([-rates, rates], axis=1)
        if (outward.max(0) > self._records.max((0, 1)))[:, ~self.is_reading].any():
            self._age = 0
            self._take_in(outward)
        if not self._moments[0, self.is_reading].all():
            self._measure_readings(rates)

    def expect(self, task: int, rates: np.ndarray) -> None:
        """Count these rates as usual for ``task``, though they may never have been paid."""
        outward = np.zeros_like(self._records[0])
        outward[:, :, task] = -rates.min(), rates.max()
        self._take_in(outward)

    def scale(self, rewards: np.ndarray, terminated: np.ndarray, gamma: float, tasks: np.ndarray) -> np.ndarray:
        """Scale the rewards of ``tasks``, which broadcasts against them. A last step stands for all that would follow.

        Otherwise an agent on a reward of -1 a step would stop wanting to finish.
        """
        lowest, highest = self.lowest[tasks], self.highest[tasks]
        rates = self.rates(rewards, terminated, gamma, tasks).clip(lowest, highest)
        levels = (rates - lowest) / np.where(highest > lowest, highest - lowest, 1)
        return np.where(terminated & ~self.is_reading[tasks], levels / np.float32(1 - gamma), levels)

    def select(self, sources: np.ndarray, is_reading: np.ndarray) -> None:
        """Keep the tasks ``sources``, in that order. A -1 stands for a new one."""
        self.is_reading = is_reading
        for name in ("lowest", "highest", "middle", "_records", "_moments"):
            setattr(self, name, np.where(sources < 0, 0, getattr(self, name)[..., sources]))

    def _take_in(self, outward: np.ndarray) -> None:
        """``outward`` has shape (n, 2, n_tasks): how far each step went below 0, and how far above."""
        outward = outward * ~self.is_reading
        if self._age > 1 and (outward <= self._records[0, 0]).all():
            return
        self._records[0] = np.sort(np.concatenate([self._records[0], outward]), axis=0)[-N_TO_BE_USUAL:]
        records = np.sort(np.concatenate(self._records), axis=0)
        (below, above), best = records[-N_TO_BE_USUAL], records[-1, 1]
        self.middle = np.where(self.is_reading, self.middle, (above - below) / 2)
        # Where nothing is usual but 0, as with a sparse reward's first payments, there is nothing to squeeze.
        highest = np.where(above + below > 0, np.minimum(best, above + HEADROOM * (above + below)), best)
        # Without a reward to go by, the scale stays the one that the critic has learned.
        known = highest + below > 0
        self.lowest, self.highest = np.where(known, -below, self.lowest), np.where(known, highest, self.highest)

    def _measure_readings(self, values: np.ndarray) -> None:
        if not (chosen := self.is_reading).any():
            return
        count, mean, greatest, spread, variance = self._moments
        greatest[:] = np.maximum(np.where(count > 0, greatest, -np.inf), values.max(0))
        count += len(values)
        mean += (values - mean).sum(0) / count
        deviations = np.abs(values - mean)
        spread += (deviations - spread).sum(0) / count
        variance += (deviations**2 - variance).sum(0) / count
        # The size of a deviation when there is one. By its standard deviation, a rare contact would pay at a graze.
        reach = np.minimum(FULL_DEVIATIONS * variance / np.maximum(spread, 1e-30), greatest - mean)
        for bound, share in ((self.lowest, READING_START), (self.middle, (1 + READING_START) / 2), (self.highest, 1)):
            bound[chosen] = (mean + share * reach)[chosen]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrations.upgrade_reward_scales(state, N_TO_BE_USUAL))
