"""Reach a point: the task shared by the point and the ant."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.envs.layout import Arena
from sb3_goalgan.envs.task import StepResult, Task, TaskEnv, clean_actions
from sb3_goalgan.goals import EnvFacts, as_goals
from sb3_goalgan.goals.facts import N_TASK_GOALS
from sb3_goalgan.goals.port import TrackedEnv
from sb3_goalgan.goals.tracker import EpisodeTracker
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.indicator import IndicatorGoals
from sb3_goalgan.wrappers.spaces import random_actions


class Body(ABC):
    """The physics of a batch of bodies that start at the origin. Actions are in [-1, 1]."""

    n_actions: int
    n_observations: int

    @abstractmethod
    def reset(self, row: int) -> None: ...

    @abstractmethod
    def step(self, actions: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return which rows fell, and which diverged."""

    @abstractmethod
    def positions(self, rows: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def observe(self, rows: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def render(self, row: int, goal: np.ndarray, arena: Arena) -> np.ndarray: ...

    def close(self) -> None:  # noqa: B027
        """Free whatever the body holds."""


class GoalTask(Task, IndicatorGoals):
    """Bodies in an arena, each with a goal."""

    def __init__(self, n_envs: int, body: Body, arena: Arena, distance_weight: float) -> None:
        super().__init__(n_envs)
        self.body = body
        self.arena = arena
        self.goal_space = arena.space
        self.distance_weight = float(distance_weight)
        self.goals = np.zeros((n_envs, arena.space.n_dims), dtype=np.float32)
        self.trackers = [EpisodeTracker() for _ in range(n_envs)]
        goal_box = gym.spaces.Box(-np.inf, np.inf, (arena.space.n_dims,), np.float32)
        state_box = gym.spaces.Box(-np.inf, np.inf, (body.n_observations,), np.float32)
        self.observation_space = gym.spaces.Dict(observation=state_box, achieved_goal=goal_box, desired_goal=goal_box)
        self.action_space = gym.spaces.Box(-1, 1, (body.n_actions,), np.float32)
        self._wandering = np.zeros(n_envs, dtype=bool)

    def seed(self, row: int, seed: int) -> None:
        super().seed(row, seed)
        self.trackers[row].seed(seed)

    def reset(self, row: int, options: dict[str, Any]) -> None:
        n_dims = self.goal_space.n_dims
        forced = as_goals([options["goal"]], n_dims)[0] if "goal" in options else None
        self.body.reset(row)
        start = np.zeros(n_dims, dtype=np.float32)
        self.goals[row] = self.trackers[row].begin(start, self.arena.sample(self.rngs[row]), forced)
        self._wandering[row] = self.trackers[row].wanders
        self.trackers[row].solved_at_start = bool(self.compute_success(start, self.goals[row]))

    def step(self, actions: np.ndarray, rows: np.ndarray) -> StepResult:
        for row in rows[self._wandering[rows]].tolist():
            if (next_goal := self.trackers[row].redirect()) is not None:
                self.goals[row] = next_goal
        actions, unusable = clean_actions(actions)
        fell, diverged = self.body.step(actions, rows)
        diverged = diverged | unusable

        achieved, desired = self.body.positions(rows), self.goals[rows]
        hit = self.compute_success(achieved, desired)
        rewards = self.compute_reward(achieved, desired) - (hit & diverged)
        hit &= ~diverged
        for row, position, success in zip(rows.tolist(), achieved, hit.tolist(), strict=True):
            self.trackers[row].record(position, success)
        wandering = self._wandering[rows]
        terminated = fell | diverged | (hit & ~wandering)
        for row in rows[terminated].tolist():
            self.trackers[row].ended = True
        hit[wandering] = [self.trackers[row].reached for row in rows[wandering].tolist()]
        return StepResult(rewards, terminated, hit)

    def observe(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "achieved_goal": self.body.positions(rows),
            "desired_goal": self.goals[rows],
            "observation": self.body.observe(rows),
        }

    def survey(self) -> EnvFacts:
        rng = make_rng(0, "survey")
        task_goals = np.array([self.arena.sample(rng) for _ in range(N_TASK_GOALS)])
        return self._facts(np.zeros_like(task_goals), task_goals, self.arena.walls)

    def render(self, row: int) -> np.ndarray:
        return self.body.render(row, self.goals[row], self.arena)

    def close(self) -> None:
        self.body.close()


class GoalEnv(TaskEnv, IndicatorGoals, TrackedEnv):
    """One row of a :class:`GoalTask`. It takes curriculum goals as it is, without a wrapper."""

    batch: GoalTask

    def __init__(
        self, task: Task | Callable | str, render_mode: str | None = None, row: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(task, render_mode, row, **kwargs)
        self.goal_space = self.batch.goal_space
        self.distance_weight = self.batch.distance_weight
        self.tracker = self.batch.trackers[row]
        self.test_goals = self.batch.arena.test_goals

    @property
    def goal(self) -> np.ndarray:
        return self.batch.goals[self.row].copy()

    @goal.setter
    def goal(self, goal: np.ndarray) -> None:
        self.batch.goals[self.row] = goal

    def survey_goals(self, thorough: bool = False) -> EnvFacts:
        return self.batch.survey()

    def random_walk(self, seed: int, n_steps: int, hold: bool) -> np.ndarray:
        body = self.batch.body
        body.reset(self.row)
        path = [body.positions(self._rows)[0].astype(float)]
        for action in random_actions(self.action_space, seed, n_steps, hold):
            if np.any(body.step(action[None], self._rows)):
                break
            path.append(body.positions(self._rows)[0].astype(float))
        body.reset(self.row)
        return np.array(path)
