"""Score the policy at intervals, apart from training."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks import clocks, evaluation, logs
from sb3_goalgan.callbacks.checks import check_separate
from sb3_goalgan.seeding import make_rng


class Score(NamedTuple):
    """One evaluation, after ``steps`` training steps."""

    steps: int
    value: float


class ScoreCallback(BaseCallback):
    """Evaluates every ``eval_freq`` steps, summed over all envs, and once more when training ends."""

    #: Without ``eval_freq``, a call of ``learn`` gets this many evaluations, at most this many steps apart.
    LEAST_EVALUATIONS, LONGEST_GAP = 5, 50_000

    def __init__(
        self, eval_env: gym.Env | VecEnv, eval_freq: int | None, deterministic: bool, seed: int | None, verbose: int
    ) -> None:
        super().__init__(verbose)
        self.eval_env = evaluation.as_vec_env(eval_env)
        self.eval_freq = None if eval_freq is None else check_count("eval_freq", eval_freq)
        self.deterministic = deterministic
        self.seed = seed
        self.history: list[Score] = []
        #: Wall and CPU time spent evaluating.
        self.seconds = np.zeros(2)
        self._due = 0
        #: Whether the evaluation at the end of training has been made, or is not needed.
        self.is_done = False

    @abstractmethod
    def measure(self, model: BaseAlgorithm, policy: evaluation.Policy, rng: np.random.Generator) -> float:
        """Play ``policy``, which is that of ``model``, in ``eval_env``, and return its score."""

    @abstractmethod
    def _record(self, value: float, final: bool) -> None:
        """Hand the latest evaluation to the logger."""

    def score(self, model: BaseAlgorithm) -> float:
        """Evaluate any model now, without logging."""
        with self._acting(model) as (policy, rng):
            return self.measure(model, policy, rng)

    @contextmanager
    def _acting(self, model: BaseAlgorithm) -> Iterator[tuple[evaluation.Policy, np.random.Generator]]:
        rng = make_rng(model.seed if self.seed is None else self.seed, f"evaluation at {model.num_timesteps}")
        with evaluation.acting(model, self.eval_env, rng, deterministic=self.deterministic) as policy:
            yield policy, rng

    def _on_training_start(self) -> None:
        check_separate(self.eval_env, self.model)
        n_steps = self.model._total_timesteps - self.model.num_timesteps
        self._gap = self.eval_freq or min(max(1, n_steps // self.LEAST_EVALUATIONS), self.LONGEST_GAP)
        self._schedule_next()
        self.is_done = False

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due:
            self._evaluate(final=False)

    def _on_training_end(self) -> None:
        if not self.is_done:
            self.is_done = True
            self._evaluate(final=True)

    def _schedule_next(self) -> None:
        self._due = (self.model.num_timesteps // self._gap + 1) * self._gap

    def _evaluate(self, final: bool) -> None:
        started, steps = clocks.now(), self.model.num_timesteps
        self.history.append(Score(steps, self.score(self.model)))
        logs.add_row(self.logger, lambda: self._record(self.history[-1].value, final), steps)
        self._schedule_next()
        self.seconds += clocks.now() - started
