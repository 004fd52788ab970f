"""How often a run of ant-umaze-large-ddpg reaches the thesis's goal, the far end of the maze.

python benchmarks/far_end.py DIR
"""

import sys
from pathlib import Path

import numpy as np
from stable_baselines3 import DDPG

from sb3_goalgan.callbacks import evaluation
from sb3_goalgan.envs import make_batched

model, rng = DDPG.load(Path(sys.argv[1], "model.zip")), np.random.default_rng(0)
# The env and the policy are deterministic, so a little action noise makes the 50 episodes differ.
env = make_batched("sb3_goalgan/AntUMazeLarge-v0", 50)
with evaluation.acting(model, env, rng, deterministic=True, action_noise=0.02) as policy:
    episodes, _ = evaluation.play_goals(policy, env, [[0, 16]] * 50, rng)
print(f"far end reached in {episodes.successes.mean():.0%} of {len(episodes)} episodes")
