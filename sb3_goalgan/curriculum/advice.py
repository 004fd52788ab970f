"""Warnings in plain words when a curriculum is not getting anywhere."""

import warnings
from collections import deque

import numpy as np

from sb3_goalgan.goals import Episodes, GoalSpace, Source

#: Rounds in a row that a symptom must last.
PATIENCE = 12
#: Rounds without coming nearer to the env's own goals, at the least, after which the curriculum has stalled.
STALL_ROUNDS = 30
#: Below this rate of success over that many rounds, an agent is not learning.
HOPELESS_SUCCESS = 0.05
_BLAME_LEARNER = (
    "The agent misses most of its goals, so the learner is what holds it back. Build it with `recommended`. If you "
    "have, override its `gradient_steps` or `n_epochs` with more, or try another algorithm."
)
#: Steps of one env after which an episode counts as endless.
ENDLESS_STEPS = 20_000


class CurriculumWarning(UserWarning):
    """The curriculum runs, but probably does not do what was meant."""


class Advisor:
    """Gives each warning once."""

    def __init__(self) -> None:
        self._history: deque[dict[str, bool]] = deque(maxlen=PATIENCE)
        self._given: set[str] = set()
        self._task_distances: list[float] = []
        self._outcomes: deque[np.ndarray] = deque(maxlen=STALL_ROUNDS)

    def review(self, episodes: Episodes, space: GoalSpace, task_share: float, task_distance: float) -> None:
        """Look at one round. ``task_distance`` is how far the env's own goals lie from all states visited so far."""
        chosen, began_unsolved = episodes.sources == Source.CURRICULUM, ~episodes.solved_at_start
        moved = space.distance(episodes.paths[:, :1], episodes.paths).max(1)
        if chosen.any():
            self._review_progress(task_distance, episodes.successes[chosen].mean())
        self._review_success(task_distance, episodes.successes[episodes.is_telling])
        symptoms = {
            "The agent never moves `achieved_goal` as far as one tolerance from where it starts, so there is nothing "
            "to build a curriculum on. Add action noise or lengthen episodes, and check that `achieved_goal` follows "
            "the state.": (moved < 1).all(),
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

    def _review_progress(self, task_distance: float, success: float) -> None:
        """A detour round a wall brings the goals no nearer either, so a stall must last as long as the progress did."""
        self._task_distances.append(task_distance)
        n_rounds = max(STALL_ROUNDS, len(self._task_distances) // 2)
        if len(self._task_distances) > n_rounds and task_distance > max(0.99 * self._task_distances[-n_rounds - 1], 1):
            cause = (
                "The agent reaches most of its goals, but finds no new states: the way on may be narrow, or longer "
                "than an episode. Raise the action noise or the time limit, and check the goal bounds."
                if success > 0.5
                else _BLAME_LEARNER
            )
            self.warn(
                f"The curriculum has stalled: for {n_rounds} rounds the env's own goals have stayed "
                f"{task_distance:.1f} tolerances from the states visited. {cause}",
                topic="stalled",
            )

    def _review_success(self, task_distance: float, successes: np.ndarray) -> None:
        """Where episodes start all over the place, the env's own goals are near visited states from the first."""
        self._outcomes.append(successes)
        outcomes = np.concatenate(self._outcomes)
        is_hopeless = len(self._outcomes) == STALL_ROUNDS and outcomes.sum() < HOPELESS_SUCCESS * len(outcomes)
        if is_hopeless and task_distance <= 1:
            self.warn(
                f"The curriculum has stalled: the agent has been near the env's own goals, but in {STALL_ROUNDS} "
                f"rounds only {outcomes.mean():.0%} of its episodes succeeded. {_BLAME_LEARNER}",
                topic="stalled",
            )

    def review_silence(self, steps_per_env: int) -> None:
        """Look at a stretch in which no episode has ended."""
        if steps_per_env >= ENDLESS_STEPS:
            self.warn(
                f"No episode has ended in {ENDLESS_STEPS} steps, and a curriculum learns only from finished ones. "
                "Give the env a time limit: gym.make(env_id, max_episode_steps=...)."
            )

    def warn(self, message: str, topic: str | None = None) -> None:
        if (topic or message) not in self._given:
            self._given.add(topic or message)
            warnings.warn(message, CurriculumWarning, stacklevel=2)
