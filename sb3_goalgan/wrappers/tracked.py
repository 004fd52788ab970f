"""What the two wrappers share: resets that can be repeated, and a survey that leaves no trace."""

import pkgutil
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.goals import EnvFacts, as_goals
from sb3_goalgan.goals.facts import N_TASK_GOALS
from sb3_goalgan.goals.port import TrackedEnv
from sb3_goalgan.goals.tracker import EpisodeTracker
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.spaces import random_actions
from sb3_goalgan.wrappers.traces import note_random_streams, traceless, unrecorded

#: Where no time limit is declared, random episodes show the horizon: at most this many, and this many steps in each.
_HORIZON_EPISODES, _LONGEST_EPISODE = 5, 5000
Observation = dict[str, np.ndarray]


def resolve_hook(hook: Callable | str | None) -> Callable | None:
    """Accept ``"package.module:function"`` for a function, since YAML files hold only text."""
    return pkgutil.resolve_name(hook) if isinstance(hook, str) else hook


def as_plain(value: ArrayLike | None) -> Any:
    """Arrays in a wrapper's recorded arguments would break ``EnvSpec.to_json``."""
    return None if value is None else np.asarray(value).tolist()


def longest_episode(env: gym.Env) -> int:
    """Return the horizon that random episodes show."""
    actions, longest = random_actions(env.action_space, 0, _HORIZON_EPISODES * _LONGEST_EPISODE), 0
    for seed in range(_HORIZON_EPISODES):
        env.reset(seed=seed)
        for length in range(1, _LONGEST_EPISODE + 1):
            terminated, truncated = env.step(next(actions))[2:4]
            if truncated:
                return length
            if terminated:
                break
        else:
            raise ValueError(
                f"This env declares no time limit, and an episode had not ended after {length} steps. Give it "
                "one: gym.make(env_id, max_episode_steps=...), or gymnasium.wrappers.TimeLimit(env, steps)."
            )
        longest = max(longest, length)
    return longest


class TrackedWrapper(gym.Wrapper, TrackedEnv):
    """A wrapper that takes goals from a curriculum.

    :param n_dims: Length of a goal
    :param reseeds_itself: Whether an unseeded reset of ``env`` draws fresh entropy, which would defeat ``seed=``
    """

    def __init__(self, env: gym.Env, n_dims: int, reseeds_itself: bool = False) -> None:
        gym.Wrapper.__init__(self, env)
        self.tracker = EpisodeTracker()
        self._n_dims, self._reseeds_itself = n_dims, reseeds_itself
        self._rng = make_rng(None, "resets")
        self._last_reset: tuple[int | None, dict[str, Any], Callable[[], None]] | None = None

    def survey_goals(self, thorough: bool = False) -> EnvFacts:
        if self.facts is None or (thorough and len(self.facts.task_goals) < N_TASK_GOALS):
            with traceless(self):
                self.facts = self._survey(thorough)
        return self.facts

    def measure_horizon(self) -> int:
        with traceless(self):
            return longest_episode(self.env)

    def random_walk(self, seed: int, n_steps: int, hold: bool) -> np.ndarray:
        with traceless(self):
            path = [self._achieved(self.env.reset(seed=seed)[0])]
            for action in random_actions(self.action_space, seed, n_steps, hold):
                obs, _, terminated, truncated, _ = self.env.step(action)
                path.append(self._achieved(obs))
                if terminated or truncated:
                    break
        return np.array(path, dtype=float)

    @abstractmethod
    def _achieved(self, obs: Any) -> np.ndarray:
        """Return a copy of the achieved goal in an observation of the env below."""

    @abstractmethod
    def _survey(self, thorough: bool) -> EnvFacts: ...

    def _reset_env(self, seed: int | None, options: dict[str, Any] | None) -> tuple[Any, dict[str, Any], Any]:
        """Reset the env below. Return its observation and info, and the goal that ``options`` force, if any."""
        options, last = dict(options or {}), self._last_reset
        forced = as_goals([options.pop("goal")], self._n_dims)[0] if "goal" in options else None
        if self.tracker.rewinding and last is not None and seed is None and not options:
            seed, options, restore_streams = last
            restore_streams()
            with unrecorded(self, but=["Monitor"]):  # It counts no resets, and may be waiting for one.
                return *self.env.reset(seed=seed, options=options or None), forced
        if seed is not None:
            self.tracker.seed(seed)
            self._rng = make_rng(seed, "resets")
        elif self._reseeds_itself:
            seed = int(self._rng.integers(2**31))
        # Only a reset from outside a curriculum is ever repeated.
        outside = self.tracker.pool is None or not self.tracker.ended
        self._last_reset = (seed, options, note_random_streams(self)) if outside else None
        return *self.env.reset(seed=seed, options=options or None), forced

    def _record(self, achieved: np.ndarray, success: bool, ended: bool) -> None:
        self.tracker.record(achieved.copy(), success)
        self.tracker.ended, self._last_reset = ended, None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_last_reset": None}
