"""The curriculum loop with the Goal GAN sampler."""

import inspect
from typing import Any

import gymnasium as gym
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.callbacks.curriculum import CurriculumCallback
from sb3_goalgan.samplers import GoalGANSampler


class GoalGANCallback(CurriculumCallback):
    """Practise goals of intermediate difficulty: ``model.learn(steps, callback=GoalGANCallback())``.

    :param eval_env: If given, goals are labelled by extra episodes in it, as in the thesis. Otherwise by the training
        episodes, at no extra steps.
    :param seed: For the curriculum's private random streams; by default the model's seed
    :param options: Any keyword of :class:`~sb3_goalgan.samplers.GoalGANSampler` or :class:`CurriculumCallback`
    """

    def __init__(self, eval_env: gym.Env | VecEnv | None = None, *, seed: int | None = None, **options: Any) -> None:
        of_sampler, of_loop = (inspect.signature(cls).parameters for cls in (GoalGANSampler, CurriculumCallback))
        known = [name for name in (*of_sampler, *of_loop) if name != "sampler"]
        if unknown := options.keys() - known:
            raise TypeError(f"GoalGANCallback has no option `{min(unknown)}`. Its options are: {', '.join(known)}.")
        sampler = GoalGANSampler(**{name: options.pop(name) for name in of_sampler if name in options})
        super().__init__(sampler, eval_env, seed=seed, **options)
