"""Give a plain env goals: drive an underpowered car to any place between its two hills."""

import gymnasium as gym
from stable_baselines3 import DDPG

from sb3_goalgan import AsGoalEnv, CoverageCallback, GoalGANCallback, recommended


def position(observation):
    return observation[:1]


def make_env():
    car = gym.make("MountainCarContinuous-v0", max_episode_steps=200)
    return AsGoalEnv(car, achieved_goal=position, low=-1.2, high=0.4, tolerance=0.04)


env, coverage = make_env(), CoverageCallback(make_env())
model = DDPG(env=env, **recommended(DDPG, env, seed=0))
model.learn(10_000, callback=[GoalGANCallback(), coverage])
print(f"coverage {coverage.history[-1].value:.2f}")
