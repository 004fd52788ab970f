"""Process-wide settings of torch, which only a recipe may change."""

import numpy as np
import torch as th
from stable_baselines3.common.callbacks import BaseCallback


def use_cpu_well() -> None:
    th.set_num_threads(1)
    th.set_flush_denormal(True)
    # Once glibc has freed a large block it reuses memory up to that size, instead of mapping new pages for each tensor.
    np.empty(30 << 20, dtype=np.uint8)


class ThreadsForUpdates(BaseCallback):
    """Gives torch its threads during updates only. Idle, they spin on the cores that the physics needs.

    It goes first in the callback list.
    """

    def __init__(self, n_threads: int) -> None:
        super().__init__()
        self.n_threads = n_threads

    def _on_rollout_start(self) -> None:
        th.set_num_threads(1)

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        th.set_num_threads(self.n_threads)

    def _on_training_end(self) -> None:
        th.set_num_threads(1)
