"""Nearest-neighbour search."""

import numpy as np
import torch as th
from scipy.spatial import KDTree

#: With more axes a tree visits most points anyway, and a matrix product does that faster.
MAX_TREE_DIMS = 8
#: Queries for each product, which bounds its memory.
CHUNK = 256


def kd_tree(points: np.ndarray) -> KDTree:
    # Median splits recurse without end, and crash, on many zeros once `torch.set_flush_denormal(True)` is in force.
    return KDTree(points, balanced_tree=False)


def k_nearest(points: np.ndarray, queries: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices of each query's nearest points, in order, shape (n, min(k, len(points)))."""
    k = min(k, len(points))
    if points.shape[1] <= MAX_TREE_DIMS:
        return kd_tree(points).query(queries, np.arange(k) + 1)
    # Far from the origin, the product would round small distances away.
    origin = points.mean(0, dtype=np.float64)
    stored, asked = th.from_numpy(points - origin), th.from_numpy(queries - origin)
    found = [th.cdist(chunk, stored).topk(k, largest=False) for chunk in asked.split(CHUNK)]
    return th.cat([part.values for part in found]).numpy(), th.cat([part.indices for part in found]).numpy()
