"""Graded auxiliaries from a description of the scene. They say nothing of the task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_number
from sb3_goalgan.sacx.places import PlaceError, Sensor, read
from sb3_goalgan.sacx.tasks import RewardFunction

#: Where (x, y, z) is in the observation, or a function that works it out from a batch of observations.
Position = Sensor | Callable[[Any], np.ndarray]
#: Each ramp goes from 0 at its first number to 1 at its second. They count in sizes of an object.
_NEAR, _UP, _ON_TOP, _OVER_REGION = (3.0, 0.375), (0.625, 2.25), (2.5, 0.25), (3.0, 0.75)
#: An object is held within this distance of the gripper, by fingers that are about this far apart.
_GRIP_DISTANCE, _GRIP_OPENING = 0.9, (0.75, 1.1)


@dataclass(frozen=True)
class Joint:
    """Something that turns or slides, such as a lid or a drawer.

    :param sensor: Its angle or travel
    :param low: The least value of that
    :param high: The greatest
    :param handle: The position at which it can be moved, if known
    """

    sensor: Sensor
    low: float
    high: float
    handle: Position | None = None

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise ValueError(f"A joint has low={self.low} and high={self.high}. Give a `low` below its `high`.")


@dataclass(frozen=True)
class Region:
    """A box that an object's centre can be in.

    :param low: Its least (x, y, z)
    :param high: Its greatest
    :param origin: If it moves, the position that those are measured from
    """

    low: Sequence[float]
    high: Sequence[float]
    origin: Position | None = None

    def __post_init__(self) -> None:
        if not (np.shape(self.low) == np.shape(self.high) == (3,) and np.less(self.low, self.high).all()):
            raise ValueError(f"A region is from {self.low} to {self.high}. Give its least (x, y, z) and its greatest.")


def scene_rewards(
    *,
    gripper: Position,
    objects: Mapping[str, Position],
    size: float,
    floor: float = 0.0,
    opening: Sensor | None = None,
    touch: Sensor | Mapping[str, Sensor] | None = None,
    joints: Mapping[str, Joint] | None = None,
    regions: Mapping[str, Region] | None = None,
) -> dict[str, RewardFunction]:
    """Return auxiliaries in [0, 1] for ``SACX``, of the same kinds for every object, pair, joint and region.

    Positions are (x, y, z), with z up. A sensor is an index, a slice or a list of indices, or for a Dict observation
    a pair such as ``("observation", slice(0, 3))``.

    :param gripper: The point between the fingers
    :param objects: The centre of each, by name
    :param size: The width of an object. All distances follow from it.
    :param floor: The height of the surface that the objects lie on
    :param opening: The distance between the fingers, or entries that add up to it
    :param touch: A sensor in each finger, which is above 0 at a contact; or such sensors for each object by name
    :param joints: By name
    :param regions: By name
    """
    if isinstance(touch, Mapping) and set(touch) != set(objects):
        raise ValueError(f"`touch` names {list(touch)}, but the objects are {list(objects)}. Name the same ones.")
    fingers = touch if isinstance(touch, Mapping) else {} if touch is None else dict.fromkeys(objects, touch)
    scene = _Scene(gripper, dict(objects), check_number("size", size, positive=True), floor, opening, dict(fingers))
    kinds: list[tuple[Any, ...]] = []
    for name, position in objects.items():
        kinds.append((f"near_{name}", scene.near, position))
        kinds += [(f"hold_{name}", scene.hold, name)] * (opening is not None or touch is not None)
        kinds.append((f"up_{name}", scene.up, position))
    kinds += [(f"{a}_on_{b}", scene.on_top, objects[a], objects[b]) for a, b in permutations(objects, 2)]
    kinds += [("no_touch", scene.no_touch)] * bool(fingers)
    for name, joint in (joints or {}).items():
        kinds += [(f"near_{name}", scene.near, joint.handle)] * (joint.handle is not None)
        kinds += [(f"{name}_high", _along, joint.sensor, joint.low, joint.high)]
        kinds += [(f"{name}_low", _along, joint.sensor, joint.high, joint.low)]
    for (place, region), (name, position) in product((regions or {}).items(), objects.items()):
        kinds += [(f"{name}_over_{place}", scene.over, position, region)]
        kinds += [(f"{name}_in_{place}", _inside, [position], region)]
    if len(objects) > 1:
        kinds += [(f"fill_{place}", _inside, [*objects.values()], region) for place, region in (regions or {}).items()]
    rewards = {name: partial(_pay, *parts) for name, *parts in kinds}
    if len(rewards) < len(kinds):
        raise ValueError(
            "Two auxiliaries would have one name. Give the objects, joints and regions names of their own."
        )
    return dict(rewards)


@dataclass(frozen=True)
class _Scene:
    gripper: Position
    objects: dict[str, Position]
    size: float
    floor: float
    opening: Sensor | None
    touch: dict[str, Sensor]

    def near(self, obs: Any, position: Position) -> np.ndarray:
        return _ramp(self._reach(obs, position), *_NEAR)

    def hold(self, obs: Any, name: str) -> np.ndarray:
        held = self._reach(obs, self.objects[name]) < _GRIP_DISTANCE
        if self.touch:
            held &= (read(obs, self.touch[name]) > 0).all(1)
        if self.opening is not None:
            # Shut fingers can press on its top. Without touch sensors, only the width says that open ones have closed.
            opening = read(obs, self.opening).sum(1) / self.size
            held &= (opening > _GRIP_OPENING[0]) & (bool(self.touch) | (opening < _GRIP_OPENING[1]))
        return held

    def up(self, obs: Any, position: Position) -> np.ndarray:
        return _ramp((_locate(obs, position)[:, 2] - self.floor) / self.size, *_UP)

    def on_top(self, obs: Any, upper: Position, lower: Position) -> np.ndarray:
        offset = (_locate(obs, upper) - _locate(obs, lower)) / self.size - [0, 0, 1]
        return _ramp(_length(offset), *_ON_TOP) * (offset[:, 2] > -0.2)

    def no_touch(self, obs: Any) -> np.ndarray:
        return np.hstack([read(obs, sensor) for sensor in self.touch.values()]).max(1) <= 0

    def over(self, obs: Any, position: Position, region: Region) -> np.ndarray:
        offset = _within(obs, position, region) - np.add(region.low, region.high) / 2
        return _ramp(_length(offset[:, :2]) / self.size, *_OVER_REGION)

    def _reach(self, obs: Any, position: Position) -> np.ndarray:
        return _length(_locate(obs, position) - _locate(obs, self.gripper)) / self.size


def _pay(grade: Callable[..., np.ndarray], *arguments: Any) -> np.ndarray:
    """The last three arguments are those of every auxiliary."""
    return grade(arguments[-1], *arguments[:-3]).astype(np.float32)


def _along(obs: Any, sensor: Sensor, start: float, end: float) -> np.ndarray:
    # A joint at rest trembles, and one against its stop seldom gets all the way.
    return _ramp((read(obs, sensor)[:, 0] - start) / (end - start), 0.025, 0.75)


def _inside(obs: Any, positions: Sequence[Position], region: Region) -> np.ndarray:
    places = np.array([_within(obs, position, region) for position in positions])
    return ((places > region.low) & (places < region.high)).all(2).mean(0)


def _within(obs: Any, position: Position, region: Region) -> np.ndarray:
    return _locate(obs, position) - (0 if region.origin is None else _locate(obs, region.origin))


def _locate(obs: Any, position: Position) -> np.ndarray:
    values = position(obs) if callable(position) else read(obs, position)
    if values.shape[1:] != (3,):
        raise PlaceError(f"The position {position!r} has shape {values.shape[1:]}. Give one of (x, y, z).")
    return values


def _length(offsets: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def _ramp(values: np.ndarray, zero: float, one: float) -> np.ndarray:
    return np.minimum(np.maximum((values - zero) / (one - zero), 0), 1)
