"""Success of one SAC-X task on its own, since training episodes mix all intentions."""

from contextlib import AbstractContextManager, nullcontext

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.arguments import check_choice, check_count
from sb3_goalgan.callbacks import evaluation
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.goals.judge import reported_success
from sb3_goalgan.sacx import SACX
from sb3_goalgan.sacx.tasks import MAIN, reward_vectors


def check_task(model: BaseAlgorithm, task: str) -> None:
    """Raise unless ``model`` can act with ``task``. Algorithms other than SAC-X have only the main one."""
    check_choice("task", task, model.tasks if isinstance(model, SACX) else [MAIN])


def acting_with(model: BaseAlgorithm, task: str) -> AbstractContextManager[None]:
    check_task(model, task)
    return model.acting_with(task) if isinstance(model, SACX) else nullcontext()


class SuccessCallback(ScoreCallback):
    """Log the share of fresh episodes that succeed at their last step, acting with one task only.

    For the main task, success is ``info["is_success"]`` or ``info["success"]``, or a positive reward if the env
    reports neither. For an auxiliary, it is a positive reward of that auxiliary.

    :param eval_env: A second env
    :param task: The intention to score
    :param n_episodes: For each evaluation
    :param eval_freq: Training steps between evaluations, summed over all envs. One more follows the last step.
    :param deterministic: Passed to ``predict``
    :param seed: By default the model's seed
    :param verbose: SB3's verbosity
    """

    def __init__(
        self,
        eval_env: gym.Env | VecEnv,
        *,
        task: str = MAIN,
        n_episodes: int = 100,
        eval_freq: int = 20_000,
        deterministic: bool = True,
        seed: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(eval_env, eval_freq, deterministic, seed, verbose)
        self.task = task
        self.n_episodes = check_count("n_episodes", n_episodes)

    def measure(self, model: BaseAlgorithm, policy: evaluation.Policy, rng: np.random.Generator) -> float:
        with acting_with(model, self.task):
            endings = evaluation.play_episodes(policy, self.eval_env, self.n_episodes, rng)
        return float(np.mean([self._succeeded(model, ending) for ending in endings]))

    def _succeeded(self, model: BaseAlgorithm, ending: evaluation.Ending) -> bool:
        obs, action, next_obs, reward, info = ending
        if self.task == MAIN:
            return reward > 0 if (success := reported_success(info)) is None else success
        assert isinstance(model, SACX)
        auxiliary = {self.task: model.auxiliary_rewards[self.task]}
        return reward_vectors(auxiliary, obs, action, next_obs, np.array([reward]), [info])[0, 1] > 0

    def _on_training_start(self) -> None:
        check_task(self.model, self.task)
        super()._on_training_start()

    def _record(self, value: float, final: bool) -> None:
        self.logger.record(f"sacx/{self.task}_success", value)
