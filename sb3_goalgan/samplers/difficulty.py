"""Goals of intermediate difficulty (thesis eq. 4.4)."""

from dataclasses import dataclass

import numpy as np

from sb3_goalgan.arguments import check_number
from sb3_goalgan.samplers.neighbours import k_nearest


def success_rates(goals: np.ndarray, successes: np.ndarray, n_neighbours: int) -> np.ndarray:
    """Estimate each goal's chance of success from the episodes whose goals are nearest to it, its own included.

    Neighbours stand in for repeats, so one episode a goal is enough, and a deterministic policy still has
    intermediate goals: those at the edge of what it reaches. Episodes with the very same goal all count.

    :param goals: One for each episode, embedded by their space
    :param successes: Shape (n,)
    :param n_neighbours: The least number of episodes behind each estimate
    """
    if not len(goals):
        return np.empty(0)
    distinct, index = np.unique(goals, axis=0, return_inverse=True)
    index = index.reshape(-1)
    tries, hits = np.bincount(index), np.bincount(index, successes)
    _, nearest = k_nearest(distinct, distinct, n_neighbours)
    needed = tries[nearest].cumsum(1) - tries[nearest] < n_neighbours
    return ((hits[nearest] * needed).sum(1) / (tries[nearest] * needed).sum(1))[index]


@dataclass(frozen=True)
class Difficulty:
    """A goal is intermediate if ``r_min <= success rate <= r_max``. A rate of NaN is in no class."""

    r_min: float = 0.1
    r_max: float = 0.9

    def __post_init__(self) -> None:
        for name in ("r_min", "r_max"):
            object.__setattr__(self, name, check_number(name, getattr(self, name), most=1))
        if self.r_min > self.r_max:
            raise ValueError(
                f"`r_min` ({self.r_min}) exceeds `r_max` ({self.r_max}), so no goal could be of intermediate "
                "difficulty. Choose r_min <= r_max, such as 0.1 and 0.9."
            )

    def is_easy(self, rates: np.ndarray) -> np.ndarray:
        return rates > self.r_max

    def is_hard(self, rates: np.ndarray) -> np.ndarray:
        return rates < self.r_min

    def is_intermediate(self, rates: np.ndarray) -> np.ndarray:
        return (self.r_min <= rates) & (rates <= self.r_max)

    def classify(self, rates: np.ndarray) -> dict[str, np.ndarray]:
        return {"easy": self.is_easy(rates), "intermediate": self.is_intermediate(rates), "hard": self.is_hard(rates)}
