"""Builders of auxiliary rewards. All pay 0 or 1.

A *sensor* says where a value is in the observation: an index, a slice or a list of indices, or for a Dict
observation a pair such as ``("observation", slice(0, 3))``.
"""

from functools import partial
from typing import Any

import numpy as np

from sb3_goalgan.sacx.places import Sensor, read
from sb3_goalgan.sacx.tasks import RewardFunction


def high(sensor: Sensor, threshold: float) -> RewardFunction:
    """Pay while the sum of the sensor's values is above ``threshold``."""
    return partial(_level, sensor, 1, threshold)


def low(sensor: Sensor, threshold: float) -> RewardFunction:
    """Pay while the sum of the sensor's values is below ``threshold``."""
    return partial(_level, sensor, -1, threshold)


def increase(sensor: Sensor, by: float = 0.0) -> RewardFunction:
    """Pay for a step that raises the sensor by more than ``by``."""
    return partial(_change, sensor, 1, by)


def decrease(sensor: Sensor, by: float = 0.0) -> RewardFunction:
    """Pay for a step that lowers the sensor by more than ``by``."""
    return partial(_change, sensor, -1, by)


def touch(sensor: Sensor, threshold: float = 0.1) -> RewardFunction:
    """Pay while the touch sensors feel something."""
    return high(sensor, threshold)


def no_touch(sensor: Sensor, threshold: float = 0.1) -> RewardFunction:
    """Pay while the touch sensors feel nothing."""
    return low(sensor, threshold)


def move(position: Sensor, distance: float) -> RewardFunction:
    """Pay for a step that moves an object by more than ``distance``."""
    return partial(_moved, position, distance)


def close(a: Sensor, b: Sensor, distance: float) -> RewardFunction:
    """Pay while two positions are within ``distance``."""
    return partial(_close, a, b, distance)


def beyond(a: Sensor, b: Sensor, axis: int, margin: float) -> RewardFunction:
    """Pay while ``a`` is further than ``b`` along ``axis`` by more than ``margin``: above it, or to its right."""
    return partial(_beyond, a, b, axis, margin)


def all_of(*rewards: RewardFunction) -> RewardFunction:
    """Pay while all of ``rewards`` do."""
    return partial(_all_of, rewards)


def two_object_set(
    fingers: Sensor, a: Sensor, b: Sensor, *, size: float, near: float, moved: float
) -> dict[str, RewardFunction]:
    """Return the 13 task-agnostic auxiliaries for two objects: touch, motion and their spatial relations.

    :param fingers: Touch sensors
    :param a: Position (x, y, z) of the first object
    :param b: Position of the second
    :param size: The offset between centres at which one object is wholly above or beside the other
    :param near: Distance between centres that counts as close
    :param moved: Distance in one step that counts as motion
    """
    relations = {
        "above": beyond(a, b, 2, size),
        "below": beyond(b, a, 2, size),
        "left": beyond(b, a, 0, size),
        "right": beyond(a, b, 0, size),
    }
    return {
        "touch": touch(fingers),
        "no_touch": no_touch(fingers),
        "move_1": move(a, moved),
        "move_2": move(b, moved),
        "close": close(a, b, near),
        **relations,
        **{f"{name}_close": all_of(relation, close(a, b, near)) for name, relation in relations.items()},
    }


# Partials of module-level functions pickle by name, so a saved model does not depend on the Python version.
def _level(sensor: Sensor, sign: int, threshold: float, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return sign * (read(next_obs, sensor).sum(1) - threshold) > 0


def _change(sensor: Sensor, sign: int, by: float, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return sign * (read(next_obs, sensor) - read(obs, sensor)).sum(1) > by


def _moved(position: Sensor, distance: float, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return np.linalg.norm(read(next_obs, position) - read(obs, position), axis=1) > distance


def _close(a: Sensor, b: Sensor, distance: float, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return np.linalg.norm(read(next_obs, a) - read(next_obs, b), axis=1) < distance


def _beyond(a: Sensor, b: Sensor, axis: int, margin: float, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return read(next_obs, a)[:, axis] - read(next_obs, b)[:, axis] > margin


def _all_of(rewards: tuple[RewardFunction, ...], obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
    return np.logical_and.reduce([np.asarray(reward(obs, action, next_obs)) for reward in rewards])
