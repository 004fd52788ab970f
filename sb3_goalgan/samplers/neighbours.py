"""Nearest-neighbour search."""

import numpy as np
from scipy.spatial import KDTree


def kd_tree(points: np.ndarray) -> KDTree:
    # Median splits recurse without end, and crash, on many zeros once `torch.set_flush_denormal(True)` is in force.
    return KDTree(points, balanced_tree=False)
