import gymnasium as gym
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import NormalActionNoise

from sb3_goalgan import GoalGANCallback, GoalWrapper, HindsightReplayBuffer, StablePolicy

env = GoalWrapper(gym.make("gymnasium_robotics:PointMaze_UMaze-v3"))
noise = NormalActionNoise(mean=[0, 0], sigma=[0.4, 0.4])
model = DDPG(StablePolicy, env, replay_buffer_class=HindsightReplayBuffer, action_noise=noise, tau=0.05, train_freq=4)
model.learn(60_000, callback=GoalGANCallback())
