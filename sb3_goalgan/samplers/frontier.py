"""Where the agent has been, and how far beyond that a goal may lie."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.archive import Archive

#: In tolerances: the spacing of remembered states, and the noise on new goals.
VISIT_SPACING = GOAL_NOISE = 0.5
VISITS_PER_ROUND, PATHS_PER_ROUND = 2048, 256
#: In tolerances: however long an episode stays within this distance, it counts as one visit.
LINGER_RADIUS = 2.0
#: Density is taken over this many remembered states: a spot against a wall is seldom visited, but is no frontier.
RARITY_NEIGHBOURS = 24
#: This share of the remembered states, the rarest, are fully at the frontier.
FRONTIER_QUANTILE = 0.1
#: In tolerances: how far a new goal may lie from the nearest visited state, on known ground and at the frontier.
KNOWN_REACH, FRONTIER_REACH = 0.4, 1.3
#: The stride grows, up to its limit, while the mean success rate is above this.
TARGET_SUCCESS = 0.75


def with_noise(
    goals: np.ndarray, space: GoalSpace, rng: np.random.Generator, strides: np.ndarray | float = 1.0
) -> np.ndarray:
    spread = strides * GOAL_NOISE * np.sqrt(2 / max(2, space.n_dims))
    return space.moved(goals, spread * rng.normal(size=goals.shape))


class Frontier:
    """The visited states, each with its rarity."""

    def __init__(self, space: GoalSpace, max_stride: float, rng: np.random.Generator) -> None:
        self.visited = Archive(space, VISIT_SPACING)
        #: Scales the noise on new goals, and their distance from visited states.
        self.stride = 1.0
        self.max_stride = max_stride
        self._rng = rng
        self._rarity = np.empty(0)

    def add(self, episodes: Episodes) -> np.ndarray:
        """Remember a sample of the states visited, and return it.

        States are drawn by how many episodes pass them. By time spent, a frontier where the agent is stuck would look
        more familiar than a corridor that it races along.
        """
        paths = episodes.paths[self._rng.permutation(len(episodes))[:PATHS_PER_ROUND]]
        weights = np.concatenate(
            [1 / (cdist(path, path) < LINGER_RADIUS).sum(1) for path in self.visited.space.embed(paths)]
        )
        states = self._rng.choice(paths.reshape(len(weights), -1), VISITS_PER_ROUND, p=weights / weights.sum())
        self.visited.add(states)
        self._rarity = 1 / self.visited.densities(RARITY_NEIGHBOURS)
        return states

    def rarity_at(self, points: np.ndarray) -> np.ndarray:
        return self._rarity[self.visited.nearest(points)]

    def sample_rare(self, n: int, sharpness: float = 1.0) -> np.ndarray:
        return self.visited.sample(n, self._rng, self._rarity**sharpness)

    def within_reach(self, goals: np.ndarray, space: GoalSpace) -> np.ndarray:
        """Scatter goals, but keep them near a visited state. Only at rare ones may they stride further out."""
        novelty = np.minimum(self.rarity_at(goals) / np.quantile(self._rarity, 1 - FRONTIER_QUANTILE), 1)[:, None]
        goals = with_noise(goals, space, self._rng, 1 + (self.stride - 1) * novelty)
        anchors = self.visited.points[self.visited.nearest(goals)]
        reach = KNOWN_REACH + (FRONTIER_REACH * self.stride - KNOWN_REACH) * novelty
        return space.pulled(goals, anchors, reach[:, 0])

    def adapt_stride(self, success_rate: float) -> None:
        """Step further out while most goals are reached: an agent that stops at its goal finds no new states alone."""
        stride = self.stride * np.exp(2 * (success_rate - TARGET_SUCCESS))
        self.stride = float(np.clip(stride, min(1, self.max_stride), self.max_stride))

    def state_dict(self) -> dict[str, Any]:
        return {"visited": self.visited.state_dict(), "rarity": self._rarity, "stride": self.stride}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.visited.load_state_dict(state["visited"])
        self._rarity, self.stride = state["rarity"], state["stride"]
