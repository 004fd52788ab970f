"""Lift, stack and clean up: a reward of 1 on each step that a condition holds."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.arguments import check_choice
from sb3_goalgan.envs import tabletop_rewards as conditions
from sb3_goalgan.envs.tabletop import Tabletop
from sb3_goalgan.envs.tabletop_rewards import Condition
from sb3_goalgan.envs.tabletop_scene import describe
from sb3_goalgan.envs.task import StepResult, Task, TaskEnv, clean_actions


class TabletopTask(Task):
    """Only a diverged simulation ends an episode early.

    :param solved: The main task
    :param ladder: Steps on the way to it
    :param auxiliaries: What the env offers to SAC-X: its ``"scene"``, or the ``"ladder"``
    """

    def __init__(
        self,
        n_envs: int,
        solved: Condition,
        ladder: dict[str, Condition],
        with_box: bool,
        n_threads: int = 1,
        auxiliaries: str = "scene",
    ) -> None:
        super().__init__(n_envs)
        self.physics = Tabletop(n_envs, with_box, n_threads)
        self.solved = solved
        self.ladder = ladder if check_choice("auxiliaries", auxiliaries, ("scene", "ladder")) == "ladder" else None
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self.physics.n_observations,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (4,), np.float32)

    def reset(self, row: int, options: dict[str, Any]) -> None:
        self.physics.reset(row, self.rngs[row])

    def step(self, actions: np.ndarray, rows: np.ndarray) -> StepResult:
        actions, unusable = clean_actions(actions)
        diverged = self.physics.step(actions, rows) | unusable
        solved = self.solved(self.physics.observe(rows)) & ~diverged
        return StepResult(solved.astype(np.float32), diverged, solved)

    def observe(self, rows: np.ndarray) -> np.ndarray:
        return self.physics.observe(rows)

    def render(self, row: int) -> np.ndarray:
        return self.physics.render(row)

    def close(self) -> None:
        self.physics.simulator.close()


class TabletopEnv(TaskEnv):
    """One row of a :class:`TabletopTask`."""

    batch: TabletopTask

    @property
    def auxiliary_rewards(self) -> dict[str, Any]:
        """:class:`~sb3_goalgan.SACX` uses these unless it is given others."""
        if self.batch.ladder is None:
            return describe(self.batch.physics.with_box)
        return {name: partial(_pay_for, condition) for name, condition in self.batch.ladder.items()}


def _pay_for(condition: Condition, obs: np.ndarray, action: np.ndarray, next_obs: np.ndarray) -> np.ndarray:
    return condition(next_obs).astype(np.float32)


lift = partial(TabletopTask, solved=conditions.lifted, ladder=conditions.LIFT_LADDER, with_box=False)
stack = partial(TabletopTask, solved=conditions.stacked, ladder=conditions.STACK_LADDER, with_box=False)
clean_up = partial(TabletopTask, solved=conditions.both_inside, ladder=conditions.CLEAN_UP_LADDER, with_box=True)
