"""Wrappers that let any Gymnasium env take goals from a curriculum."""

from sb3_goalgan.wrappers.action_repeat import ActionRepeat
from sb3_goalgan.wrappers.as_goal_env import AsGoalEnv
from sb3_goalgan.wrappers.goal_wrapper import GoalWrapper

__all__ = ["ActionRepeat", "AsGoalEnv", "GoalWrapper"]
