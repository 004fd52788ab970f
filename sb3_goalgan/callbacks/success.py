"""Success of SAC-X's main task on its own, since training episodes mix all intentions."""

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan import evaluation
from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks.scoring import ScoreCallback


class SuccessCallback(ScoreCallback):
    """Log the share of fresh episodes that succeed at their last step, acting with the main task only.

    Success is ``info["is_success"]``, or a positive reward if the env reports none.

    :param eval_env: A second env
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
        n_episodes: int = 100,
        eval_freq: int = 20_000,
        deterministic: bool = True,
        seed: int | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(eval_env, eval_freq, deterministic, seed, verbose)
        self.n_episodes = check_count("n_episodes", n_episodes)

    def measure(self, policy: evaluation.Policy, rng: np.random.Generator) -> float:
        endings = evaluation.play_episodes(policy, self.eval_env, self.n_episodes, rng)
        return float(np.mean([info.get("is_success", reward > 0) for reward, info in endings]))

    def _record(self, value: float, final: bool) -> None:
        self.logger.record("sacx/main_success", value)
