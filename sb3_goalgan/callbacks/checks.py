"""Mistakes in a set-up, caught before any training."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from stable_baselines3 import TD3, HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize, VecTransposeImage

from sb3_goalgan.goals import GOAL_KEYS, EnvFacts
from sb3_goalgan.wrappers.vec_envs import horizon_of


def check_separate(eval_env: VecEnv, model: BaseAlgorithm) -> None:
    assert model.env is not None
    if any(a is b for a in _innermost(eval_env) for b in _innermost(model.env)):
        raise ValueError(
            "`eval_env` is the training env. Evaluating on it would cut training episodes short and corrupt the "
            "collected data. Make a second env for `eval_env`."
        )
    if _built_space(eval_env) != _built_space(model.env):
        raise ValueError(
            f"`eval_env` observes {_built_space(eval_env)}, but the training env observes "
            f"{_built_space(model.env)}. Build both with the same arguments and wrappers."
        )


def doubts(model: BaseAlgorithm, facts: EnvFacts, has_curriculum: bool) -> Iterator[str]:
    """Yield a warning for each stock setting that is known to work against a goal curriculum."""
    assert model.env is not None
    normaliser, buffer = model.get_vec_normalize_env(), getattr(model, "replay_buffer", None)
    if model.num_timesteps and not has_curriculum:
        yield "This model has been trained, but carries no curriculum, so a new one starts near the start state."
    if isinstance(model, TD3) and model.action_noise is None:
        yield (
            f"This {type(model).__name__} has no action noise, so it will hardly explore and is unlikely to learn. "
            f"Build it with the settings for this env: {type(model).__name__}(env=env, **recommended("
            f"{type(model).__name__}, env))."
        )
    if normaliser is not None and normaliser.norm_obs and set(GOAL_KEYS) & set(normaliser.norm_obs_keys or ()):
        yield (
            "VecNormalize scales `achieved_goal` and `desired_goal` by separate statistics, which a curriculum keeps "
            "moving, so equal goals look different to the policy. Pass it norm_obs_keys=['observation']."
        )
    if normaliser is not None and normaliser.norm_reward:
        yield "VecNormalize rescales the sparse reward as successes become common. Pass it norm_reward=False."
    if type(buffer) is HerReplayBuffer:
        warm_up, horizon = getattr(model, "learning_starts", 0) - model.num_timesteps, horizon_of(model.env)
        if horizon is not None and not buffer.ep_length.any() and warm_up < horizon * model.n_envs:
            yield (
                "HerReplayBuffer cannot sample until an episode has ended. Set `learning_starts` to at least "
                f"{model.num_timesteps + horizon * model.n_envs} (n_envs times the horizon), or use "
                "HindsightReplayBuffer."
            )
        if facts.goal_readers:
            yield (
                f"The goal is also in the observation's {list(facts.goal_readers)}, where HerReplayBuffer leaves the "
                "old one when it relabels. Use HindsightReplayBuffer."
            )
        if facts.ends_at_goal:
            yield (
                "This env ends at the goal, but HerReplayBuffer does not end relabelled episodes there, which "
                "inflates their values. HindsightReplayBuffer does."
            )


def _innermost(env: VecEnv) -> list[Any]:
    base = env.unwrapped
    return [inner.unwrapped for inner in base.envs] if isinstance(base, DummyVecEnv) else [base]


def _built_space(env: VecEnv) -> gym.Space:
    """The observation space without what evaluation makes up for: SB3 transposes images, and may rescale them."""
    while isinstance(env, VecEnvWrapper) and isinstance(env, VecTransposeImage | VecNormalize):
        env = env.venv
    return env.observation_space
