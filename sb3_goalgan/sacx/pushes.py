"""Exploration next to what an intention already does."""

import numpy as np
import torch as th

#: Mean number of steps that a push lasts.
MEAN_LENGTH = 4
#: The greatest pushed value before the tanh, which makes it 0.96.
GREATEST_VALUE = 2.0


class Pushes:
    """Now and then, holds one axis of each env's action at a random value for a few steps.

    An intention that has learned to grasp keeps still, and one that has never been paid lets go at once, so neither
    finds out what lifting earns. A push moves along one axis while the intention keeps its grip with the others.

    :param share: Of all steps
    """

    def __init__(self, share: float, n_envs: int, n_actions: int, rng: np.random.Generator) -> None:
        self.share, self.n_actions, self.rng = share, n_actions, rng
        #: -1 where there is no push.
        self._axes = np.full(n_envs, -1)
        self._values = np.zeros(n_envs, dtype=np.float32)

    def apply(self, means: th.Tensor) -> th.Tensor:
        """Return the means of this step's actions before the tanh, shape (n_envs, n_actions), with the pushes in."""
        renewed = np.flatnonzero(self.rng.random(len(means)) < 1 / MEAN_LENGTH)
        if n := len(renewed):
            self._axes[renewed] = np.where(
                self.rng.random(n) < self.share, self.rng.integers(self.n_actions, size=n), -1
            )
            self._values[renewed] = self.rng.uniform(-GREATEST_VALUE, GREATEST_VALUE, n)
        pushed = th.as_tensor(self._axes[:, None] == np.arange(self.n_actions))
        return th.where(pushed, th.as_tensor(self._values)[:, None], means)
