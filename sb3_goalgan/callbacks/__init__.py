"""Callbacks: the curriculum loop, and what measures and saves a run."""

from sb3_goalgan.callbacks.coverage import CoverageCallback
from sb3_goalgan.callbacks.curriculum import CurriculumCallback
from sb3_goalgan.callbacks.goal_gan import GoalGANCallback

__all__ = ["CoverageCallback", "CurriculumCallback", "GoalGANCallback"]
