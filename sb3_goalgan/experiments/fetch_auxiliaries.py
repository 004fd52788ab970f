"""Auxiliaries for gymnasium-robotics' FetchPickAndPlace, from its own observation: its scene, and a ladder."""

from sb3_goalgan.sacx import rewards, scene_rewards

_GRIPPER, _BLOCK, _FINGERS = (("observation", index) for index in (slice(0, 3), slice(3, 6), slice(9, 11)))
_GOAL = ("desired_goal", slice(0, 3))
_TABLE_HEIGHT = 0.425

SCENE = scene_rewards(gripper=_GRIPPER, objects={"block": _BLOCK}, size=0.05, floor=0.4, opening=_FINGERS)

# A held block keeps the fingers about 4.8 cm apart; empty fingers pass through that width too, but not beside it.
_GRASP = rewards.all_of(
    rewards.close(_GRIPPER, _BLOCK, 0.03), rewards.high(_FINGERS, 0.04), rewards.low(_FINGERS, 0.052)
)

LADDER = {
    "approach": rewards.close(_GRIPPER, _BLOCK, 0.07),
    "reach": rewards.close(_GRIPPER, _BLOCK, 0.03),
    "grasp": _GRASP,
    "raise": rewards.all_of(_GRASP, rewards.high(("observation", 5), _TABLE_HEIGHT + 0.04)),
    "carry": rewards.all_of(_GRASP, rewards.close(_BLOCK, _GOAL, 0.12)),
}
