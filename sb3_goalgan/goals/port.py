"""What a curriculum needs of an env."""

from abc import abstractmethod
from typing import Any, Protocol

import numpy as np

from sb3_goalgan.goals.episodes import Episodes
from sb3_goalgan.goals.facts import EnvFacts
from sb3_goalgan.goals.tracker import EpisodeTracker, GoalPool


class CurriculumEnv(Protocol):
    """One env that takes goals from a curriculum, or many."""

    def survey_goals(self, thorough: bool = False) -> EnvFacts:
        """Return the env's facts. Finding them may cost the episode in progress, but leaves no other trace.

        :param thorough: Sample the env's own goals even if its bounds were given
        """

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        """Draw goals from ``pool`` from the next reset on; None goes back to the env's own goals."""

    def collect_episodes(self) -> Episodes | None:
        """Return the episodes finished since the last call, if any."""


class TrackedEnv(CurriculumEnv):
    """The part of one such env that an :class:`EpisodeTracker` provides."""

    tracker: EpisodeTracker
    #: Known once this env, or one like it, has been surveyed.
    facts: EnvFacts | None = None

    def adopt_facts(self, facts: EnvFacts) -> None:
        self.facts = facts

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        self.tracker.set_pool(pool)

    def collect_episodes(self) -> Episodes | None:
        return self.tracker.collect()

    def confirm_ending(self, mixed: bool = False) -> None:
        """Renew a leased pool: the latest reset followed an episode of training."""
        self.tracker.confirm_ending(mixed)

    def rewind_episode(self) -> None:
        """Let the next reset repeat the last one, now with a goal from the pool."""
        self.tracker.rewinding = True

    def queue_goals(self, goals: np.ndarray) -> None:
        """Use exactly these goals, in order, for the next resets."""
        self.tracker.queue.clear()
        self.tracker.queue.extend(goals)

    def measure_horizon(self) -> int:
        """Return the length of the longest of a few random episodes."""
        raise ValueError("This env declares no time limit. Give it one: gymnasium.wrappers.TimeLimit(env, steps).")

    @abstractmethod
    def random_walk(self, seed: int, n_steps: int, hold: bool) -> np.ndarray:
        """Return the achieved goals of an unrecorded episode of random actions, or of one that is held throughout."""

    def attempt(self, method: str, *arguments: Any) -> Any:
        """Call a method, but return what it raises, which would kill a ``SubprocVecEnv`` worker and hide the cause."""
        try:
            return getattr(self, method)(*arguments)
        except Exception as error:
            return error
