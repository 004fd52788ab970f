"""Give a plain env goals: swing a pendulum to any angle."""

import gymnasium as gym
from stable_baselines3 import SAC

from sb3_goalgan import AsGoalEnv, CoverageCallback, GoalGANCallback, HindsightReplayBuffer


def tip(observation):
    return observation[:2]


def make_env():
    pendulum = gym.make("Pendulum-v1", max_episode_steps=100)
    return AsGoalEnv(pendulum, achieved_goal=tip, low=-1, high=1, tolerance=0.2)


coverage = CoverageCallback(make_env(), goals=[[1, 0], [0, 1], [-1, 0], [0, -1]], n_rollouts=5)
model = SAC(
    "MultiInputPolicy",
    make_env(),
    replay_buffer_class=HindsightReplayBuffer,
    train_freq=8,
    policy_kwargs={"net_arch": [64, 64]},
)
model.learn(6000, callback=[GoalGANCallback(), coverage])
print(f"coverage {coverage.history[-1].value:.2f}")
