"""Scheduled Auxiliary Control (Riedmiller et al. 2018)."""

from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.sacx import SACX

__all__ = ["SACX", "SACXPolicy"]
