"""Score each intention of a finished cleanup-sacx run on its own condition, at the last step of 100 fresh episodes.

python examples/benchmarks/clean_up_steps.py RUN_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from sb3_goalgan import SACX
from sb3_goalgan.envs import make_batched
from sb3_goalgan.envs.tabletop_rewards import CLEAN_UP_LADDER, both_inside

model, env = SACX.load(Path(sys.argv[1]) / "model.zip"), make_batched("sb3_goalgan/CleanUp-v0", 100)
for task, condition in {**CLEAN_UP_LADDER, "main": both_inside}.items():
    env.seed(10_000)
    obs, last_states = env.reset(), {}
    while len(last_states) < env.num_envs:
        obs, _, dones, infos = env.step(model.predict(obs, deterministic=True, task=task)[0])
        for row in np.flatnonzero(dones):
            last_states.setdefault(row, infos[row]["terminal_observation"])
    print(f"{task:12} {condition(np.array(list(last_states.values()))).mean():.2f}")
