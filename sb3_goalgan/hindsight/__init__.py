"""The public names of the parts that plug into stock SB3 algorithms."""

from sb3_goalgan.envs.ant_features import AntFeatures
from sb3_goalgan.learners.features import GoalFeatures
from sb3_goalgan.learners.noise import BatchedNoise
from sb3_goalgan.learners.policy import StablePolicy
from sb3_goalgan.replay.buffer import HindsightReplayBuffer

__all__ = ["AntFeatures", "BatchedNoise", "GoalFeatures", "HindsightReplayBuffer", "StablePolicy"]
