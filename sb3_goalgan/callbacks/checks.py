"""Mistakes in a set-up, caught before any training."""

from typing import Any

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv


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


def _innermost(env: VecEnv) -> list[Any]:
    base = env.unwrapped
    return [inner.unwrapped for inner in base.envs] if isinstance(base, DummyVecEnv) else [base]
