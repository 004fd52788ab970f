"""Hand more episodes to the env's own goals as they come within reach."""

from dataclasses import dataclass

import numpy as np

from sb3_goalgan.goals import Episodes, GoalSpace, Source
from sb3_goalgan.goals.facts import N_TASK_GOALS
from sb3_goalgan.samplers.neighbours import k_nearest

LEAST_SHARE, GREATEST_SHARE = 0.1, 0.9
WINDOW = 50


@dataclass
class Steering:
    """How near the agent has come to the env's own goals.

    :param goals: Some of those goals
    :param distances: From each to the nearest state visited, in tolerances; 0 once that is within one
    :param successes: Latest outcomes of episodes with the env's own goal
    """

    goals: np.ndarray
    distances: np.ndarray
    successes: np.ndarray

    @classmethod
    def towards(cls, goals: np.ndarray) -> "Steering":
        return cls(goals, np.full(len(goals), np.inf), np.empty(0, dtype=bool))

    @property
    def success_rate(self) -> float:
        return float(self.successes.sum() / WINDOW)

    def task_share(self, waits_for_mastery: bool) -> float:
        """Squaring keeps most episodes for the curriculum while much of the task is still out of reach."""
        if waits_for_mastery:
            within_reach = max(2 * self.success_rate - 1, 0)
        else:
            within_reach = max(float(np.mean(self.distances == 0)), self.success_rate)
        return LEAST_SHARE + (GREATEST_SHARE - LEAST_SHARE) * within_reach**2

    def track(self, episodes: Episodes, space: GoalSpace) -> None:
        own = episodes[episodes.sources == Source.TASK]
        self.successes = np.concatenate([self.successes, own.successes[own.is_telling]])[-WINDOW:]
        # A survey that spares resets sees few goals.
        more = own.goals[: max(N_TASK_GOALS - len(self.goals), 0)]
        self.goals, self.distances = np.vstack([self.goals, more]), np.r_[self.distances, np.full(len(more), np.inf)]
        if (far := self.distances > 0).any():
            visited = space.embed(episodes.paths.reshape(-1, space.n_dims))
            nearest = k_nearest(visited, space.embed(self.goals[far]))[0][:, 0]
            self.distances[far] = np.minimum(self.distances[far], nearest * (nearest > 1))
