"""One SAC-X update with few intentions and with many, and one of stock SAC with the same widths, on one thread."""

from functools import partial

import torch as th
from stable_baselines3 import SAC
from timing import in_turns

from sb3_goalgan import SACX
from sb3_goalgan.envs import make_batched
from sb3_goalgan.sacx import rewards

BATCH_SIZE, N_UPDATES = 384, 16


def ready(algorithm, **options):
    """Return a function that makes some updates."""
    env, networks = make_batched("sb3_goalgan/Stack-v0", 16), {"net_arch": [128, 128]}
    model = algorithm("MlpPolicy", env, learning_starts=10**6, policy_kwargs=networks, device="cpu", **options)
    return partial(model.learn(2000).train, N_UPDATES, BATCH_SIZE)


def with_intentions(n_tasks):
    changes = (rewards.increase, rewards.decrease)
    return ready(SACX, auxiliary_rewards={str(index): changes[index % 2](index // 2) for index in range(n_tasks - 1)})


th.set_num_threads(1)
few, many, stock = 1000 * in_turns(with_intentions(5), with_intentions(80), ready(SAC), n_turns=12) / N_UPDATES
print(f"5 intentions: {few:.1f} ms; 80: {many:.1f} ms, {many / few:.2f}x; stock SAC: {stock:.1f} ms")
