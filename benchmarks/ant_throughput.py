"""Steps a second of the batched ant, against a bare ``mj_step`` loop over the same model and states."""

import time

import mujoco
import numpy as np

from sb3_goalgan.envs import make_batched

N_ENVS, N_STEPS, N_REPEATS = 128, 100, 5
ACTIONS = np.random.default_rng(0).uniform(-0.5, 0.5, (N_STEPS, N_ENVS, 8))


def batched(n_threads: int) -> float:
    env = make_batched("sb3_goalgan/AntUMaze-v0", N_ENVS, seed=0, n_threads=n_threads)
    env.set_options({"goal": [0, 4]})
    env.reset()
    started = time.perf_counter()
    for actions in ACTIONS:
        env.step(actions)
    return time.perf_counter() - started


def bare() -> float:
    simulator = make_batched("sb3_goalgan/AntUMaze-v0", 1).task.body.simulator
    model, data = simulator.model, mujoco.MjData(simulator.model)
    started = time.perf_counter()
    for episode in ACTIONS.swapaxes(0, 1):
        data.qpos, data.qvel = simulator.qpos[0], 0
        for action in episode:
            data.ctrl = action
            mujoco.mj_step(model, data)
    return time.perf_counter() - started


rates = N_ENVS * N_STEPS / np.median([(bare(), batched(1), batched(2)) for _ in range(N_REPEATS)], axis=0)
print(f"MuJoCo {mujoco.__version__}: bare loop {rates[0]:.0f} steps/s")
print(f"one thread {rates[1] / rates[0]:.0%} of that; two threads {rates[2] / rates[1]:.2f}x one")
