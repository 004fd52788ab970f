"""Parts that plug into stock SB3 algorithms: goal features, a replay buffer, a policy and action noise."""

from sb3_goalgan.hindsight.ant_features import AntFeatures
from sb3_goalgan.hindsight.buffer import HindsightReplayBuffer
from sb3_goalgan.hindsight.features import GoalFeatures
from sb3_goalgan.hindsight.noise import BatchedNoise
from sb3_goalgan.hindsight.policy import StablePolicy

__all__ = ["AntFeatures", "BatchedNoise", "GoalFeatures", "HindsightReplayBuffer", "StablePolicy"]
