"""Random streams that never coincide with the agent's."""

import zlib

import numpy as np


def make_rng(seed: int | None, purpose: str) -> np.random.Generator:
    """Return the generator for one purpose.

    SB3 gives the action space and the first env the same integer, so ``default_rng(seed)`` would repeat the
    warm-up actions as goals.

    :param seed: The run's seed, or None for fresh entropy
    :param purpose: Generators with different purposes are independent
    """
    return np.random.default_rng(None if seed is None else [seed, zlib.crc32(purpose.encode())])
