"""A judge for the first env of a ``VecEnv``, which need not have a wrapper of ours."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.goals import EnvFacts
from sb3_goalgan.goals.judge import Judge, WatchedInfo, repeated
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, attribute_of, function_of, in_subprocesses, takes_goals

_REMEDY = (
    "Give the env a compute_reward(achieved_goal, desired_goal, info) that takes goals of shape (n, n_dims) and an "
    "array of n infos, and returns n rewards; np.linalg.norm(..., axis=-1) is the usual fix."
)


def judge_of(env: VecEnv) -> Judge:
    if not env.has_attr("compute_reward"):
        raise ValueError(f"HindsightReplayBuffer needs the env's `compute_reward`, and this env has none. {_REMEDY}")
    # gymnasium-robotics' GoalEnv declares both, and raises from those that are left out, which would kill a worker.
    unsafe = ["compute_terminated"] if in_subprocesses(env) and env.has_attr("compute_truncated") else []
    return Judge(
        lambda name: None if name in unsafe else function_of(env, name),
        attribute_of(env, "distance_threshold"),
        batched=True,
    )


def facts_of(env: VecEnv, may_survey: bool) -> EnvFacts | None:
    """Return the env's facts, if it has any. Replay can do without, so a failure is the curriculum's to tell."""
    if not takes_goals(env):
        return None
    port = VecGoalEnv(env)
    try:
        return port.survey_goals() if may_survey or port.is_surveyed else None
    except (ValueError, AttributeError):
        return None


def reward_rewrite_of(env: VecEnv) -> Callable[[float], float] | None:
    return function_of(env, "reward") if env.env_is_wrapped(gym.RewardWrapper, 0)[0] else None


def check_batched(judge: Judge, goal: np.ndarray, info: dict[str, Any] | None) -> None:
    """Raise unless ``compute_reward`` takes batches. Without a step's ``info``, one that needs it passes for now."""
    # One goal more than there are axes, so that a result for each axis cannot pass for one for each goal.
    goals, watched = np.tile(goal, (len(goal) + 1, 1)), WatchedInfo()
    try:
        shape = judge.rewards(goals, goals, repeated(watched if info is None else info, len(goals))).shape
    except (ValueError, TypeError, LookupError, AttributeError, EOFError) as error:
        if watched.was_read:
            return
        raise ValueError(f"The env's `compute_reward` failed on a batch of goals: {error!r}. {_REMEDY}") from error
    if shape != (len(goals),):
        raise ValueError(f"The env's `compute_reward` is not batched: {len(goals)} goals gave shape {shape}. {_REMEDY}")
