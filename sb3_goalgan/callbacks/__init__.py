"""Callbacks: the curriculum loop, and what measures and saves a run."""

from sb3_goalgan.callbacks.checkpoints import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
from sb3_goalgan.callbacks.coverage import CoverageCallback
from sb3_goalgan.callbacks.curriculum import CurriculumCallback
from sb3_goalgan.callbacks.goal_gan import GoalGANCallback
from sb3_goalgan.callbacks.success import SuccessCallback

__all__ = [
    "AtomicCheckpointCallback",
    "CoverageCallback",
    "CurriculumCallback",
    "GoalGANCallback",
    "SuccessCallback",
    "list_checkpoints",
    "load_checkpoint",
]
