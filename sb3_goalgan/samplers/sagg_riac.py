"""SAGG-RIAC (Baranes and Oudeyer 2013): practise where competence is changing."""

import copy
from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_count
from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.base import GoalSampler

POOL_SIZE = 300
N_SPLIT_TRIES = 20
MAX_REGIONS = 500
#: Goals inside an interesting region, anywhere, and beside that region's worst goal.
MODE_SHARES = (0.7, 0.2, 0.1)

#: "low" and "high" corners, and "trials": one row of (goal..., competence) for each episode, oldest first.
Region = dict[str, np.ndarray]


def interest(competences: np.ndarray, window: int) -> float:
    """Return the absolute change in mean competence between the two halves of the latest ``window``."""
    half = min(len(competences), window) // 2
    return float(abs(competences[-half:].mean() - competences[-2 * half : -half].mean())) if half else 0.0


class SAGGRIACSampler(GoalSampler):
    """Split the goal box into regions, and draw goals in proportion to each one's change in competence.

    Competence is minus the closest approach to the goal over the distance at the start, and 0 on success. Unlike the
    original, episodes set no subgoals and the states passed on the way do not count as goals reached.

    :param max_trials: A region with more episodes than this is split
    :param window: Latest episodes of a region that its interest comes from
    """

    def __init__(self, max_trials: int = 100, window: int = 50) -> None:
        self.max_trials = check_count("max_trials", max_trials, least=4)
        self.window = check_count("window", window, least=2)

    def setup(self, space: GoalSpace, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().setup(space, starts, rng)
        self.regions: list[Region] = [{"low": space.low, "high": space.high, "trials": np.empty((0, space.n_dims + 1))}]

    def propose(self) -> np.ndarray:
        goals = self.space.sample(POOL_SIZE, self.rng)
        interests = np.array([interest(region["trials"][:, -1], self.window) for region in self.regions])
        if not (weights := interests - interests.min()).any():
            return goals
        chosen = self.rng.choice(len(self.regions), POOL_SIZE, p=weights / weights.sum())
        for row, mode in enumerate(self.rng.choice(3, POOL_SIZE, p=MODE_SHARES)):
            region = self.regions[chosen[row]]
            if mode == 0:
                goals[row] = self.rng.uniform(region["low"], region["high"])
            elif mode == 2:
                latest = region["trials"][-self.window :]
                goals[row] = self.space.sample_around(latest[[latest[:, -1].argmin()], :-1], 1, self.rng)[0]
        return self.space.fold(goals)

    def update(self, episodes: Episodes, success_rates: np.ndarray) -> dict[str, float]:
        episodes = episodes[~np.isnan(success_rates)]
        distances = self.space.distance(episodes.paths, episodes.goals[:, None])
        competences = np.where(episodes.successes, 0, -distances.min(1) / np.maximum(distances[:, 0], 1))
        for trial in np.column_stack([episodes.goals, competences]):
            # The nearest region, since inferred bounds may have grown past all of them.
            lows, highs = (np.array([region[corner] for region in self.regions]) for corner in ("low", "high"))
            index = int(self.space.distance(trial[:-1].clip(lows, highs), trial[:-1]).argmin())
            region = self.regions[index]
            region["low"], region["high"] = (
                np.minimum(region["low"], trial[:-1]),
                np.maximum(region["high"], trial[:-1]),
            )
            region["trials"] = np.vstack([region["trials"], trial])[-self.max_trials - 1 :]
            if len(region["trials"]) > self.max_trials and len(self.regions) < MAX_REGIONS:
                self.regions[index : index + 1] = self._split(region)
        return {"curriculum/regions": len(self.regions)}

    def _split(self, region: Region) -> list[Region]:
        """Return the best of some random cuts: the one with large parts that differ most in interest."""
        trials, best, best_quality = region["trials"], [region], -1.0
        for axis in self.rng.integers(self.space.n_dims, size=N_SPLIT_TRIES):
            cut = self.rng.uniform(region["low"][axis], region["high"][axis])
            below, above = trials[trials[:, axis] < cut], trials[trials[:, axis] >= cut]
            quality = (
                len(below) * len(above) * abs(interest(below[:, -1], self.window) - interest(above[:, -1], self.window))
            )
            if len(below) and len(above) and quality > best_quality:
                on_axis = np.arange(self.space.n_dims) == axis
                best_quality, best = (
                    quality,
                    [
                        {**region, "high": np.where(on_axis, cut, region["high"]), "trials": below},
                        {**region, "low": np.where(on_axis, cut, region["low"]), "trials": above},
                    ],
                )
        return best

    def state_dict(self) -> dict[str, Any]:
        return {"regions": copy.deepcopy(self.regions)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.regions = copy.deepcopy(state["regions"])
