"""The one place that says what a goal earns, and whether it was reached."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.goals.space import GoalSpace

#: Looks up one of the env's functions by name; None if it has none.
Lookup = Callable[[str], Callable[..., Any] | None]
#: The keys under which envs report success. SB3 reads the first.
SUCCESS_KEYS = ("is_success", "success")
#: Where the reward is read, as shares of the way from a goal to a state.
_SHARES = np.r_[0, np.geomspace(1e-4, 1, 20)][:, None]
#: A reward with more values than this along that way is dense.
_MOST_LEVELS = 5


def reported_success(info: Mapping[str, Any]) -> bool | None:
    """Return the env's own verdict on a step that it took, if it gives one."""
    flag = info.get(SUCCESS_KEYS[0], info.get(SUCCESS_KEYS[1]))
    return None if flag is None else bool(flag)


def repeated(info: Mapping[str, Any], n: int) -> np.ndarray:
    """Return ``n`` infos in the form that ``HerReplayBuffer`` gives them to ``compute_reward``."""
    return np.full(n, info, dtype=object)


class WatchedInfo(dict):
    """An ``info`` that notes whether anything looked into it."""

    was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name in ("get", "keys", "values", "items", "copy"):
            self.was_read = True
        return super().__getattribute__(name)

    def __getitem__(self, key: str) -> Any:
        self.was_read = True
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self.was_read = True
        return super().__contains__(key)

    def __len__(self) -> int:
        self.was_read = True
        return super().__len__()


class Judge:
    """An env's verdict on any pairs of goals, each of shape (n, n_dims), with an ``info`` for each pair.

    A goal is reached when a sparse reward is at its best. Under a dense reward the env's own test decides, or else a
    ball of its tolerance, or else :attr:`least_hit`.

    :param lookup: Finds the env's functions
    :param tolerance: The success radius, if the caller or the env states it
    :param batched: Whether ``compute_reward`` gets whole batches, or one pair at a time
    """

    def __init__(self, lookup: Lookup, tolerance: ArrayLike | None, *, batched: bool) -> None:
        self._reward = lookup("compute_reward")
        self._lookup, self._batched = lookup, batched
        self._tolerance: Any = None if tolerance is None else np.asarray(tolerance)
        self._test: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
        self._calibrated = False
        #: The reward for a miss and for a hit, once it is known to be sparse.
        self.levels: tuple[float, float] | None = None
        #: What ``compute_terminated`` says of a reached goal, if the env has it.
        self.ends_at_goal: bool | None = None
        #: The least dense reward that has come with a reported success.
        self.least_hit = np.inf
        #: Whether rewards may depend on ``info``, so that the best one differs from step to step.
        self.reads_info = True
        #: Gives the ball of the tolerance its shape, once the kinds of the axes are known.
        self.space: GoalSpace | None = None
        self._span = 0.0

    @property
    def has_reward(self) -> bool:
        return self._reward is not None

    @property
    def knows_success(self) -> bool:
        return self.levels is not None or self._test is not None

    def rewards(self, achieved: np.ndarray, desired: np.ndarray, infos: np.ndarray) -> np.ndarray:
        assert self._reward is not None
        return _ask(self._reward, self._batched, achieved, desired, infos).astype(np.float64, copy=False)

    def reached(
        self, achieved: np.ndarray, desired: np.ndarray, infos: np.ndarray, rewards: np.ndarray | None = None
    ) -> np.ndarray:
        """Return which goals were reached. Pass their ``rewards`` if those are at hand."""
        self.calibrate(achieved, desired, infos)
        if self._test is not None:
            return self._test(achieved, desired, infos)
        if self._reward is None:
            return np.zeros(len(achieved), dtype=bool)
        rewards = self.rewards(achieved, desired, infos) if rewards is None else rewards
        if self._calibrated and self.levels is None:
            return rewards >= self.least_hit
        if self.levels is None or self.reads_info:
            return rewards == self.rewards(desired, desired, infos)
        return rewards == self.levels[1]

    def reached_one(self, achieved: np.ndarray, desired: np.ndarray, info: Mapping[str, Any]) -> bool:
        return bool(self.reached(achieved[None], desired[None], repeated(info, 1))[0])

    def coincide(self, achieved: np.ndarray, desired: np.ndarray, info: Mapping[str, Any]) -> bool:
        """Whether the env takes two goals for the same. A ball cannot tell that, but a dense reward can."""
        if self._test != self._within_tolerance or self._reward is None:
            return self.reached_one(achieved, desired, info)
        rewards = self.rewards(np.stack([achieved, desired]), np.stack([desired, desired]), repeated(info, 2))
        return bool(np.ptp(rewards) < 0.01 * self._span)

    def looks_into(self, info: Mapping[str, Any], achieved: np.ndarray, desired: np.ndarray) -> bool:
        """Whether ``compute_reward`` reads ``info``, at the goal or away from it."""
        watched = WatchedInfo(info)
        self.rewards(np.stack([achieved, desired] * 2), np.stack([desired] * 4), repeated(watched, 4))
        return watched.was_read

    def calibrate(self, achieved: np.ndarray, desired: np.ndarray, infos: np.ndarray) -> None:
        """Find the kind of reward, once, along the way between a pair. That way stays within the env's bounds."""
        if self._calibrated:
            return
        ways = np.subtract(achieved, desired, dtype=np.float64)
        row = np.abs(ways).sum(1).argmax()
        goal, info, whole = desired[row], infos[row], achieved.dtype.kind != "f"
        states = goal + _SHARES * ways[row]
        states, goals = (states.round() if whole else states).astype(achieved.dtype), np.tile(goal, (len(states), 1))
        states[-1] = achieved[row]
        self.ends_at_goal = self._ends_at(goal, info)
        if self._reward is not None:
            rewards = self.rewards(states, goals, repeated(info, len(states)))
            if (n_levels := len(np.unique(rewards))) == 1:
                return  # All of that way is a hit.
            self._span = float(np.ptp(rewards))
            if n_levels <= (2 if whole else _MOST_LEVELS):
                self.levels = float(rewards.min()), float(rewards[0])
        if self.levels is None:
            self._test = self._choose_test(states, goals, repeated(info, len(states)))
        self._calibrated = True

    def _ends_at(self, goal: np.ndarray, info: Any) -> bool | None:
        terminated = self._lookup("compute_terminated")
        try:
            return None if terminated is None else bool(np.all(terminated(goal, goal, info)))
        except NotImplementedError:  # gymnasium-robotics' GoalEnv declares it for its subclasses.
            return None

    def _choose_test(self, *example: np.ndarray) -> Callable[..., np.ndarray] | None:
        """Return the best test of success that does not rest on the reward."""
        # This package's name for it, and that of gymnasium-robotics and highway-env.
        stated = self._lookup("compute_success") or self._lookup("_is_success")
        if stated is not None and _accepts(stated, example[0][0], example[1][0]):
            test = lambda achieved, desired, _: stated(achieved, desired)  # noqa: E731
        else:
            test = self._lookup("compute_terminated") if self.ends_at_goal else None  # type: ignore[assignment]
        batched = test is not None and self._batched and _accepts(test, *example, shape=(len(example[0]),))
        # A Python call for each pair of a batch would cost more than the update.
        if test is not None and (batched or not self._batched or self._tolerance is None):
            return lambda *pairs: _ask(test, batched, *pairs).astype(bool)
        return None if self._tolerance is None else self._within_tolerance

    def _within_tolerance(self, achieved: np.ndarray, desired: np.ndarray, _: np.ndarray) -> np.ndarray:
        space = self.space or GoalSpace.of(achieved.shape[1], 0, 0, 1)
        return np.linalg.norm(space.offset(achieved, desired) / self._tolerance, axis=1) <= 1


def _ask(function: Callable[..., Any], batched: bool, *pairs: np.ndarray) -> np.ndarray:
    if batched:
        return np.asarray(function(*pairs))
    return np.array([function(*pair) for pair in zip(*pairs, strict=True)]).reshape(-1)


def _accepts(function: Callable[..., Any], *arguments: Any, shape: tuple[int, ...] | None = None) -> bool:
    try:
        answer = function(*arguments)
    except (ValueError, TypeError, IndexError, NotImplementedError):
        return False
    return shape is None or np.shape(answer) == shape
