"""The control: no curriculum."""

import numpy as np

from sb3_goalgan.samplers.base import GoalSampler

POOL_SIZE = 1000


class UniformSampler(GoalSampler):
    """Goals drawn uniformly from the goal box."""

    def propose(self) -> np.ndarray:
        return self.space.sample(POOL_SIZE, self.rng)
