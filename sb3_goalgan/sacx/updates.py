"""From the replay buffer to the batches of some updates. Their cost does not depend on the number of intentions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch as th
from stable_baselines3.common.utils import obs_as_tensor

from sb3_goalgan.sacx.losses import Batch

if TYPE_CHECKING:
    from sb3_goalgan.sacx.sacx import SACX

#: Heads that share a batch.
N_HEADS = 16
#: Batches are drawn together, since each call into NumPy costs more than its arithmetic.
_MOST_AT_ONCE = 16


def draw_heads(shares: np.ndarray, n_updates: int, n_heads: int, rng: np.random.Generator) -> np.ndarray:
    """Return tasks of shape (n_updates, n_heads). Each update has a task as nearly in its share as can be."""
    spots = (np.arange(n_heads) + rng.random((n_updates, 1))) / n_heads
    return np.searchsorted(np.cumsum(shares)[:-1], spots, side="right")


def draw_batches(model: "SACX", n_updates: int, batch_size: int, rng: np.random.Generator) -> Iterator[Batch]:
    length, shares = model.window_length, model.scheduler.learning_shares(model.external)
    n_windows = max(1, batch_size // length)
    n_heads = min(N_HEADS, n_windows)
    for done in range(0, n_updates, _MOST_AT_ONCE):
        heads = draw_heads(shares, min(_MOST_AT_ONCE, n_updates - done), n_heads, rng)
        tasks = heads.ravel().repeat(n_windows // n_heads)
        windows = model.replay_buffer.sample_windows(tasks, length, model.favoured_share, model.get_vec_normalize_env())
        states = model.policy.states(obs_as_tensor(windows.observations, model.device)).view(len(tasks), length + 1, -1)
        rewards = model.reward_scales.scale(windows.rewards, windows.terminated, model.gamma, tasks[:, None])
        fields = states, windows.unsquashed, windows.log_densities, rewards, windows.terminated, windows.valid
        by_head = (th.as_tensor(field, device=model.device).unflatten(0, (*heads.shape, -1)) for field in fields)
        yield from map(Batch, th.as_tensor(heads, device=model.device), *by_head)
