"""Gymnasium's half cheetah, with goals up to 15 m ahead of its start or behind it."""

import gymnasium as gym

from sb3_goalgan import AsGoalEnv


def make():
    env = gym.make("HalfCheetah-v5", exclude_current_positions_from_observation=False).unwrapped
    return AsGoalEnv(env, achieved_goal=lambda obs: obs[:1], low=-15, high=15, tolerance=0.5)


gym.register("CheetahGoals-v0", make, max_episode_steps=300)
