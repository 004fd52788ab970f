"""Success of each SAC-X task on its own, since training episodes mix all intentions."""

import math
from contextlib import AbstractContextManager, nullcontext

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.arguments import check_choice, check_count
from sb3_goalgan.callbacks import evaluation
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.goals.judge import reported_success
from sb3_goalgan.sacx import SACX, logs
from sb3_goalgan.sacx.tasks import MAIN, reward_vectors


def check_task(model: BaseAlgorithm, task: str) -> None:
    """Raise unless ``model`` can act with ``task``. Algorithms other than SAC-X have only the main one."""
    check_choice("task", task, model.tasks if isinstance(model, SACX) else [MAIN])


def acting_with(model: BaseAlgorithm, task: str) -> AbstractContextManager[None]:
    check_task(model, task)
    return model.acting_with(task) if isinstance(model, SACX) else nullcontext()


class SuccessCallback(ScoreCallback):
    """Log the share of fresh episodes that succeed at their last step, acting with one task at a time.

    For the main task, success is ``info["is_success"]`` or ``info["success"]``, or a positive reward if the env
    reports neither. For an auxiliary, it is a reward in the upper half of that auxiliary's range.

    :param eval_env: A second env
    :param task: The only intention to score. By default ``history`` has the main task, and all are logged.
    :param n_episodes: For each evaluation of that task. The other intentions share as many again, with one at least.
    :param eval_freq: Training steps between evaluations, summed over all envs; by default 20,000, or a fifth of a
        shorter run. One more follows the last step.
    :param deterministic: Passed to ``predict``
    :param seed: By default the model's seed
    :param verbose: SB3's verbosity
    """

    LONGEST_GAP = 20_000

    def __init__(
        self,
        eval_env: gym.Env | VecEnv,
        *,
        task: str | None = None,
        n_episodes: int = 100,
        eval_freq: int | None = None,
        deterministic: bool = True,
        seed: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(eval_env, eval_freq, deterministic, seed, verbose)
        self.task, self._logs_all = MAIN if task is None else task, task is None
        self.n_episodes = check_count("n_episodes", n_episodes)

    def measure(self, model: BaseAlgorithm, policy: evaluation.Policy, rng: np.random.Generator) -> float:
        with acting_with(model, self.task):
            endings = evaluation.play_episodes(policy, self.eval_env, self.n_episodes, rng)
        return float(np.mean([self._value(model, self.task, ending) for ending in endings]))

    def score_auxiliaries(self, model: SACX) -> dict[str, float]:
        """Evaluate each auxiliary intention now, without logging. They play side by side, each in envs of its own."""
        values: dict[str, list[float]] = {task: [] for task in model.tasks[1:]}
        turns, n_envs = [*values] * math.ceil(self.n_episodes / max(1, len(values))), self.eval_env.num_envs
        with self._acting(model) as (policy, rng):
            for tasks in (turns[start : start + n_envs] for start in range(0, len(turns), n_envs)):
                with model.acting_with(tasks + [MAIN] * (n_envs - len(tasks))):
                    for ending in evaluation.play_episodes(policy, self.eval_env, len(tasks), rng):
                        values[tasks[ending.row]].append(self._value(model, tasks[ending.row], ending))
        return {task: float(np.mean(own)) for task, own in values.items()}

    def _value(self, model: BaseAlgorithm, task: str, end: evaluation.Ending) -> float:
        if task == MAIN:
            return end.reward > 0 if (success := reported_success(end.info)) is None else success
        assert isinstance(model, SACX)
        step = end.obs, end.action, end.next_obs, np.array([end.reward]), [end.info]
        reward = reward_vectors({task: model.auxiliary_rewards[task]}, *step)[0, 1]
        return reward > model.reward_scales.middle[model.task_index(task)]

    def _on_training_start(self) -> None:
        check_task(self.model, self.task)
        super()._on_training_start()

    def _record(self, value: float, final: bool) -> None:
        self.logger.record(self._tag, value)
        if self._logs_all and isinstance(self.model, SACX):
            logs.record_tasks(self.logger, "sacx/{}_success", self.score_auxiliaries(self.model))

    @property
    def _tag(self) -> str:
        return f"sacx/{self.task}_success"


class ReturnCallback(SuccessCallback):
    """For an env with no notion of success: the main task's score is its mean return."""

    def _value(self, model: BaseAlgorithm, task: str, end: evaluation.Ending) -> float:
        return end.episode_return if task == MAIN else super()._value(model, task, end)

    @property
    def _tag(self) -> str:
        return "eval/mean_reward" if self.task == MAIN else super()._tag
