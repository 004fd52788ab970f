"""Warnings in plain words when a curriculum is not getting anywhere."""

import warnings
from collections import deque

import numpy as np

from sb3_goalgan.goals import Episodes, Source

#: Rounds in a row that a symptom must last.
PATIENCE = 12
#: Steps of one env after which an episode counts as endless.
ENDLESS_STEPS = 20_000


class CurriculumWarning(UserWarning):
    """The curriculum runs, but probably does not do what was meant."""


class Advisor:
    """Gives each warning once."""

    def __init__(self) -> None:
        self._history: deque[dict[str, bool]] = deque(maxlen=PATIENCE)
        self._given: set[str] = set()

    def review(
        self, episodes: Episodes, distances_moved: np.ndarray, began_unsolved: np.ndarray, task_share: float
    ) -> None:
        """Look at one round. ``distances_moved`` is how far each episode got from its start, in tolerances."""
        chosen = episodes.sources == Source.CURRICULUM
        symptoms = {
            "The agent never moves `achieved_goal` as far as one tolerance from where it starts, so there is nothing "
            "to build a curriculum on. Add action noise or lengthen episodes, and check that `achieved_goal` follows "
            "the state.": (distances_moved < 1).all(),
            "The agent reaches none of the curriculum's goals, so they may be unreachable. Check that the policy sees "
            "`desired_goal` and explores, that the tolerance is not tiny, and pass GoalWrapper `low`, `high` or "
            "`is_feasible` if goals do not fill their box.": chosen.any()
            and not episodes.successes[chosen & began_unsolved].any(),
            "The curriculum is stuck at the start: nearly all of its goals are solved at reset. Widen the goal "
            "bounds or lower the tolerance.": chosen.any() and began_unsolved[chosen].mean() < 0.1,
            "No episode gets a curriculum goal: `is_feasible` rejects all of them. Loosen it.": not chosen.any()
            and task_share <= 0.5,
        }
        self._history.append({message: bool(seen) for message, seen in symptoms.items()})
        if len(self._history) == PATIENCE:
            for message in symptoms:
                if all(past[message] for past in self._history):
                    self.warn(message)

    def review_silence(self, steps_per_env: float) -> None:
        """Look at a stretch in which no episode has ended."""
        if steps_per_env >= ENDLESS_STEPS:
            self.warn(
                f"No episode has ended in {ENDLESS_STEPS} steps, and a curriculum learns only from finished ones. "
                "Give the env a time limit: gym.make(env_id, max_episode_steps=...)."
            )

    def warn(self, message: str) -> None:
        if message not in self._given:
            self._given.add(message)
            warnings.warn(message, CurriculumWarning, stacklevel=2)
