"""Kill one run 20 times at random moments, load every checkpoint after each kill, and then let it finish."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from stable_baselines3 import DDPG

from sb3_goalgan.callbacks import list_checkpoints, load_checkpoint
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipes import RECIPES

RECIPE, N_KILLS = RECIPES["point-spiral-ddpg"], 20
COMMAND, QUIET = [sys.executable, "-m", "sb3_goalgan"], ["--threads", "1", "--no-progress-bar"]

with tempfile.TemporaryDirectory() as run:
    checkpoints, rng, n_interrupted_saves = Path(run, "checkpoints"), random.Random(0), 0
    for kill in range(N_KILLS):
        stop, before = (signal.SIGKILL, signal.SIGINT)[kill % 2], list_checkpoints(checkpoints)
        logs = {path: path.read_bytes() for path in Path(run).glob("progress*.csv")}
        job = ["resume", run] if kill else ["train", RECIPE.name, "--steps", "40000", "--out", run]
        # With no pause between checkpoints, many kills fall within a save.
        with subprocess.Popen(
            [*COMMAND, *job, *QUIET, "--checkpoint-seconds", "0"],
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            while process.poll() is None and list_checkpoints(checkpoints) == before:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 1.5))
            assert process.poll() is None, "The run ended by itself."
            process.send_signal(stop)
        n_interrupted_saves += any(checkpoints.glob(".partial-*"))
        assert all(path.read_bytes() == log for path, log in logs.items())
        for path in list_checkpoints(checkpoints):
            model, _ = load_checkpoint(path, DDPG, build.make_env(RECIPE, RECIPE.n_envs))
            assert model.replay_buffer.size() * RECIPE.n_envs == model.num_timesteps
        print(f"{stop.name} after {model.num_timesteps} steps: every checkpoint loads", flush=True)
    print(
        f"{n_interrupted_saves} of {N_KILLS} kills left a half-written or half-removed checkpoint under a scratch name"
    )
    subprocess.run([*COMMAND, "resume", run, *QUIET], check=True)
