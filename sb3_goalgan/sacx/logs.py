"""What SAC-X shows in TensorBoard."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from stable_baselines3.common.logger import Logger

from sb3_goalgan.pictures.plots import plot_schedule
from sb3_goalgan.sacx.schedulers import Scheduler
from sb3_goalgan.sacx.tasks import MAIN

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Of the scheduler's picture, which keeps the likeliest tasks.
MAX_PREFIXES, MAX_COLUMNS = 24, 30
#: SB3's text tables cut longer keys short, and raise if two then agree.
_MAX_PRINTED_NAME = 24
_MAX_PRINTED_TASKS = 30


def record_intentions(logger: Logger, tasks: Sequence[str], slots: Collection[tuple[int, float]]) -> None:
    """Record each intention's share of ``slots``, and its mean return in its own slots."""
    if not slots:
        return
    acted, earned = zip(*slots, strict=True)
    counts, totals = np.bincount(acted, minlength=len(tasks)), np.bincount(acted, earned, len(tasks))
    record_tasks(logger, "sacx/share_{}", dict(zip(tasks, counts / len(slots), strict=True)))
    record_tasks(logger, "sacx/return_{}", {tasks[task]: totals[task] / counts[task] for task in set(acted)})


def record_tasks(logger: Logger, pattern: str, values: Mapping[str, float]) -> None:
    """Record a value for each task. Files get them all, and SB3's text tables those that are readable there."""
    for name, value in values.items():
        is_printed = len(name) <= _MAX_PRINTED_NAME and (len(values) <= _MAX_PRINTED_TASKS or name == MAIN)
        logger.record(pattern.format(name), value, None if is_printed else ("stdout", "log"))


def draw_scheduler(scheduler: Scheduler, tasks: Sequence[str], external: int) -> "Figure":
    prefixes = scheduler.prefixes(external)[:MAX_PREFIXES]
    chances = np.array([scheduler.probabilities(external, prefix) for prefix in prefixes])
    shown = np.sort(np.argsort(-chances.max(0), kind="stable")[:MAX_COLUMNS])
    rows = [" > ".join(tasks[task] for task in prefix) or "(start)" for prefix in prefixes]
    return plot_schedule(chances[:, shown], rows, [tasks[task] for task in shown])
