"""Follow a run across its attempts: the budget, the learning curve, and where the goals were."""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sb3_goalgan.callbacks import CurriculumCallback, clocks
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.pictures.plots import LabelledGoals

N_GOAL_FRAMES = 48


class Progress(BaseCallback):
    """It goes after the curriculum and the scorer in the callback list.

    :param saved: The :meth:`snapshot` of the checkpoint that this attempt starts from, if any
    """

    def __init__(
        self, recipe: Recipe, curriculum: CurriculumCallback | None, scorer: ScoreCallback, saved: dict[str, Any] | None
    ) -> None:
        super().__init__()
        saved = saved or {"curve": [], "goal_frames": [], "seconds": 0.0, "evaluation_seconds": 0.0}
        self.recipe, self.curriculum, self.scorer = recipe, curriculum, scorer
        #: (env steps, wall seconds, CPU seconds, score) at each evaluation. The times leave evaluation out.
        self.curve: list[tuple[int, float, float, float]] = saved["curve"]
        self.goal_frames = [LabelledGoals(**frame) for frame in saved["goal_frames"]]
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
            "goal_frames": [vars(frame) for frame in self.goal_frames],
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
        labelled = self.curriculum and self.curriculum.labelled
        if labelled and (not self.goal_frames or labelled.steps >= self.goal_frames[-1].steps + self._frame_gap):
            self.goal_frames.append(labelled)

    def _on_training_end(self) -> None:
        self._on_rollout_start()

    @property
    def _frame_gap(self) -> float:
        return self.recipe.steps / self.recipe.action_repeat / N_GOAL_FRAMES
