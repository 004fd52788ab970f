"""The interface of a goal curriculum."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sb3_goalgan.goals import Episodes, GoalSpace


class GoalSampler(ABC):
    """Subclass it, write :meth:`propose`, and pass it to :class:`~sb3_goalgan.CurriculumCallback`.

    The callback calls :meth:`setup` once, then :meth:`propose` and :meth:`update` once a round.
    """

    #: The goal box. The callback widens it as the agent explores, if the bounds were inferred.
    space: GoalSpace
    #: The only source of randomness that a sampler should use. The callback saves and restores it.
    rng: np.random.Generator
    #: Whether the agent relabels, and roams on from each goal, so that goals need only take it to the edge of what it
    #: knows. The curriculum sets it before each update.
    agent_roams = False

    def setup(self, space: GoalSpace, starts: np.ndarray, rng: np.random.Generator) -> None:
        """Start afresh.

        :param space: Bounds and tolerance
        :param starts: Achieved goals at some resets, shape (n, n_dims)
        :param rng: Private random stream
        """
        self.space = space
        self.rng = rng

    @abstractmethod
    def propose(self) -> np.ndarray:
        """Return the goals of the next round, shape (n, n_dims). Each episode draws one of them."""

    def goals_to_label(self, pool: np.ndarray, n: int) -> np.ndarray:
        """Return the goals to try in ``eval_env``, if there is one: by default ``n`` of the round's own."""
        return self.rng.permutation(pool)[:n]

    def update(self, episodes: Episodes, success_rates: np.ndarray) -> dict[str, float]:
        """Learn from one round.

        :param episodes: The round's episodes
        :param success_rates: For each episode, the estimated chance that the agent reaches its goal.
            NaN marks an episode that says nothing of difficulty, such as one that began at its goal.
        :return: Values to log, by TensorBoard tag
        """
        return {}

    def state_dict(self) -> dict[str, Any]:
        """Return what to save with the model, as built-in types and NumPy arrays."""
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:  # noqa: B027
        """Continue from :meth:`state_dict`. It is called after :meth:`setup`."""
