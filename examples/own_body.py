"""A batched goal env in one file: a boat in a current.

cd examples && sb3-goalgan train point-2d-ppo --set env_id=own_body:Boat-v0 env={} --steps 100000
"""

import numpy as np

from sb3_goalgan.envs import register_goal_env
from sb3_goalgan.envs.goal_task import GoalTask
from sb3_goalgan.envs.layout import Layout
from sb3_goalgan.envs.point import Point


class Boat(Point):
    def step(self, actions, rows):
        self.velocity[rows] = 0.03 * actions + [0.01, 0]
        self.position[rows] += self.velocity[rows]
        fell = diverged = np.zeros(len(rows), dtype=bool)
        return fell, diverged


def boat(n_envs):
    arena = Layout(["...", ".S.", "..."], cell_size=1.0).arena(tolerance=0.3)
    return GoalTask(n_envs, Boat(n_envs, n_dims=2), arena, distance_weight=0.0)


register_goal_env("Boat-v0", boat, max_episode_steps=100)
