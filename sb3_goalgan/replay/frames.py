"""Observations that stack several frames, each of which shows the goal."""

from dataclasses import dataclass

import numpy as np

from sb3_goalgan.goals import ACHIEVED, DESIRED, GOAL_KEYS
from sb3_goalgan.goals.echoes import Echoes, Observations


@dataclass(frozen=True)
class Frames:
    """Batches of ``n`` frames, oldest first, as ``VecFrameStack`` and ``FrameStackObservation`` stack vectors."""

    n: int

    def newest(self, stacks: np.ndarray) -> np.ndarray:
        return stacks if self.n == 1 else stacks.reshape(len(stacks), self.n, -1)[:, -1]

    def newest_of_all(self, obs: Observations) -> dict[str, np.ndarray]:
        """Leave out the keys that are stacked in another way."""
        rank = obs[DESIRED].ndim
        return {key: self.newest(rows) for key, rows in obs.items() if self.n == 1 or rows.ndim == rank}

    def with_goals(self, obs: Observations, goals: np.ndarray, echoes: Echoes) -> dict[str, np.ndarray]:
        """Show ``goals`` in every frame, but for the zeros that pad the start of an episode."""
        if self.n == 1:
            return echoes.with_goals(obs, goals)
        frames = {key: obs[key].reshape(len(goals) * self.n, -1) for key in (*GOAL_KEYS, *echoes.weights)}
        padding = np.count_nonzero(np.hstack([frames[ACHIEVED], frames[DESIRED]]), axis=1) == 0
        padding[self.n - 1 :: self.n] = False
        shown = echoes.with_goals(frames, goals.repeat(self.n, axis=0) * ~padding[:, None])
        return {**obs, **{key: rows.reshape(obs[key].shape) for key, rows in shown.items()}}
