"""Exploration noise for many envs at once."""

from collections.abc import Iterable

import numpy as np
from stable_baselines3.common.noise import VectorizedActionNoise

from sb3_goalgan.arguments import check_number


class BatchedNoise(VectorizedActionNoise):
    """Ornstein-Uhlenbeck noise for ``action_noise=``, drawn in one call where SB3 loops over the envs.

    Like SB3's own noise it draws from NumPy's global stream, which the model's seed sets.

    :param n_envs: Training envs
    :param n_actions: Length of an action
    :param sigma: Standard deviation in the long run, as a share of half the action range
    :param theta: Share of the noise that is forgotten at each step; 1 gives independent Gaussian noise
    """

    def __init__(self, n_envs: int, n_actions: int, sigma: float, theta: float = 1.0) -> None:
        self.n_envs = n_envs
        self.sigma = check_number("sigma", sigma)
        self.theta = check_number("theta", theta, most=1, positive=True)
        self._noise = np.zeros((n_envs, n_actions), dtype=np.float32)

    def __call__(self) -> np.ndarray:
        kept = 1 - self.theta
        fresh = np.random.normal(0, self.sigma * np.sqrt(1 - kept**2), self._noise.shape)  # noqa: NPY002
        self._noise = (kept * self._noise + fresh).astype(np.float32)
        return self._noise.copy()

    def reset(self, indices: Iterable[int] | None = None) -> None:
        self._noise[slice(None) if indices is None else list(indices)] = 0

    def __repr__(self) -> str:
        return f"BatchedNoise(sigma={self.sigma}, theta={self.theta})"
