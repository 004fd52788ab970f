"""Geometry, the env's facts and episode records. NumPy only."""

from sb3_goalgan.goals.episodes import Episodes, Source
from sb3_goalgan.goals.facts import EnvFacts
from sb3_goalgan.goals.space import ACHIEVED, DESIRED, GOAL_KEYS, GoalSpace, as_goals, per_axis

__all__ = ["ACHIEVED", "DESIRED", "GOAL_KEYS", "EnvFacts", "Episodes", "GoalSpace", "Source", "as_goals", "per_axis"]
