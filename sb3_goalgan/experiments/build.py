"""From a recipe's plain data to envs, a model and callbacks."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecMonitor

from sb3_goalgan.callbacks import CoverageCallback, CurriculumCallback, SuccessCallback
from sb3_goalgan.callbacks.scoring import ScoreCallback
from sb3_goalgan.callbacks.success import ReturnCallback, check_task
from sb3_goalgan.envs.making import find_spec, has_batched_form, make_batched
from sb3_goalgan.envs.registry import NAMESPACE
from sb3_goalgan.experiments.recipe import ALGORITHMS, Recipe
from sb3_goalgan.experiments.signatures import check_arguments, check_names, check_value
from sb3_goalgan.goals import DESIRED
from sb3_goalgan.goals.judge import reported_success
from sb3_goalgan.goals.port import TrackedEnv
from sb3_goalgan.learners.noise import BatchedNoise
from sb3_goalgan.learners.recommended import recommended
from sb3_goalgan.sacx.tasks import MAIN
from sb3_goalgan.samplers import SAMPLERS, make_sampler
from sb3_goalgan.wrappers import ActionRepeat, GoalWrapper
from sb3_goalgan.wrappers.registered import make_registered
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, attribute_of

_MUJOCO_PREFIXES = tuple(f"{NAMESPACE}/{name}" for name in ("Ant", "Lift", "Stack", "CleanUp"))
MAX_TEST_ENVS = 1000
_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


class _EndAtSuccess(gym.Wrapper):
    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward, terminated or bool(reported_success(info)), truncated, info


def algorithm_class(recipe: Recipe) -> type[BaseAlgorithm]:
    try:
        return pkgutil.resolve_name(ALGORITHMS[recipe.algorithm])
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{recipe.name} needs {error.name}. Install it: pip install sb3-contrib") from error


def make_env(recipe: Recipe, n_envs: int, n_threads: int = 1, is_test: bool = False, **overrides: Any) -> VecEnv:
    if has_batched_form(recipe.env_id) and not recipe.wrappers:
        threads = {"n_threads": n_threads} if recipe.env_id.startswith(_MUJOCO_PREFIXES) else {}
        kwargs: dict[str, Any] = recipe.env | overrides | threads
        return make_batched(recipe.env_id, n_envs, action_repeat=recipe.action_repeat, **kwargs)

    def make_one() -> gym.Env:
        env = make_wrapped(recipe, **overrides)
        # Where the recipe needs goals and the env has none, the wrapper says what to do.
        env = tracked(env) if _needs_goals(recipe) or has_goals(env) else env
        env = _EndAtSuccess(env) if is_test and recipe.test == "reached" else env
        return env if recipe.action_repeat == 1 else ActionRepeat(env, recipe.action_repeat)

    return VecMonitor(DummyVecEnv([make_one] * n_envs))


def make_wrapped(recipe: Recipe, **overrides: Any) -> gym.Env:
    """Return one env, with the recipe's own wrappers only."""
    if isinstance(entry_point := find_spec(recipe.env_id).entry_point, str):
        entry_point = pkgutil.resolve_name(entry_point)
    assert entry_point is not None
    check_names(entry_point, recipe.env.keys() - inspect.signature(gym.make).parameters.keys(), "env.")
    env = make_registered(recipe.env_id, **recipe.env | overrides)
    for name, arguments in recipe.wrapper_calls():
        check_names(wrapper := pkgutil.resolve_name(name), arguments, f"{name}.")
        env = wrapper(env, **_resolve_names(arguments))
    return env


def tracked(env: gym.Env) -> gym.Env:
    """Return the env, made to take a curriculum's goals unless it does."""
    return env if env.has_wrapper_attr(TrackedEnv.rewind_episode.__name__) else GoalWrapper(env)


def has_goals(env: gym.Env) -> bool:
    return DESIRED in getattr(env.observation_space, "spaces", ())


def _needs_goals(recipe: Recipe) -> bool:
    # ActionRepeat pays the last step's reward only, which would lose the rewards of another kind of env.
    return recipe.sampler is not None or recipe.test == "coverage" or recipe.action_repeat > 1


def make_model(recipe: Recipe, env: VecEnv, seed: int, device: str) -> BaseAlgorithm:
    kwargs = _resolve_names(recipe.learner)
    if isinstance(rate := kwargs.get("learning_rate"), list):
        if len(rate) != 2:
            raise ValueError(f"`learner.learning_rate` is {rate}. Give a number, or the first and the last as a pair.")
        for end in rate:
            check_value("learner.learning_rate", end, float)
        kwargs["learning_rate"] = LinearSchedule(rate[0], rate[1], end_fraction=1.0)
    if noise := kwargs.get("action_noise"):
        check_value("learner.action_noise", noise, dict)
        kwargs["action_noise"] = BatchedNoise(env.num_envs, gym.spaces.flatdim(env.action_space), **noise)
    stock_policy = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    algorithm = algorithm_class(recipe)
    if recipe.recommended:
        if isinstance(effector := kwargs.get("effector"), list) and len(effector) == 3:  # A file cannot hold a slice.
            kwargs["effector"] = effector[0], slice(*effector[1:])
        kwargs = recommended(algorithm, env, **kwargs)
    policy = kwargs.pop("policy", stock_policy)
    _check_learner(algorithm, policy, kwargs)
    return algorithm(policy, env, seed=seed, device=device, **kwargs)


def _check_learner(algorithm: type[BaseAlgorithm], policy: Any, kwargs: dict[str, Any]) -> None:
    check_arguments(algorithm, {"policy": policy, **kwargs}, "learner.")
    policy_kwargs = kwargs.get("policy_kwargs") or {}
    for name, receiver, arguments in (
        ("policy_kwargs", algorithm.policy_aliases.get(policy, policy), policy_kwargs),
        ("replay_buffer_kwargs", kwargs.get("replay_buffer_class"), kwargs.get("replay_buffer_kwargs")),
        (
            "policy_kwargs.features_extractor_kwargs",
            policy_kwargs.get("features_extractor_class"),
            policy_kwargs.get("features_extractor_kwargs"),
        ),
    ):
        if callable(receiver) and isinstance(arguments, dict):
            check_arguments(receiver, arguments, f"learner.{name}.")


def make_curriculum(recipe: Recipe, n_threads: int) -> CurriculumCallback | None:
    if recipe.sampler is None:
        return None
    check_arguments(CurriculumCallback, recipe.curriculum, "curriculum.")
    if recipe.sampler in SAMPLERS:
        check_arguments(SAMPLERS[recipe.sampler], recipe.sampler_options, "sampler_options.")
    label_env = make_env(recipe, recipe.n_label_envs, n_threads) if recipe.n_label_envs else None
    return CurriculumCallback(make_sampler(recipe.sampler, **recipe.sampler_options), label_env, **recipe.curriculum)


def make_scorer(recipe: Recipe, n_threads: int) -> ScoreCallback:
    n_envs = _n_test_envs(recipe)
    horizon = {} if recipe.test_horizon is None else {"max_episode_steps": recipe.test_horizon}
    env = make_env(recipe, n_envs, n_threads, is_test=True, **horizon)
    every = max(1, min(recipe.eval_every, recipe.steps // ScoreCallback.LEAST_EVALUATIONS) // recipe.action_repeat)
    if recipe.test != "coverage":
        scorer = ReturnCallback if recipe.test == "return" else SuccessCallback
        task = None if recipe.test_task == MAIN else recipe.test_task
        return scorer(env, task=task, eval_freq=every, deterministic=recipe.test_deterministic)
    return CoverageCallback(
        env, n_rollouts=recipe.test_rollouts, eval_freq=every, deterministic=recipe.test_deterministic
    )


def _n_test_envs(recipe: Recipe) -> int:
    if recipe.wrappers or not has_batched_form(recipe.env_id):
        return 10
    if recipe.test != "coverage":
        return 50
    # All episodes at once, since a row that has finished costs no physics.
    n_goals = len(attribute_of(make_env(recipe, 1), "test_goals", ()))
    return min(max(1, n_goals * recipe.test_rollouts), MAX_TEST_ENVS)


def check(recipe: Recipe) -> None:
    """Build everything once, so that a mistake in the recipe shows before a folder is claimed."""
    with explaining(recipe):
        env = make_env(recipe, recipe.n_envs)
        check_task(make_model(recipe, env, seed=0, device="cpu"), recipe.test_task)
        if make_curriculum(recipe, 1) is not None or recipe.test == "coverage":
            VecGoalEnv(env, "recipe's env")
        env.close()


@contextmanager
def explaining(recipe: Recipe) -> Iterator[None]:
    """Turn what other libraries raise at a bad argument into one line."""
    try:
        yield
    # SB3 refuses arguments with assertions, and torch with RuntimeError.
    except (TypeError, AssertionError, AttributeError, LookupError, RuntimeError, gym.error.Error) as error:
        raise ValueError(
            f"{recipe.name} cannot be built: {type(error).__name__}: {str(error).rstrip('.? ')}. "
            "Check the env's id and the settings that you gave."
        ) from error


def _resolve_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _resolve_names(item) for key, item in value.items()}
    return pkgutil.resolve_name(value) if isinstance(value, str) and _NAME.fullmatch(value) else value
