"""Deliver curriculum goals to an env that already has goals."""

import copy
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.episodes import CurriculumPort, EpisodeTracker, GoalPool
from sb3_goalgan.goals import GOAL_KEYS, GoalSpace, GoalSurvey, as_goals, per_axis
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.families import identify
from sb3_goalgan.wrappers.rewards import read_sparse_reward
from sb3_goalgan.wrappers.survey import SURVEY_RESETS, infer_space

Observation = dict[str, np.ndarray]


def goal_dims(space: gym.Space) -> int:
    """Return the length of a goal, or explain why ``space`` has none."""
    if not (isinstance(space, gym.spaces.Dict) and set(GOAL_KEYS) <= set(space.spaces)):
        raise ValueError(
            f"This env has no goals: its observation space is {space}, not a Dict with the keys {GOAL_KEYS}. "
            "Wrap it in AsGoalEnv(env, achieved_goal=..., low=..., high=..., tolerance=...)."
        )
    achieved, desired = space["achieved_goal"], space["desired_goal"]
    if not (isinstance(desired, gym.spaces.Box) and len(desired.shape) == 1 and achieved.shape == desired.shape):
        raise ValueError(
            f"`achieved_goal` is {achieved} and `desired_goal` is {desired}. Make both a flat Box of the same length."
        )
    return desired.shape[0]


def resolve_hook(hook: Callable | str | None) -> Callable | None:
    """Accept ``"package.module:function"`` for a function, since YAML files hold only text."""
    return pkgutil.resolve_name(hook) if isinstance(hook, str) else hook


def as_plain(value: ArrayLike | None) -> Any:
    """Arrays in a wrapper's recorded arguments would break ``EnvSpec.to_json``."""
    return None if value is None else np.asarray(value).tolist()


class GoalWrapper(gym.Wrapper, CurriculumPort, gym.utils.RecordConstructorArgs):
    """Write curriculum goals into a goal env.

    The goal is set inside the env, so its observation, reward, termination, success and marker all mean the same
    goal, on either side of ``Monitor``. The env keeps its own goals until a callback sends some.
    ``reset(options={"goal": g})`` forces one.

    :param env: An env whose observations have ``observation``, ``achieved_goal`` and ``desired_goal``
    :param low: Lower goal bounds; by default they are inferred and grow with the states visited
    :param high: Upper goal bounds
    :param set_goal: ``set_goal(unwrapped_env, goal)``, for an env that does not keep its goal in ``env.goal``
    :param is_feasible: ``is_feasible(goal) -> bool``; curriculum goals that fail it are dropped
    :param tolerance: The success radius, needed only if the reward is dense and the env does not state it
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        set_goal: Callable[[Any, np.ndarray], None] | str | None = None,
        is_feasible: Callable[[np.ndarray], bool] | str | None = None,
        tolerance: ArrayLike | None = None,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(
                f"GoalWrapper wraps one Gymnasium env, not a {type(env).__name__}. "
                "For several envs use make_vec_env(env_id, n_envs, wrapper_class=GoalWrapper)."
            )
        gym.utils.RecordConstructorArgs.__init__(
            self,
            low=as_plain(low),
            high=as_plain(high),
            set_goal=set_goal,
            is_feasible=is_feasible,
            tolerance=as_plain(tolerance),
            _disable_deepcopy=True,
        )
        super().__init__(env)
        self._n_dims = goal_dims(env.observation_space)
        if (low is None) != (high is None):
            raise ValueError("Only one of `low` and `high` was given. Give both, or neither to have them inferred.")
        self._tolerance = None if tolerance is None else per_axis(tolerance, self._n_dims, "tolerance")
        self._bounds = None if low is None or high is None else GoalSpace.of(self._n_dims, low, high, 1.0)
        self._is_feasible = resolve_hook(is_feasible)
        self._goal_dtype = env.observation_space["desired_goal"].dtype  # type: ignore[index]
        self._goal: np.ndarray | None = None
        self._seeds = make_rng(None, "resets")
        self.family = identify(env, resolve_hook(set_goal))
        self.tracker = EpisodeTracker()
        #: The success radius, if the caller or the env states it.
        self.distance_threshold = self.family.tolerance if self._tolerance is None else self._tolerance

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        options = dict(options or {})
        forced = as_goals([options.pop("goal")], self._n_dims)[0] if "goal" in options else None
        if seed is not None:
            self.tracker.seed(seed)
            self._seeds = make_rng(seed, "resets")
        elif self.family.reseeds_itself:
            seed = int(self._seeds.integers(2**31))
        obs, info = self.env.reset(seed=seed, options=options or None)
        obs = self._own_goal_arrays(obs)
        goal = self.tracker.begin(obs["achieved_goal"].copy(), obs["desired_goal"], forced)
        self._goal = None
        if not np.array_equal(goal, obs["desired_goal"]):
            obs["desired_goal"] = self._write_goal(goal).copy()
            # The env judged success at reset against the goal that was just replaced.
            info = {key: value for key, value in info.items() if key not in ("success", "is_success")}
        return obs, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        if (next_goal := self.tracker.redirect()) is not None:
            self._write_goal(next_goal)
        obs, reward, terminated, truncated, info = self.env.step(action)
        obs = self._own_goal_arrays(obs)
        self._check_goal_held(obs["desired_goal"])
        success = self._is_success(obs, info)
        self.tracker.record(obs["achieved_goal"].copy(), success)
        success = success or (self.tracker.reached and self.tracker.wanders)
        return obs, reward, terminated, truncated, {**info, "is_success": success, "success": success}

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> Any:
        """The env's own reward function."""
        return self.env.get_wrapper_attr("compute_reward")(achieved_goal, desired_goal, info)

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        if pool is not None and self._is_feasible is not None:
            feasible = pool.goals[[bool(self._is_feasible(goal)) for goal in pool.goals]]
            pool = replace(pool, goals=feasible) if len(feasible) else replace(pool, task_share=1.0)
        super().set_goal_pool(pool)

    def survey_goals(self) -> GoalSurvey | Exception:
        """Reset the env some times to learn about its goals. The episode in progress is lost.

        :return: The survey, or what went wrong: raising would kill a ``SubprocVecEnv`` worker and hide the cause
        """
        try:
            return self._survey()
        except (ValueError, AttributeError) as error:
            return error

    def _survey(self) -> GoalSurvey:
        # A private stream of starts, goals and actions leaves the run's own as they were.
        stream, rng = self.env.np_random, make_rng(0, "survey")
        resets = [copy.deepcopy(self.env.reset(seed=int(seed))[0]) for seed in rng.integers(2**31, size=SURVEY_RESETS)]
        starts, task_goals = (as_goals([obs[key] for obs in resets], self._n_dims) for key in GOAL_KEYS[1:])
        actions = copy.deepcopy(self.action_space)
        actions.seed(0)
        self._write_goal((starts[-1] + 2 * task_goals[0]) / 3)
        obs, _, _, _, info = self.env.step(actions.sample())
        self.env.np_random = stream
        self._check_goal_held(obs["desired_goal"])
        self._is_success(obs, info)

        has_reward = self.env.has_wrapper_attr("compute_reward")
        sparse = read_sparse_reward(self.compute_reward, task_goals[0], info) if has_reward else None
        probed, reward_range = (None, None) if sparse is None else (sparse.tolerance, (sparse.miss, sparse.hit))
        space, open_axes = infer_space(starts, task_goals, self._choose_tolerance(probed))
        if self._bounds is not None:
            space, open_axes = replace(self._bounds, tolerance=space.tolerance), np.zeros(self._n_dims, dtype=bool)
        return GoalSurvey(space, open_axes, starts, task_goals, reward_range, self.family.walls)

    def _choose_tolerance(self, probed: np.ndarray | None) -> np.ndarray:
        for tolerance in (self._tolerance, probed, self.family.tolerance):
            if tolerance is not None:
                return per_axis(tolerance, self._n_dims, "tolerance")
        raise ValueError(
            "The success radius cannot be read from this env: it has no sparse `compute_reward` and no "
            "`distance_threshold`. Pass GoalWrapper(env, tolerance=...)."
        )

    def _is_success(self, obs: Observation, info: dict[str, Any]) -> bool:
        if (flag := info.get("is_success", info.get("success"))) is not None:
            return bool(flag)
        achieved, desired = obs["achieved_goal"], obs["desired_goal"]
        if self.distance_threshold is not None:
            return bool(np.linalg.norm((achieved - desired) / self.distance_threshold) <= 1)
        if not self.env.has_wrapper_attr("compute_reward"):
            self._choose_tolerance(None)
        return bool(self.compute_reward(achieved, desired, info) == self.compute_reward(desired, desired, info))

    def _write_goal(self, goal: np.ndarray) -> np.ndarray:
        self._goal = goal.astype(self._goal_dtype)
        self.family.set_goal(self._goal.copy())
        return self._goal

    def _check_goal_held(self, shown: np.ndarray) -> None:
        goal = self._goal
        if goal is not None and shown.tolist() != goal.tolist() and not np.allclose(shown, goal, rtol=1e-5, atol=0):
            raise ValueError(
                f"The goal {goal.tolist()} was written through {self.family.name}, but the env then showed "
                f"{shown.tolist()}. Pass GoalWrapper(env, set_goal=f), where f(unwrapped_env, goal) stores the goal "
                "where the env reads it, and turn off any setting that moves the goal during an episode."
            )

    def _own_goal_arrays(self, obs: Observation) -> Observation:
        # An env that updates its goal in place would change `terminal_observation` at the next reset.
        dtype = self._goal_dtype
        return dict(
            obs, achieved_goal=np.array(obs["achieved_goal"], dtype), desired_goal=np.array(obs["desired_goal"], dtype)
        )
