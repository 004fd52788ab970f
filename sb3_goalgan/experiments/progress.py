"""Follow a run across its attempts: the budget and the learning curve."""

import sys
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sb3_goalgan.callbacks import CurriculumCallback, clocks
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.experiments.recipe import Recipe


class Progress(BaseCallback):
    """It goes after the curriculum and the scorer in the callback list.

    :param saved: Holds the :meth:`snapshot` that this attempt starts from, if any
    :param verbose: Whether to print each score
    """

    def __init__(
        self,
        recipe: Recipe,
        curriculum: CurriculumCallback | None,
        scorer: ScoreCallback,
        saved: dict[str, Any],
        verbose: bool,
    ) -> None:
        super().__init__(verbose)
        saved = saved or {"curve": [], "seconds": 0.0, "evaluation_seconds": 0.0}
        self.recipe, self.curriculum, self.scorer = recipe, curriculum, scorer
        #: (env steps, wall seconds, CPU seconds, score) at each evaluation. The times leave evaluation out.
        self.curve: list[tuple[int, float, float, float]] = saved["curve"]
        self._earlier = saved
        self._started = clocks.now()
        self._n_scores = 0

    @property
    def labelling_steps(self) -> int:
        return 0 if self.curriculum is None else int(self.curriculum.state.counters["labelling_steps"])

    @property
    def env_steps(self) -> int:
        return self.model.num_timesteps * self.recipe.action_repeat + self.labelling_steps

    @property
    def seconds(self) -> np.ndarray:
        """Wall and CPU time."""
        return self._earlier["seconds"] + clocks.now() - self._started

    @property
    def evaluation_seconds(self) -> np.ndarray:
        return self._earlier["evaluation_seconds"] + self.scorer.seconds

    def snapshot(self) -> dict[str, Any]:
        return {
            "curve": self.curve,
            "seconds": self.seconds,
            "evaluation_seconds": self.evaluation_seconds,
        }

    def _on_step(self) -> bool:
        # `learn` itself stops at the budget unless labelling has used a part of it.
        spent = self.labelling_steps > 0 and self.env_steps >= self.recipe.steps
        return not (spent or self._reached_target())

    def _reached_target(self) -> bool:
        return self.recipe.stop_at is not None and bool(self.curve) and self.curve[-1][-1] >= self.recipe.stop_at

    def _on_rollout_start(self) -> None:
        if len(self.scorer.history) > self._n_scores and not self._reached_target():
            self._n_scores = len(self.scorer.history)
            wall, cpu = (self.seconds - self.evaluation_seconds).round(1).tolist()
            self.curve.append((self.env_steps, wall, cpu, round(self.scorer.history[-1].value, 4)))
            self.scorer.is_done |= self._reached_target()
            if self.verbose:
                print(f"{self.env_steps:>11,} steps: {self.curve[-1][-1]:.2f}", file=sys.stderr)

    def _on_training_end(self) -> None:
        self._on_rollout_start()


def snapshot_of(result: dict[str, Any]) -> dict[str, Any]:
    """Return the :meth:`Progress.snapshot` that a finished run's result stands for."""
    seconds = np.array([result["wall_seconds"], result["cpu_seconds"]])
    return {"curve": result["curve"], "seconds": seconds, "evaluation_seconds": seconds - result["curve"][-1][1:3]}
