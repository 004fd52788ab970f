"""Time, on both clocks."""

import time

import numpy as np


def now() -> np.ndarray:
    """Return (wall seconds, CPU seconds). For a run on one thread the second is its wall time on an idle core."""
    return np.array([time.perf_counter(), time.process_time()])
