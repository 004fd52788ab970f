"""One update of stock DDPG, with layers of 128 and a batch of 256, here and in another checkout, in turns.

git worktree add ../released be102b2 && python benchmarks/ddpg_update.py ../released
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

MEASURE = """
import sys, time
import numpy as np, torch as th
from stable_baselines3 import DDPG
from stable_baselines3.common.env_util import make_vec_env
import sb3_goalgan as gg

th.set_num_threads(1)
env = make_vec_env("gymnasium_robotics:FetchPush-v4", 8, wrapper_class=gg.GoalWrapper)
shared = dict(batch_size=256, learning_starts=2000, train_freq=4, gradient_steps=16, gamma=0.96)
parts = dict(replay_buffer_class=gg.HindsightReplayBuffer, replay_buffer_kwargs=dict(n_steps=3, gamma=0.96))
by_hand = dict(policy=gg.StablePolicy, **parts, **shared)
settings = gg.recommended(DDPG, env, **shared) if hasattr(gg, "recommended") else by_hand
model = DDPG(env=env, **settings).learn(2100, gg.GoalGANCallback())
for _ in sys.stdin:
    started = time.process_time()
    model.train(16, 256)
    print((time.process_time() - started) / 16, flush=True)
"""


def start(checkout):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen(
        [sys.executable, "-c", MEASURE], cwd=checkout, env=os.environ | {"PYTHONPATH": "."}, **pipes
    )


def turn(process):
    process.stdin.write("\n")
    return float(process.stdout.readline())


with start(Path(__file__).parents[1]) as ours, start(sys.argv[1]) as other:
    here, there = 1000 * np.median([[turn(ours), turn(other)] for _ in range(60)], axis=0)
print(f"{here:.2f} ms here and {there:.2f} ms there: {there / here:.2f} times as fast")
