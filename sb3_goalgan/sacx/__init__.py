"""Scheduled Auxiliary Control (Riedmiller et al. 2018)."""

from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.sacx import SACX
from sb3_goalgan.sacx.scene import Joint, Region, scene_rewards
from sb3_goalgan.sacx.sensors import sensor_rewards

__all__ = ["SACX", "Joint", "Region", "SACXPolicy", "scene_rewards", "sensor_rewards"]
