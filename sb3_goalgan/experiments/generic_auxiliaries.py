"""The paper's task-agnostic auxiliaries, on this package's tabletop."""

from sb3_goalgan.envs import tabletop as t
from sb3_goalgan.sacx.rewards import two_object_set

_FINGERS = [start + offset for start in t.BLOCKS for offset in range(t.FINGERS.start, t.FINGERS.stop)]
_RED, _BLUE = (slice(start + t.POSITION.start, start + t.POSITION.stop) for start in t.BLOCKS)

TABLETOP = two_object_set(_FINGERS, _RED, _BLUE, size=0.95 * t.BLOCK_SIZE, near=0.1, moved=0.002)
