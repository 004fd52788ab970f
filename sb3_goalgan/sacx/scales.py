"""Put every task's rewards on one scale, so that one learning rate and one entropy weight suit them all."""

import numpy as np
import torch as th


class RewardScales:
    """Maps the range of each task's rewards so far, with 0 included, to [0, 1]."""

    def __init__(self, n_tasks: int) -> None:
        self.lowest = np.zeros(n_tasks, dtype=np.float32)
        self.highest = np.zeros(n_tasks, dtype=np.float32)

    def update(self, rewards: np.ndarray) -> np.ndarray:
        """Take in rewards of shape (n, n_tasks), and return which are in the upper half of their range."""
        self.lowest, self.highest = np.minimum(self.lowest, rewards.min(0)), np.maximum(self.highest, rewards.max(0))
        return rewards > (self.lowest + self.highest) / 2

    def scale(self, rewards: th.Tensor, terminated: th.Tensor, gamma: float) -> th.Tensor:
        """Scale rewards of shape (n_tasks, n, L).

        After termination the raw reward is 0 for ever. Where that scales to more than 0, the last step is credited
        with all of it; otherwise an agent on a reward of -1 a step would stop wanting to finish.
        """
        lowest = th.as_tensor(self.lowest, device=rewards.device)[:, None, None]
        extent = th.as_tensor(
            np.where(self.highest > self.lowest, self.highest - self.lowest, np.float32(1)), device=rewards.device
        )
        return (rewards - lowest * (1 + terminated * gamma / (1 - gamma))) / extent[:, None, None]
