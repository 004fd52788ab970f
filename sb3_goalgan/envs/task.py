"""A batch of one task, and the Gymnasium env that is one row of it."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import gymnasium as gym
import numpy as np

from sb3_goalgan.seeding import make_rng

Observations = np.ndarray | dict[str, np.ndarray]


class StepResult(NamedTuple):
    """One entry for each row that was stepped."""

    rewards: np.ndarray
    terminated: np.ndarray
    successes: np.ndarray


class Task(ABC):
    """``n_envs`` copies of one problem. It keeps no clock: the horizon belongs to the env around it."""

    observation_space: gym.Space
    action_space: gym.spaces.Box

    def __init__(self, n_envs: int) -> None:
        self.n_envs = n_envs
        self.rngs = [make_rng(None, "env") for _ in range(n_envs)]

    def seed(self, row: int, seed: int) -> None:
        self.rngs[row] = make_rng(seed, "env")

    @abstractmethod
    def reset(self, row: int, options: dict[str, Any]) -> None: ...

    @abstractmethod
    def step(self, actions: np.ndarray, rows: np.ndarray) -> StepResult: ...

    @abstractmethod
    def observe(self, rows: np.ndarray) -> Observations:
        """Return new arrays, which the caller may keep."""

    @abstractmethod
    def render(self, row: int) -> np.ndarray: ...

    @abstractmethod
    def close(self) -> None: ...


def build_task(builder: Callable[..., Task] | str, n_envs: int, **kwargs: Any) -> Task:
    """Call ``builder``, which may be an import path."""
    return (pkgutil.resolve_name(builder) if isinstance(builder, str) else builder)(n_envs, **kwargs)


def clean_actions(actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return actions within [-1, 1], and which rows were not finite. Those count as a diverged simulation."""
    finite = np.isfinite(actions).all(1)
    return np.where(finite[:, None], actions, 0).clip(-1, 1), ~finite


def observation_at(observations: Observations, index: int) -> Any:
    """Return a copy of one observation of a batch."""
    if isinstance(observations, dict):
        return {key: values[index].copy() for key, values in observations.items()}
    return observations[index].copy()


class TaskEnv(gym.Env):
    """One row of a task.

    :param task: A task, or a function that builds one from ``n_envs`` and ``kwargs``, or its import path
    :param render_mode: None or ``"rgb_array"``
    :param row: Which row of the task this env is
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 25}  # type: ignore[misc]

    def __init__(
        self, task: Task | Callable | str, render_mode: str | None = None, row: int = 0, **kwargs: Any
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"`render_mode` is {render_mode!r}. Use 'rgb_array' or None.")
        self.batch = task if isinstance(task, Task) else build_task(task, 1, **kwargs)
        self.row = row
        self.render_mode = render_mode
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space
        self._rows = np.array([row])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.batch.seed(self.row, seed)
        self.batch.reset(self.row, options or {})
        return observation_at(self.batch.observe(self._rows), 0), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        rewards, terminated, successes = self.batch.step(
            np.reshape(action, (1, *self.batch.action_space.shape)), self._rows
        )
        obs = observation_at(self.batch.observe(self._rows), 0)
        return obs, float(rewards[0]), bool(terminated[0]), False, {"is_success": bool(successes[0])}

    def render(self) -> Any:
        return None if self.render_mode is None else self.batch.render(self.row)

    def close(self) -> None:
        self.batch.close()
