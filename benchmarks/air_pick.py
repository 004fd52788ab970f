"""FetchPickAndPlace with every goal 0.2 to 0.45 m above the table, so that pushing solves none."""

import gymnasium as gym
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv


class PickInAir(MujocoFetchPickAndPlaceEnv):
    def _sample_goal(self):
        goal = super()._sample_goal()
        goal[2] = self.height_offset + self.np_random.uniform(0.2, 0.45)
        return goal


gym.register("FetchPickInAir-v0", PickInAir, max_episode_steps=50)
