"""Score each intention of a finished cleanup-sacx run on its own condition, at the last step of 100 fresh episodes.

python examples/benchmarks/clean_up_steps.py RUN_FOLDER
"""

import sys
from pathlib import Path

import numpy as np

from sb3_goalgan import SACX, evaluation
from sb3_goalgan.envs import make_batched
from sb3_goalgan.envs.tabletop_rewards import CLEAN_UP_LADDER, both_inside

model, env = SACX.load(Path(sys.argv[1]) / "model.zip"), make_batched("sb3_goalgan/CleanUp-v0", 100)
for task, condition in {**CLEAN_UP_LADDER, "main": both_inside}.items():
    intention = model.intention(task)
    endings = evaluation.play_episodes(
        lambda obs, intention=intention: intention.predict(obs, deterministic=True)[0],
        env,
        100,
        np.random.default_rng(0),
    )
    last_states = np.array([info["terminal_observation"] for _, info in endings])
    print(f"{task:12} {condition(last_states).mean():.2f}")
