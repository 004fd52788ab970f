"""From a round's episodes to success rates and labels."""

from dataclasses import dataclass

import numpy as np

from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.difficulty import success_rates

#: Rounds with fewer labelled episodes than this borrow neighbours from the rounds before.
WINDOW = 128


@dataclass
class RecentOutcomes:
    """The latest labelled episodes."""

    goals: np.ndarray
    successes: np.ndarray

    def rate(self, episodes: Episodes, space: GoalSpace, n_neighbours: int) -> tuple[np.ndarray, np.ndarray]:
        """Take in ``episodes``. Return the recent goals, ending with theirs, and each one's success rate."""
        window = max(len(episodes), WINDOW)
        goals = np.vstack([self.goals, episodes.goals])[-window:]
        successes = np.concatenate([self.successes, episodes.successes])[-window:]
        self.goals, self.successes = goals[-WINDOW:], successes[-WINDOW:]
        return goals, success_rates(space.embed(goals), successes, n_neighbours)
