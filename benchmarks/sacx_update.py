"""One SAC-X update against one stock SAC update, with the same widths and number of states, on one thread."""

from functools import partial

import torch as th
from stable_baselines3 import SAC
from timing import in_turns

from sb3_goalgan import SACX
from sb3_goalgan.envs import make_batched
from sb3_goalgan.sacx import rewards

BATCH_SIZE, N_UPDATES = 128, 20


def ready(algorithm, width, **options):
    """Return a function that makes some updates."""
    env, networks = make_batched("sb3_goalgan/Stack-v0", 8), {"net_arch": [width, width]}
    model = algorithm("MlpPolicy", env, learning_starts=10**6, policy_kwargs=networks, device="cpu", **options)
    return partial(model.learn(1000).train, N_UPDATES, BATCH_SIZE)


th.set_num_threads(1)
for width in (128, 256):
    sac = ready(SAC, width)
    for n_tasks in (3, 6, 30):
        auxiliaries = {str(index): rewards.increase(index) for index in range(n_tasks - 1)}
        ours, stock = in_turns(ready(SACX, width, auxiliary_rewards=auxiliaries), sac, n_turns=4) / N_UPDATES
        print(f"width {width}, {n_tasks} intentions: {ours / stock:.2f}x SAC's {1000 * stock:.1f} ms")
