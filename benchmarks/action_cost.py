"""The DDPG of examples/ddpg_point_maze.py, with a wrapper that charges for effort.

python benchmarks/action_cost.py WEIGHT SEED
"""

import runpy
import sys
import time
from pathlib import Path
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import set_random_seed

WEIGHT, SEED = float(sys.argv[1]), int(sys.argv[2])


class ActionCost(gym.Wrapper):
    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs, reward - WEIGHT * float(np.square(action).sum()), *rest


th.set_num_threads(1)
set_random_seed(SEED)
started, make = time.process_time(), gym.make
with patch("gymnasium.make", lambda env_id: ActionCost(make(env_id))):
    model = runpy.run_path(str(Path(__file__).parents[1] / "examples/ddpg_point_maze.py"))["model"]
seconds = time.process_time() - started

env = make_vec_env(lambda: gym.make("PointMaze_UMaze-v3"), 100, seed=10_000)
obs, successes, efforts = env.reset(), [], []
for _ in range(300):
    actions = model.predict(obs, deterministic=True)[0]
    obs, _, _, infos = env.step(actions)
    successes.append([info["success"] for info in infos])
    efforts.append(np.square(actions).sum(1).mean())
print(f"reached {np.any(successes, 0).mean():.2f}; mean squared action {np.mean(efforts):.3f}; {seconds:.0f} CPU s")
