"""HindsightReplayBuffer against HerReplayBuffer, both full of random steps in the shape of the ant's."""

import tracemalloc
from functools import partial

import numpy as np
import torch as th
from stable_baselines3 import HerReplayBuffer
from timing import in_turns

from sb3_goalgan import HindsightReplayBuffer
from sb3_goalgan.envs import make_batched

EPISODE_STEPS, BATCH_SIZE = 100, 256
#: Steps stored, and envs.
CASES = ((10**4, 1), (10**6, 256), (10**7, 256))


def filled(buffer_class, size, env):
    """Return a full buffer, and its bytes."""
    tracemalloc.start()
    buffer = buffer_class(size, env.observation_space, env.action_space, env, "cpu", env.num_envs)
    n_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    rng, n = np.random.default_rng(0), env.num_envs
    states = {
        key: rng.normal(0, 0.3, (EPISODE_STEPS + 1, n, *space.shape)).cumsum(0, dtype=np.float32)
        for key, space in env.observation_space.items()
    }
    states["desired_goal"][:] = states["desired_goal"][-1]
    actions, rewards = np.zeros((n, *env.action_space.shape)), np.zeros(n)
    for step in np.arange(size // n) % EPISODE_STEPS:
        obs, next_obs = ({key: value[row] for key, value in states.items()} for row in (step, step + 1))
        done = step == EPISODE_STEPS - 1
        buffer.add(obs, next_obs, actions, rewards, np.full(n, done), [{"TimeLimit.truncated": done}] * n)
    return buffer, n_bytes


th.set_num_threads(1)
for size, n_envs in CASES:
    env = make_batched("sb3_goalgan/AntUMaze-v0", n_envs, max_episode_steps=EPISODE_STEPS)
    buffers, n_bytes = zip(*(filled(kind, size, env) for kind in (HindsightReplayBuffer, HerReplayBuffer)), strict=True)
    ours, stock = in_turns(*(partial(buffer.sample, BATCH_SIZE) for buffer in buffers), n_turns=5, repeats=20)
    print(
        f"{size:.0e} steps, {n_envs} envs: sampling {ours / stock:.2f}x HER's {1000 * stock:.1f} ms, "
        f"memory {n_bytes[0] / n_bytes[1]:.2f}x its {n_bytes[1] / 1e6:.0f} MB"
    )
