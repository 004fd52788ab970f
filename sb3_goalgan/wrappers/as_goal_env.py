"""Turn a plain env into a goal env."""

import copy
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.episodes import CurriculumPort, EpisodeTracker
from sb3_goalgan.goals import GoalSpace, GoalSurvey, as_goals
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.families import layers
from sb3_goalgan.wrappers.goal_wrapper import Observation, as_plain, resolve_hook
from sb3_goalgan.wrappers.indicator import IndicatorGoals
from sb3_goalgan.wrappers.survey import SURVEY_RESETS


class AsGoalEnv(gym.Wrapper, IndicatorGoals, CurriculumPort, gym.utils.RecordConstructorArgs):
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
        super().__init__(env)
        if any(type(layer).__name__ == "Monitor" for layer in layers(env)):
            raise ValueError(
                "AsGoalEnv changes rewards and episode ends, which the Monitor below it would log wrongly. Put "
                "Monitor outside: make_vec_env(lambda: AsGoalEnv(gym.make(env_id), ...)), not wrapper_class=AsGoalEnv."
            )
        self._to_goal: Any = resolve_hook(achieved_goal)
        self._nested = isinstance(env.observation_space, gym.spaces.Dict | gym.spaces.Tuple)
        n_dims = len(self._achieved(copy.deepcopy(env.observation_space).sample()))
        self.goal_space = GoalSpace.of(n_dims, low, high, tolerance)
        self.distance_weight = float(distance_weight)
        self.goal = self.goal_space.centre
        self.tracker = EpisodeTracker()
        self._rng = make_rng(None, "task goals")
        goal_box = gym.spaces.Box(-np.inf, np.inf, (n_dims,), np.float32)
        # SB3 takes no nested spaces.
        inner = gym.spaces.flatten_space(env.observation_space) if self._nested else env.observation_space
        self.observation_space = gym.spaces.Dict(observation=inner, achieved_goal=goal_box, desired_goal=goal_box)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        options = dict(options or {})
        forced = as_goals([options.pop("goal")], self.goal_space.n_dims)[0] if "goal" in options else None
        if seed is not None:
            self.tracker.seed(seed)
            self._rng = make_rng(seed, "task goals")
        obs, info = self.env.reset(seed=seed, options=options or None)
        self.goal = self.tracker.begin(self._achieved(obs), self.goal_space.sample(1, self._rng)[0], forced)
        return self._with_goals(obs), info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if (next_goal := self.tracker.redirect()) is not None:
            self.goal = next_goal
        inner_obs, _, terminated, truncated, info = self.env.step(action)
        obs = self._with_goals(inner_obs)
        achieved, desired = obs["achieved_goal"], obs["desired_goal"]
        success = bool(self.compute_success(achieved, desired))
        self.tracker.record(achieved.copy(), success)
        terminated = bool(terminated) or (success and not self.tracker.wanders)
        info = {**info, "is_success": self.tracker.reached}
        return obs, float(self.compute_reward(achieved, desired)), terminated, truncated, info

    def survey_goals(self) -> GoalSurvey:
        """Reset the env some times to learn where it starts. The episode in progress is lost."""
        stream, rng = self.env.np_random, make_rng(0, "survey")
        seeds = rng.integers(2**31, size=SURVEY_RESETS)
        starts = np.array([self._achieved(self.env.reset(seed=int(seed))[0]) for seed in seeds], dtype=np.float64)
        self.env.np_random = stream
        return self._survey(starts, self.goal_space.sample(SURVEY_RESETS, rng), np.empty((0, 4)))

    def _achieved(self, obs: Any) -> np.ndarray:
        return np.array(self._to_goal(obs), dtype=np.float32).reshape(-1)

    def _with_goals(self, obs: Any) -> Observation:
        return {
            "observation": gym.spaces.flatten(self.env.observation_space, obs) if self._nested else obs,  # type: ignore[dict-item]
            "achieved_goal": self._achieved(obs),
            "desired_goal": np.array(self.goal, dtype=np.float32),
        }
