"""Maximum entropy goal achievement (Pitis et al. 2020)."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sb3_goalgan.arguments import check_count, check_number
from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.base import GoalSampler

POOL_SIZE = 300
RESERVOIR_SIZE = 20_000
N_SCORED, N_KERNELS = 4000, 1500


class MEGASampler(GoalSampler):
    """Each goal is the least dense of some past achieved goals.

    Unlike the original it does not drop goals that the critic thinks unreachable, since a sampler sees no model, and
    it draws from a uniform sample of all past states in place of the replay buffer.

    :param n_candidates: Achieved goals that compete for each place in the pool
    :param bandwidth: Of the Gaussian kernel, on standardised goals
    """

    def __init__(self, n_candidates: int = 100, bandwidth: float = 0.1) -> None:
        self.n_candidates = check_count("n_candidates", n_candidates)
        self.bandwidth = check_number("bandwidth", bandwidth, positive=True)

    def setup(self, space: GoalSpace, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().setup(space, starts, rng)
        self._achieved = starts[:0]
        self._n_steps = 0

    def propose(self) -> np.ndarray:
        if not self._n_steps:
            return self.space.sample(POOL_SIZE, self.rng)
        spread = np.maximum(self.space.embed(self._achieved).std(0), 1e-3)
        scored, kernels = (self.rng.choice(self._achieved, n) for n in (N_SCORED, N_KERNELS))
        distances = cdist(self.space.embed(scored) / spread, self.space.embed(kernels) / spread, "sqeuclidean")
        density = np.exp(np.maximum(distances.astype(np.float32) / (-2 * self.bandwidth**2), -80)).sum(1)
        candidates = self.rng.integers(N_SCORED, size=(POOL_SIZE, self.n_candidates))
        return self.space.fold(scored[candidates[np.arange(POOL_SIZE), density[candidates].argmin(1)]])

    def update(self, episodes: Episodes, success_rates: np.ndarray) -> dict[str, float]:
        n_new = int(episodes.lengths.sum())
        self._n_steps += n_new
        n_replaced = max(1, round(RESERVOIR_SIZE * n_new / self._n_steps))
        kept = self.rng.permutation(self._achieved)[: RESERVOIR_SIZE - n_replaced]
        self._achieved = np.vstack([kept, episodes.sample_visited(n_replaced, self.rng)])
        return {}

    def state_dict(self) -> dict[str, Any]:
        return {"achieved": self._achieved, "n_steps": self._n_steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._achieved, self._n_steps = state["achieved"], state["n_steps"]
