"""Clocks for the benchmarks beside this file."""

import time

import numpy as np


def seconds(work, repeats=1):
    """Return the mean CPU time of a call."""
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def in_turns(*works, n_turns, repeats=1):
    """Return the mean CPU time of a call to each. They take turns, so that a slow spell hits all alike."""
    return np.mean([[seconds(work, repeats) for work in works] for _ in range(n_turns)], axis=0)
