"""The envs inside a ``VecEnv``: what they declare, and all of them as one env of a curriculum."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecFrameStack, unwrap_vec_wrapper

from sb3_goalgan.goals import EnvFacts, Episodes
from sb3_goalgan.goals.port import CurriculumEnv, TrackedEnv
from sb3_goalgan.goals.tracker import GoalPool
from sb3_goalgan.wrappers.spaces import goal_dims


def attribute_of(env: VecEnv, name: str, default: Any = None) -> Any:
    """Ask first: a missing attribute would kill a ``SubprocVecEnv`` worker."""
    return env.get_attr(name, 0)[0] if env.has_attr(name) else default


def function_of(env: VecEnv, name: str) -> Callable[..., Any] | None:
    """Return a method of the first env, if it has one."""
    if not env.has_attr(name):
        return None
    if in_subprocesses(env):
        return lambda *arguments: env.env_method(name, *arguments, indices=[0])[0]
    return env.get_attr(name, 0)[0]


def in_subprocesses(env: VecEnv) -> bool:
    return isinstance(env.unwrapped, SubprocVecEnv)


def action_repeat_of(env: VecEnv) -> int:
    return attribute_of(env, "action_repeat", 1)


def time_limit_of(env: VecEnv) -> int | None:
    """Return the most steps in an episode, if declared. A spec says so too, but a worker cannot always pickle it."""
    return attribute_of(env, "_max_episode_steps")


def horizon_of(env: VecEnv) -> int | None:
    """Return the most actions in an episode, if the env declares a time limit."""
    steps = time_limit_of(env)
    return None if steps is None else -(-steps // action_repeat_of(env))


def n_frames_of(env: VecEnv) -> int:
    """Return the number of frames that are stacked in each observation."""
    if (stack := unwrap_vec_wrapper(env, VecFrameStack)) is not None:
        return stack.stacked_obs.n_stack  # type: ignore[attr-defined]
    return attribute_of(env, "stack_size") if env.env_is_wrapped(gym.wrappers.FrameStackObservation, 0)[0] else 1


def takes_goals(env: VecEnv) -> bool:
    return env.has_attr(TrackedEnv.rewind_episode.__name__)


class VecGoalEnv(CurriculumEnv):
    """Passes each call of :class:`~sb3_goalgan.goals.port.TrackedEnv` on to the envs of a ``VecEnv``.

    :param role: What an error calls the env
    """

    def __init__(self, env: VecEnv, role: str = "env") -> None:
        if not takes_goals(env):
            goal_dims(env.observation_space, n_frames_of(env))
            raise ValueError(
                f"The {role} cannot take goals from a curriculum. Wrap it: GoalWrapper(gym.make(env_id)), "
                "or make_vec_env(env_id, n_envs, wrapper_class=GoalWrapper)."
            )
        self.env = env

    @property
    def is_surveyed(self) -> bool:
        return attribute_of(self.env, "facts") is not None

    def survey_goals(self, thorough: bool = False) -> EnvFacts:
        """Survey the first env, and tell the others."""
        facts = self._ask_first(TrackedEnv.survey_goals, thorough)
        self.share_facts(facts)
        return facts

    def measure_horizon(self) -> int:
        return self._ask_first(TrackedEnv.measure_horizon)

    def random_walk(self, seed: int, n_steps: int, hold: bool) -> np.ndarray:
        return self._ask_first(TrackedEnv.random_walk, seed, n_steps, hold)

    def share_facts(self, facts: EnvFacts) -> None:
        self._call(TrackedEnv.adopt_facts, facts)

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        self._call(TrackedEnv.set_goal_pool, pool)

    def collect_episodes(self) -> Episodes | None:
        """Return the episodes env by env."""
        collected = [episodes for episodes in self._call(TrackedEnv.collect_episodes) if episodes is not None]
        return Episodes.concatenate(collected) if collected else None

    def confirm_endings(self, rows: Sequence[int], mixed: bool = False) -> None:
        self._call(TrackedEnv.confirm_ending, mixed, rows=rows)

    def rewind_episodes(self) -> None:
        self._call(TrackedEnv.rewind_episode)

    def queue_goals(self, row: int, goals: np.ndarray) -> None:
        self._call(TrackedEnv.queue_goals, goals, rows=[row])

    def _ask_first(self, method: Callable[..., Any], *arguments: Any) -> Any:
        (answer,) = self._call(TrackedEnv.attempt, method.__name__, *arguments, rows=[0])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _call(self, method: Callable[..., Any], *arguments: Any, rows: Sequence[int] | None = None) -> list[Any]:
        return self.env.env_method(method.__name__, *arguments, indices=rows)
