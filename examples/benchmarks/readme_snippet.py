"""Time the README's DDPG snippet, and score it on 100 of the env's own goals.

python examples/benchmarks/readme_snippet.py SEED
"""

import runpy
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import set_random_seed

th.set_num_threads(1)
set_random_seed(int(sys.argv[1]))
started = time.process_time()
model = runpy.run_path(str(Path(__file__).parents[1] / "ddpg_point_maze.py"))["model"]
seconds = time.process_time() - started

env = make_vec_env(lambda: gym.make("PointMaze_UMaze-v3"), 100, seed=10_000)
obs, successes = env.reset(), []
for _ in range(300):
    obs, _, _, infos = env.step(model.predict(obs, deterministic=True)[0])
    successes.append([info["success"] for info in infos])
reached, stayed = np.any(successes, 0).mean(), np.mean(successes[-1])
print(f"{seconds:.0f} CPU seconds; reached {reached:.2f}; there at the end {stayed:.2f}")
