"""Success on a fixed set of test goals."""

from functools import cached_property
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks import evaluation
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.goals import EnvFacts, as_goals
from sb3_goalgan.pictures.log import PictureLog
from sb3_goalgan.pictures.plots import plot_coverage
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, attribute_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class CoverageCallback(ScoreCallback):
    """Log the mean success on test goals that no sampler sees, and draw their map.

    Success is reaching the goal at any step. The results are in ``history``, as (steps, value) pairs.

    :param eval_env: A second env that takes curriculum goals; its time limit is the test's horizon
    :param goals: The test goals; by default the env's ``test_goals``, or else a fixed sample of its own goals
    :param n_rollouts: Episodes for each goal
    :param eval_freq: Training steps between evaluations, summed over all envs; by default 50,000, or a fifth of a
        shorter run. One more follows the last step.
    :param deterministic: Passed to ``predict``
    :param seed: By default the model's seed
    :param verbose: SB3's verbosity
    """

    def __init__(
        self,
        eval_env: gym.Env | VecEnv,
        *,
        goals: ArrayLike | None = None,
        n_rollouts: int = 1,
        eval_freq: int | None = None,
        deterministic: bool = True,
        seed: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(eval_env, eval_freq, deterministic, seed, verbose)
        self._env = VecGoalEnv(self.eval_env, "`eval_env`")
        self.n_rollouts = check_count("n_rollouts", n_rollouts)
        self._given_goals = goals
        self._pictures = PictureLog("coverage/map")
        #: For each test goal, at the latest evaluation.
        self.success_rates = np.empty(0)

    @cached_property
    def facts(self) -> EnvFacts:
        return self._env.survey_goals(thorough=self._given_goals is None)

    @cached_property
    def goals(self) -> np.ndarray:
        """The test goals."""
        goals = attribute_of(self.eval_env, "test_goals") if self._given_goals is None else self._given_goals
        return as_goals(self.facts.task_goals if goals is None else goals, self.facts.space.n_dims)

    def measure(self, model: BaseAlgorithm, policy: evaluation.Policy, rng: np.random.Generator) -> float:
        episodes, _ = evaluation.play_goals(policy, self.eval_env, np.tile(self.goals, (self.n_rollouts, 1)), rng)
        self.success_rates = episodes.successes.reshape(self.n_rollouts, -1).mean(0)
        return float(self.success_rates.mean())

    def figure(self) -> "Figure":
        """Draw the latest evaluation."""
        return plot_coverage(self.goals, self.success_rates, self.facts.space, self.facts.walls)

    def _on_training_start(self) -> None:
        super()._on_training_start()
        self.goals  # noqa: B018  # Bad ones are reported now, not at the first evaluation.

    def _record(self, value: float, final: bool) -> None:
        self.logger.record("coverage/n_goals", len(self.goals))
        self.logger.record("coverage/mean", value)
        self._pictures.record(self.logger, self.figure, force=final)
