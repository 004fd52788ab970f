"""What counts on the tabletop. Each condition takes a batch of observations; block 0 is red and block 1 is blue."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sb3_goalgan.envs import tabletop as t

Condition = Callable[[np.ndarray], np.ndarray]
REACH_DISTANCE = 0.03
LIFT_HEIGHT = 0.1
REST_SPEED = 0.05
OPEN_ANGLE = 1.5


def _block(obs: np.ndarray, block: int) -> np.ndarray:
    return obs[:, t.BLOCKS[block] :]


def reached(obs: np.ndarray, block: int = 0) -> np.ndarray:
    return np.linalg.norm(_block(obs, block)[:, t.FROM_GRIPPER], axis=1) < REACH_DISTANCE


def grasped(obs: np.ndarray, block: int = 0) -> np.ndarray:
    """Between the fingers and touched by both. Fingers that press on its top are too far from its centre."""
    return _block(obs, block)[:, t.FINGERS].all(1) & reached(obs, block) & (obs[:, t.GAP] > 0.75 * t.BLOCK_SIZE)


def held_above(obs: np.ndarray, height: float, block: int = 0) -> np.ndarray:
    return grasped(obs, block) & (_block(obs, block)[:, t.POSITION][:, 2] > height)


def let_go(obs: np.ndarray, block: int = 0) -> np.ndarray:
    """At rest, and touched by no part of the gripper."""
    state = _block(obs, block)
    return (
        ~state[:, t.FINGERS].any(1)
        & (state[:, t.PALM] == 0)
        & (np.linalg.norm(state[:, t.VELOCITY], axis=1) < REST_SPEED)
    )


def lifted(obs: np.ndarray) -> np.ndarray:
    return held_above(obs, LIFT_HEIGHT)


def over_blue(obs: np.ndarray) -> np.ndarray:
    offset = obs[:, t.BETWEEN_BLOCKS]
    return (np.linalg.norm(offset[:, :2], axis=1) < 0.03) & (offset[:, 2] > 0.03) & (offset[:, 2] < 0.1)


def on_blue(obs: np.ndarray) -> np.ndarray:
    offset = obs[:, t.BETWEEN_BLOCKS]
    return (
        (np.linalg.norm(offset[:, :2], axis=1) < 0.025)
        & (offset[:, 2] > 0.85 * t.BLOCK_SIZE)
        & (obs[:, t.BLOCKS_TOUCH] > 0)
    )


def stacked(obs: np.ndarray) -> np.ndarray:
    return on_blue(obs) & let_go(obs, 0) & let_go(obs, 1)


def at_handle(obs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(obs[:, t.HANDLE_FROM_GRIPPER], axis=1) < REACH_DISTANCE


def lid_open(obs: np.ndarray, angle: float = OPEN_ANGLE) -> np.ndarray:
    return obs[:, t.LID_ANGLE] > angle


def over_box(obs: np.ndarray, block: int) -> np.ndarray:
    """Within the outline of the box, at any height."""
    return (np.abs(_block(obs, block)[:, t.POSITION][:, :2] - t.BOX_CENTRE) < t.BOX_HALF - 0.01).all(1)


def in_box(obs: np.ndarray, block: int) -> np.ndarray:
    """Let go in the open box: on its floor, or on the other block."""
    low = _block(obs, block)[:, t.POSITION][:, 2] < 1.6 * t.BLOCK_SIZE
    return lid_open(obs) & over_box(obs, block) & low & let_go(obs, block)


def one_inside(obs: np.ndarray) -> np.ndarray:
    return in_box(obs, 0) | in_box(obs, 1)


def both_inside(obs: np.ndarray) -> np.ndarray:
    return in_box(obs, 0) & in_box(obs, 1)


def _fetch_steps(name: str, block: int) -> dict[str, Condition]:
    return {
        f"reach_{name}": partial(reached, block=block),
        f"grasp_{name}": partial(grasped, block=block),
        f"raise_{name}": partial(held_above, height=0.07, block=block),
        f"carry_{name}": partial(over_box, block=block),
    }


LIFT_LADDER: dict[str, Condition] = {"reach": reached, "grasp": grasped, "raise": partial(held_above, height=0.065)}
STACK_LADDER: dict[str, Condition] = {**LIFT_LADDER, "above": over_blue, "place": on_blue}
CLEAN_UP_LADDER: dict[str, Condition] = {
    "handle": at_handle,
    "ajar": partial(lid_open, angle=0.4),
    "open": lid_open,
    **_fetch_steps("red", 0),
    "one_inside": one_inside,
    **_fetch_steps("blue", 1),
}
