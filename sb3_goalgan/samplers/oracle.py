"""The rejection oracle of Florensa et al. 2018."""

from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_count
from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.archive import Archive
from sb3_goalgan.samplers.base import GoalSampler
from sb3_goalgan.samplers.difficulty import Difficulty


class OracleSampler(GoalSampler):
    """Try uniform goals, and train on those that turn out intermediate, mixed with old ones.

    With an ``eval_env`` the trials are extra episodes, as in the original. Without one they take a share of the
    training episodes. The original rejects until its pool is full; here each round has a fixed number of trials.

    :param n_trials: Uniform goals in each round, when training episodes are the trials
    """

    def __init__(self, r_min: float = 0.1, r_max: float = 0.9, n_trials: int = 100) -> None:
        self.difficulty = Difficulty(r_min, r_max)
        self.n_trials = check_count("n_trials", n_trials)

    def setup(self, space: GoalSpace, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().setup(space, starts, rng)
        self.archive = Archive(space, spacing=0.5)
        self._accepted = starts[:0]

    def propose(self) -> np.ndarray:
        parts = [self.space.sample(self.n_trials, self.rng)]
        if len(self._accepted):
            parts += [self.rng.choice(self._accepted, 200), self.archive.sample(100, self.rng)]
        return self.space.fold(np.vstack(parts))

    def goals_to_label(self, pool: np.ndarray, n: int) -> np.ndarray:
        return self.space.sample(n, self.rng)

    def update(self, episodes: Episodes, success_rates: np.ndarray) -> dict[str, float]:
        if len(accepted := np.unique(episodes.goals[self.difficulty.is_intermediate(success_rates)], axis=0)):
            self._accepted = accepted
            self.archive.add(accepted)
        return {"curriculum/archive_size": len(self.archive)}

    def state_dict(self) -> dict[str, Any]:
        return {"archive": self.archive.state_dict(), "accepted": self._accepted}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.archive.load_state_dict(state["archive"])
        self._accepted = state["accepted"]
