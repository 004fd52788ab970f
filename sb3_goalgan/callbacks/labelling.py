"""From a round's episodes to success rates and labels."""

import numpy as np

from sb3_goalgan.callbacks.state import CurriculumState
from sb3_goalgan.goals import Episodes
from sb3_goalgan.samplers.difficulty import Difficulty, success_rates

#: Rounds with fewer labelled episodes than this borrow neighbours from the rounds before.
WINDOW = 128
CLASSES = ("easy", "intermediate", "hard")


def rate_recent_goals(state: CurriculumState, episodes: Episodes, n_neighbours: int) -> tuple[np.ndarray, np.ndarray]:
    """Add ``episodes`` to the recent ones. Return the recent goals, ending with theirs, and each one's success rate."""
    window = max(len(episodes), WINDOW)
    goals = np.vstack([state.recent_goals, episodes.goals])[-window:]
    successes = np.concatenate([state.recent_successes, episodes.successes])[-window:]
    state.recent_goals, state.recent_successes = goals[-WINDOW:], successes[-WINDOW:]
    return goals, success_rates(goals / state.survey.space.tolerance, successes, n_neighbours)


def classify(difficulty: Difficulty, rates: np.ndarray) -> dict[str, np.ndarray]:
    """Return a mask for each of ``CLASSES``."""
    return {name: getattr(difficulty, f"is_{name}")(rates) for name in CLASSES}
