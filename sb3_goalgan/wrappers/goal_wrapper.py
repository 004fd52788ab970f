"""Deliver curriculum goals to an env that already has goals."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.goals import ACHIEVED, DESIRED, EnvFacts, GoalSpace, per_axis
from sb3_goalgan.goals.echoes import Echoes
from sb3_goalgan.goals.judge import SUCCESS_KEYS, Judge, repeated, reported_success
from sb3_goalgan.goals.tracker import GoalPool
from sb3_goalgan.wrappers.families import Undo, identify
from sb3_goalgan.wrappers.spaces import as_stored, goal_dims
from sb3_goalgan.wrappers.survey import Survey, check_goal_held
from sb3_goalgan.wrappers.tracked import Observation, TrackedWrapper, as_plain, resolve_hook


class GoalWrapper(TrackedWrapper, gym.utils.RecordConstructorArgs):
    """Write curriculum goals into a goal env.

    The goal is set inside the env, so its observation, reward, termination, success and marker all mean the same
    goal, on either side of ``Monitor``. The env keeps its own goals until a callback sends some.
    ``reset(options={"goal": g})`` forces one.

    :param env: An env whose observations are a Dict with ``achieved_goal`` and ``desired_goal``
    :param low: Lower goal bounds; by default they are inferred and grow with the states visited
    :param high: Upper goal bounds
    :param set_goal: ``set_goal(unwrapped_env, goal)``, for an env that does not keep its goal in one attribute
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
        n_dims = goal_dims(env.observation_space)
        self.family = identify(env, resolve_hook(set_goal))
        super().__init__(env, n_dims, self.family.reseeds_itself)
        if (low is None) != (high is None):
            raise ValueError("Only one of `low` and `high` was given. Give both, or neither to have them inferred.")
        self._tolerance = None if tolerance is None else per_axis(tolerance, n_dims, "tolerance")
        self._bounds = None if low is None or high is None else GoalSpace.of(n_dims, low, high, 1.0)
        self._is_feasible = resolve_hook(is_feasible)
        self._dtype = env.observation_space[DESIRED].dtype  # type: ignore[index]
        #: The success radius, if the caller or the env states it.
        self.distance_threshold = self.family.tolerance if self._tolerance is None else self._tolerance
        self._judge = Judge(self._function, self.distance_threshold, batched=False)
        #: The episode's goal, unless that is the env's own.
        self._goal: np.ndarray | None = None
        #: Whether the goal is kept from the env, so that reaching it does not end the episode.
        self._withheld = False
        self._own_goal = np.empty(0)
        self._undo: list[Undo] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self._restore_own_goal()
        obs, info, forced = self._reset_env(seed, options)
        obs = self._own_goal_arrays(obs)
        goal = as_stored(self.tracker.begin(obs[ACHIEVED].copy(), obs[DESIRED], forced), self._dtype)
        self._own_goal = obs[DESIRED].copy()
        self._goal, self._withheld = None, self.tracker.wanders and self._would_end_at_goal()
        if self._withheld or not np.array_equal(goal, obs[DESIRED]):
            self._set_goal(goal)
            obs = self._echoes.with_goals(obs, goal.copy())
            # The env judged success at reset against the goal that was just replaced.
            info = {key: value for key, value in info.items() if key not in SUCCESS_KEYS}
        return obs, info

    def step(self, action: Any) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        if (next_goal := self.tracker.redirect()) is not None and (
            not self._is_feasible or self._is_feasible(next_goal)
        ):
            self._set_goal(as_stored(next_goal, self._dtype))
        obs, reward, terminated, truncated, info = self.env.step(action)
        obs = self._own_goal_arrays(obs)
        if (success := reported_success(info)) is None:
            success = self._judge.reached_one(obs[ACHIEVED], obs[DESIRED], info)
        if self._withheld:
            # Coming upon the env's own goal cuts the episode short, but says nothing of the goal that was asked for.
            terminated, truncated = terminated and not success, truncated or (terminated and success)
            obs, reward, success = self._under_withheld_goal(obs, float(reward), info)
        elif self._goal is not None:
            check_goal_held(self._goal, obs[DESIRED], self.family, None if self.facts is None else self.facts.space)
        if not self.tracker.n_steps and self.tracker.pool is not None:
            self.tracker.solved_at_start = self._judge.reached_one(self.tracker.start, obs[DESIRED], info)
        self._record(obs[ACHIEVED], success, terminated or truncated)
        success = self.tracker.reached if self.tracker.wanders else success
        return obs, reward, terminated, truncated, {**info, "is_success": success, "success": success}

    def compute_reward(self, achieved_goal: np.ndarray, desired_goal: np.ndarray, info: Any) -> Any:
        """The env's own reward function."""
        return self.env.get_wrapper_attr("compute_reward")(achieved_goal, desired_goal, info)

    def adopt_facts(self, facts: EnvFacts) -> None:
        super().adopt_facts(facts)
        self._judge.reads_info, self._judge.space = facts.reads_info, facts.space

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        if pool is not None and self._is_feasible is not None:
            feasible = pool.goals[[bool(self._is_feasible(goal)) for goal in pool.goals]]
            pool = replace(pool, goals=feasible) if len(feasible) else replace(pool, task_share=1.0)
        super().set_goal_pool(pool)

    @property
    def _echoes(self) -> Echoes:
        return (self.facts and self.facts.echoes) or Echoes()

    def _survey(self, thorough: bool) -> EnvFacts:
        self._restore_own_goal()
        return Survey(self.env, self.family, self._judge, self._bounds, self._tolerance).run(thorough)

    def _achieved(self, obs: Observation) -> np.ndarray:
        return np.array(obs[ACHIEVED])

    def _function(self, name: str) -> Callable[..., Any] | None:
        return self.env.get_wrapper_attr(name) if self.env.has_wrapper_attr(name) else None

    def _would_end_at_goal(self) -> bool:
        """Whether to keep a goal from the env. That takes a way to show it and to pay for it."""
        facts = self.facts
        return facts is not None and bool(facts.ends_at_goal) and facts.echoes is not None and self._judge.has_reward

    def _under_withheld_goal(
        self, obs: Observation, reward: float, info: dict[str, Any]
    ) -> tuple[Observation, float, bool]:
        """Return the observation, the reward and the success that the env would have given."""
        assert self._goal is not None and self.facts is not None
        step = np.stack([obs[ACHIEVED]] * 2), np.stack([self._goal, obs[DESIRED]]), repeated(info, 2)
        rewards = self._judge.rewards(*step)
        success = bool(self._judge.reached(*step, rewards)[0])
        reward += self.facts.reward_gain * float(rewards[0] - rewards[1])
        return self._echoes.with_goals(obs, self._goal.copy()), reward, success

    def _set_goal(self, goal: np.ndarray) -> None:
        if not self._withheld:
            shown = self._own_goal if self._goal is None else self._goal
            self._undo.append(self.family.replace_goal(shown, goal.copy()))
        self._goal = goal

    def _restore_own_goal(self) -> None:
        """An env with one fixed goal would otherwise keep ours for good."""
        while self._undo:
            self._undo.pop()()

    def _own_goal_arrays(self, obs: Observation) -> Observation:
        # An env that updates its goal in place would change `terminal_observation` at the next reset.
        dtype = self._dtype
        return dict(obs, achieved_goal=np.array(obs[ACHIEVED], dtype), desired_goal=np.array(obs[DESIRED], dtype))
