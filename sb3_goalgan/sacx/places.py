"""Where a value is in the observation."""

from typing import Any

import numpy as np

Index = int | slice | list[int]
#: An index, a slice or a list of indices; for a Dict observation, a pair such as ``("observation", slice(0, 3))``.
Sensor = Index | tuple[str, Index]


class PlaceError(ValueError):
    """A sensor that is not in the observation."""


def read(obs: Any, sensor: Sensor) -> np.ndarray:
    """Return a sensor's values in a batch of observations, shape (n, n_values)."""
    parts = obs if isinstance(obs, dict) else {None: obs}
    key, index = _checked(sensor, {key: part.shape[1] if part.ndim > 1 else 0 for key, part in parts.items()})
    values = parts[key][:, index]
    return values.reshape(len(values), -1)


def entries_of(sensor: Sensor, sizes: dict[Any, int]) -> tuple[Any, list[int]]:
    """Return a sensor's key and indices. ``sizes`` has the entries under each key, or under None if there are none."""
    key, index = _checked(sensor, sizes)
    return key, np.atleast_1d(np.arange(sizes[key])[index]).tolist()


def _checked(sensor: Sensor, sizes: dict[Any, int]) -> tuple[Any, Index]:
    """NumPy would quietly cut a slice short."""
    key, index = sensor if isinstance(sensor, tuple) else (None, sensor)
    if key not in sizes:
        remedy = "Leave the key out" if None in sizes else f"Give a pair of a key and an index; the keys are {[*sizes]}"
        raise PlaceError(f"{sensor!r} is no place in the observation. {remedy}.")
    size = sizes[key]
    if isinstance(index, slice):
        fits = max(abs(index.start or 0), abs(index.stop or 0)) <= size and len(range(size)[index]) > 0
    else:
        fits = all(-size <= entry < size for entry in np.ravel(index).tolist())
    if not fits:
        where = "the observation" + ("" if key is None else f"'s {key!r}")
        raise PlaceError(f"{index!r} is outside {where}, which has {size} entries. Give indices from 0 to {size - 1}.")
    return key, index
