"""The tabletop, described for SAC-X. Lift and Stack share one description."""

from typing import Any

import numpy as np

from sb3_goalgan.envs import tabletop as t

_NAMES = ("red", "blue")
#: Where a block's centre can be while it is in the box.
_BOX = (*(t.BOX_CENTRE - t.BOX_HALF + 0.01), 0.0), (*(t.BOX_CENTRE + t.BOX_HALF - 0.01), 1.6 * t.BLOCK_SIZE)


def describe(with_box: bool) -> dict[str, Any]:
    from sb3_goalgan.sacx import Joint, Region, scene_rewards  # The env itself needs no torch.

    return scene_rewards(
        gripper=t.GRIPPER,
        objects=_of_each_block(t.POSITION),
        size=t.BLOCK_SIZE,
        opening=t.GAP,
        touch=_of_each_block(t.FINGERS),
        joints={"lid": Joint(t.LID_ANGLE, 0, t.LID_TRAVEL, handle=_handle)} if with_box else {},
        regions={"box": Region(*_BOX)} if with_box else {},
    )


def _of_each_block(part: slice) -> dict[str, slice]:
    return {name: slice(start + part.start, start + part.stop) for name, start in zip(_NAMES, t.BLOCKS, strict=True)}


def _handle(obs: np.ndarray) -> np.ndarray:
    return obs[:, t.GRIPPER] + obs[:, t.HANDLE_FROM_GRIPPER]
