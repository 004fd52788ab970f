"""Mistakes in a set-up, caught before any training."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from sb3_goalgan.goals import GOAL_KEYS
from sb3_goalgan.hindsight import HindsightReplayBuffer
from sb3_goalgan.hindsight.judge import Judge
from sb3_goalgan.vec_envs import horizon_of


def check_separate(eval_env: VecEnv, training_env: VecEnv) -> None:
    if any(a is b for a in _innermost(eval_env) for b in _innermost(training_env)):
        raise ValueError(
            "`eval_env` is the training env. Evaluating on it would cut training episodes short and corrupt the "
            "collected data. Make a second env for `eval_env`."
        )
    if eval_env.observation_space != training_env.observation_space:
        raise ValueError(
            f"`eval_env` observes {eval_env.observation_space}, but the training env observes "
            f"{training_env.observation_space}. Build both with the same arguments and wrappers."
        )


def check_learner(model: Any) -> None:
    buffer = getattr(model, "replay_buffer", None)
    if isinstance(buffer, HindsightReplayBuffer) and buffer.n_steps > 1 and buffer.gamma != model.gamma:
        raise ValueError(
            f"The replay buffer discounts by {buffer.gamma} and the model by {model.gamma}. "
            "Give `replay_buffer_kwargs` the model's `gamma`."
        )


def doubts(model: BaseAlgorithm) -> Iterator[str]:
    """Yield a warning for each stock setting that is known to work against a goal curriculum."""
    assert model.env is not None
    normaliser, buffer = model.get_vec_normalize_env(), getattr(model, "replay_buffer", None)
    if normaliser is not None and normaliser.norm_obs and set(GOAL_KEYS[1:]) & set(normaliser.norm_obs_keys or ()):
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
        goal = np.zeros(model.env.observation_space["desired_goal"].shape)  # type: ignore[index]
        if Judge(model.env, goal).ends_at_goal:
            yield (
                "This env ends at the goal, but HerReplayBuffer does not end relabelled episodes there, which "
                "inflates their values. HindsightReplayBuffer does."
            )


def _innermost(env: VecEnv) -> list[Any]:
    base = env.unwrapped
    return [inner.unwrapped for inner in base.envs] if isinstance(base, DummyVecEnv) else [base]
