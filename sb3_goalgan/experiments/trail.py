"""Where a run's goals were over time, and where its agent went."""

from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sb3_goalgan import files
from sb3_goalgan.callbacks import CurriculumCallback
from sb3_goalgan.goals import ACHIEVED, EnvFacts
from sb3_goalgan.pictures.plots import LABELS, LabelledGoals
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, takes_goals

#: Over a run's whole budget.
N_FRAMES, N_VISITS = 48, 20_000


class Trail(BaseCallback):
    """It goes after the curriculum in the callback list.

    :param budget: In the model's steps
    :param saved: Holds the :meth:`snapshot` that this attempt starts from, if any
    """

    def __init__(self, curriculum: CurriculumCallback | None, budget: int, saved: dict[str, Any]) -> None:
        super().__init__()
        self.curriculum, self.budget = curriculum, budget
        self.frames = [LabelledGoals(**frame) for frame in saved.get("goal_frames", ())]
        #: Rows of the step and an achieved goal.
        self.visits: list[np.ndarray] = saved.get("visits", [])
        #: None if the env has no goals.
        self.facts: EnvFacts | None = None
        self._next_visit = 0.0

    def snapshot(self) -> dict[str, Any]:
        return {"goal_frames": [vars(frame) for frame in self.frames], "visits": self.visits}

    def save(self, path: Path) -> None:
        """Save two tables, whose rows start with the step: ``visits``, and ``goals`` with the number of their label."""
        goals = [
            np.r_[frame.steps, number, goal]
            for frame in self.frames
            for number, label in enumerate(LABELS)
            for goal in getattr(frame, label)
        ]
        with files.atomic(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, visits=self.visits, goals=goals)

    def _on_step(self) -> bool:
        if self.has_goals and self.num_timesteps >= self._next_visit:
            self._next_visit = self.num_timesteps + self.budget / N_VISITS
            achieved = self.locals["new_obs"][ACHIEVED]
            self.visits.append(np.r_[self.num_timesteps, achieved[self.n_calls % len(achieved)].ravel()])
        return True

    def _on_rollout_start(self) -> None:
        labelled = self.curriculum and self.curriculum.labelled
        if labelled and (not self.frames or labelled.steps >= self.frames[-1].steps + self.budget / N_FRAMES):
            self.frames.append(labelled)

    def _on_training_start(self) -> None:
        self.has_goals = takes_goals(self.training_env)

    def _on_training_end(self) -> None:
        self._on_rollout_start()
        if self.curriculum is not None:
            self.facts = self.curriculum.state.facts
        elif self.has_goals and (env := VecGoalEnv(self.training_env)).is_surveyed:
            self.facts = env.survey_goals()


def read_trail(path: Path) -> dict[str, Any]:
    """Return the snapshot that :meth:`Trail.save` wrote. A run without goals has none."""
    if not path.exists():
        return {}
    with np.load(path) as tables:
        goals, visits = tables["goals"], [*tables["visits"]]
    frames = [
        {"steps": int(steps)}
        | {label: goals[(goals[:, 0] == steps) & (goals[:, 1] == number), 2:] for number, label in enumerate(LABELS)}
        for steps in (np.unique(goals[:, 0]) if len(goals) else ())
    ]
    return {"goal_frames": frames, "visits": visits}
