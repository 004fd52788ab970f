"""What SAC-X shows in TensorBoard."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from stable_baselines3.common.logger import Logger

from sb3_goalgan.pictures.plots import plot_schedule
from sb3_goalgan.sacx.schedulers import Scheduler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PREFIXES = 24
#: SB3's text tables cut longer keys short, and raise if two then agree.
_MAX_PRINTED_NAME = 24


def record_intentions(logger: Logger, tasks: Sequence[str], slots: Collection[tuple[int, float]]) -> None:
    """Record each intention's share of ``slots``, and its mean return in its own slots."""
    if not slots:
        return
    acted, earned = zip(*slots, strict=True)
    counts, totals = np.bincount(acted, minlength=len(tasks)), np.bincount(acted, earned, len(tasks))
    for name, count, total in zip(tasks, counts, totals, strict=True):
        exclude = ("stdout", "log") if len(name) > _MAX_PRINTED_NAME else None
        logger.record(f"sacx/share_{name}", count / len(slots), exclude)
        if count:
            logger.record(f"sacx/return_{name}", total / count, exclude)


def draw_scheduler(scheduler: Scheduler, tasks: Sequence[str], external: int) -> "Figure":
    prefixes = scheduler.prefixes(external)[:MAX_PREFIXES]
    chances = np.array([scheduler.probabilities(external, prefix) for prefix in prefixes])
    return plot_schedule(
        chances, [" > ".join(tasks[task] for task in prefix) or "(start)" for prefix in prefixes], tasks
    )
