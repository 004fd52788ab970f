"""From a recipe's plain data to envs, a model and callbacks."""

import pkgutil
from typing import Any

import gymnasium as gym
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

from sb3_goalgan.callbacks import CoverageCallback, CurriculumCallback, SuccessCallback
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.callbacks.success import check_task
from sb3_goalgan.envs.making import has_batched_form, make_batched, make_registered
from sb3_goalgan.envs.registry import NAMESPACE
from sb3_goalgan.evaluation import require_goal_env
from sb3_goalgan.experiments.recipe import ALGORITHMS, Recipe
from sb3_goalgan.hindsight.noise import BatchedNoise
from sb3_goalgan.samplers import make_sampler
from sb3_goalgan.vec_envs import attribute_of
from sb3_goalgan.wrappers import ActionRepeat, GoalWrapper

_MUJOCO_PREFIXES = tuple(f"{NAMESPACE}/{name}" for name in ("Ant", "Lift", "Stack", "CleanUp"))
MAX_TEST_ENVS = 1000


def algorithm_class(recipe: Recipe) -> type[BaseAlgorithm]:
    try:
        return pkgutil.resolve_name(ALGORITHMS[recipe.algorithm])
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{recipe.name} needs {error.name}. Install it: pip install sb3-contrib") from error


def make_env(recipe: Recipe, n_envs: int, n_threads: int = 1, **overrides: Any) -> VecEnv:
    kwargs = {**recipe.env, **overrides}
    if has_batched_form(recipe.env_id):
        if recipe.env_id.startswith(_MUJOCO_PREFIXES):
            kwargs["n_threads"] = n_threads
        return make_batched(recipe.env_id, n_envs, action_repeat=recipe.action_repeat, **kwargs)

    def make_one() -> gym.Env:
        env = GoalWrapper(make_registered(recipe.env_id, **kwargs))
        return env if recipe.action_repeat == 1 else ActionRepeat(env, recipe.action_repeat)

    return VecMonitor(DummyVecEnv([make_one] * n_envs))


def make_model(recipe: Recipe, env: VecEnv, seed: int, device: str) -> BaseAlgorithm:
    kwargs = _resolve_names(recipe.learner)
    if isinstance(rate := kwargs.get("learning_rate"), list):
        kwargs["learning_rate"] = LinearSchedule(rate[0], rate[1], end_fraction=1.0)
    if noise := kwargs.get("action_noise"):
        kwargs["action_noise"] = BatchedNoise(env.num_envs, gym.spaces.flatdim(env.action_space), **noise)
    stock_policy = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    return algorithm_class(recipe)(kwargs.pop("policy", stock_policy), env, seed=seed, device=device, **kwargs)


def make_curriculum(recipe: Recipe, n_threads: int) -> CurriculumCallback | None:
    if recipe.sampler is None:
        return None
    label_env = make_env(recipe, recipe.n_label_envs, n_threads) if recipe.n_label_envs else None
    return CurriculumCallback(make_sampler(recipe.sampler, **recipe.sampler_options), label_env, **recipe.curriculum)


def make_scorer(recipe: Recipe, n_threads: int) -> ScoreCallback:
    n_envs = _n_test_envs(recipe)
    horizon = {} if recipe.test_horizon is None else {"max_episode_steps": recipe.test_horizon}
    env, every = make_env(recipe, n_envs, n_threads, **horizon), max(1, recipe.eval_every // recipe.action_repeat)
    if recipe.test == "success":
        return SuccessCallback(env, task=recipe.test_task, eval_freq=every, deterministic=recipe.test_deterministic)
    return CoverageCallback(
        env, n_rollouts=recipe.test_rollouts, eval_freq=every, deterministic=recipe.test_deterministic
    )


def _n_test_envs(recipe: Recipe) -> int:
    if not has_batched_form(recipe.env_id):
        return 10
    if recipe.test == "success":
        return 50
    # All episodes at once, since a row that has finished costs no physics.
    n_goals = len(attribute_of(make_env(recipe, 1), "test_goals", ()))
    return min(max(1, n_goals * recipe.test_rollouts), MAX_TEST_ENVS)


def check(recipe: Recipe) -> None:
    """Build everything once, so that a mistake in the recipe shows before a folder is claimed."""
    try:
        env = make_env(recipe, recipe.n_envs)
        check_task(make_model(recipe, env, seed=0, device="cpu"), recipe.test_task)
        if make_curriculum(recipe, 1) is not None:
            require_goal_env(env, "recipe's env")
        env.close()
    except (TypeError, gym.error.Error) as error:
        raise ValueError(f"The recipe {recipe.name} cannot be built: {error}. Check what --set changed.") from error


def _resolve_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolve_names(item) for key, item in value.items()}
    return pkgutil.resolve_name(value) if isinstance(value, str) and ":" in value else value
