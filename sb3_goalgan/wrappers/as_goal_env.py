"""Turn a plain env into a goal env."""

import copy
from collections.abc import Callable
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.goals import EnvFacts, GoalSpace
from sb3_goalgan.goals.facts import N_TASK_GOALS
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.indicator import IndicatorGoals
from sb3_goalgan.wrappers.traces import layers
from sb3_goalgan.wrappers.tracked import Observation, TrackedWrapper, as_plain, resolve_hook

#: Resets in a survey: only the starts are unknown.
_N_STARTS = 3


class AsGoalEnv(TrackedWrapper, IndicatorGoals, gym.utils.RecordConstructorArgs):
    """Replace an env's reward by 1 for reaching a goal, which also ends the episode (thesis eq. 4.1).

    Its own goals are uniform within the bounds. It takes curriculum goals as it is, without a :class:`GoalWrapper`.

    :param env: Any env, without a ``Monitor``
    :param achieved_goal: Maps an observation to a point in goal space
    :param low: Lower goal bounds
    :param high: Upper goal bounds
    :param tolerance: The success radius
    :param distance_weight: The distance to the goal, times this, is taken off each reward
    """

    def __init__(
        self,
        env: gym.Env,
        *,
        achieved_goal: Callable[[Any], ArrayLike] | str,
        low: ArrayLike,
        high: ArrayLike,
        tolerance: ArrayLike,
        distance_weight: float = 0.0,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self,
            achieved_goal=achieved_goal,
            low=as_plain(low),
            high=as_plain(high),
            tolerance=as_plain(tolerance),
            distance_weight=distance_weight,
            _disable_deepcopy=True,
        )
        if any(type(layer).__name__ == "Monitor" for layer in layers(env)):
            raise ValueError(
                "AsGoalEnv changes rewards and episode ends, which the Monitor below it would log wrongly. Put "
                "Monitor outside: make_vec_env(lambda: AsGoalEnv(gym.make(env_id), ...)), not wrapper_class=AsGoalEnv."
            )
        self._to_goal = cast(Callable, resolve_hook(achieved_goal))
        self._nested = isinstance(env.observation_space, gym.spaces.Dict | gym.spaces.Tuple)
        n_dims = np.size(self._to_goal(copy.deepcopy(env.observation_space).sample()))
        super().__init__(env, n_dims)
        self.goal_space = space = GoalSpace.of(n_dims, low, high, tolerance)
        self.distance_weight = float(distance_weight)
        self.goal = space.centre
        rounding = np.spacing(np.abs([space.low, space.high]).max(0).astype(np.float32))
        self._dtype = np.float32 if (rounding < 0.01 * space.tolerance).all() else np.float64
        goal_box = gym.spaces.Box(-np.inf, np.inf, (n_dims,), self._dtype)
        # SB3 takes no nested spaces.
        inner = gym.spaces.flatten_space(env.observation_space) if self._nested else env.observation_space
        self.observation_space = gym.spaces.Dict(observation=inner, achieved_goal=goal_box, desired_goal=goal_box)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        inner_obs, info, forced = self._reset_env(seed, options)
        start = self._achieved(inner_obs)
        self.goal = self.tracker.begin(start, self.goal_space.sample(1, self._rng)[0], forced)
        self.tracker.solved_at_start = bool(self.compute_success(start, self.goal))
        return self._with_goals(inner_obs), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if (next_goal := self.tracker.redirect()) is not None:
            self.goal = next_goal
        inner_obs, _, terminated, truncated, info = self.env.step(action)
        obs = self._with_goals(inner_obs)
        achieved, desired = obs["achieved_goal"], obs["desired_goal"]
        success = bool(self.compute_success(achieved, desired))
        terminated = bool(terminated) or (success and not self.tracker.wanders)
        self._record(achieved, success, terminated or truncated)
        info = {**info, "is_success": self.tracker.reached}
        return obs, float(self.compute_reward(achieved, desired)), terminated, truncated, info

    def _survey(self, thorough: bool) -> EnvFacts:
        rng = make_rng(0, "survey")
        seeds = rng.integers(2**31, size=N_TASK_GOALS).tolist()[:_N_STARTS]
        starts = np.array([self._achieved(self.env.reset(seed=seed)[0]) for seed in seeds], dtype=np.float64)
        task_goals = self.goal_space.sample(N_TASK_GOALS, rng)
        return self._facts(np.resize(starts, task_goals.shape), task_goals, np.empty((0, 4)))

    def _achieved(self, obs: Any) -> np.ndarray:
        return np.array(self._to_goal(obs), dtype=self._dtype).reshape(-1)

    def _with_goals(self, obs: Any) -> Observation:
        return {
            "observation": gym.spaces.flatten(self.env.observation_space, obs) if self._nested else obs,  # type: ignore[dict-item]
            "achieved_goal": self._achieved(obs),
            "desired_goal": np.array(self.goal, dtype=self._dtype),
        }
