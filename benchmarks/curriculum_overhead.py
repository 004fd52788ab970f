"""A stock run with the wrapper and the callback, against the same run without them, on one thread."""

from functools import partial

import torch as th
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from timing import in_turns

from sb3_goalgan import GoalGANCallback, GoalWrapper

MAZE = "gymnasium_robotics:PointMaze_UMaze-v3"
#: Algorithm, envs, turns, steps in a turn, and any argument that is not the algorithm's default.
CASES = (
    (PPO, 1, 25, 2048, {}),
    (SAC, 1, 8, 500, {}),
    (PPO, 256, 10, 16_384, {"n_steps": 64, "batch_size": 1024}),
)

th.set_num_threads(1)
for algorithm, n_envs, n_turns, steps, options in CASES:
    runs = []
    for wrapper, callback in ((GoalWrapper, GoalGANCallback()), (None, None)):
        env = make_vec_env(MAZE, n_envs, wrapper_class=wrapper)
        model = algorithm("MultiInputPolicy", env, seed=0, device="cpu", **options)
        runs.append(partial(model.learn, steps, callback, reset_num_timesteps=False))
    ours, stock = n_turns * in_turns(*runs, n_turns=n_turns)
    print(f"{algorithm.__name__}, {n_envs} envs, {n_turns * steps} steps: {ours / stock:.3f}x the stock {stock:.0f} s")
