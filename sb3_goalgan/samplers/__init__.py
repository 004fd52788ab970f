"""Samplers choose the goals of each round. They see arrays only, never a model or an env."""

import pkgutil
from typing import Any

from sb3_goalgan.arguments import check_choice
from sb3_goalgan.samplers.base import GoalSampler
from sb3_goalgan.samplers.goal_gan import GoalGANSampler
from sb3_goalgan.samplers.uniform import UniformSampler

__all__ = ["SAMPLERS", "GoalGANSampler", "GoalSampler", "UniformSampler", "make_sampler"]

SAMPLERS: dict[str, type[GoalSampler]] = {"goal-gan": GoalGANSampler, "uniform": UniformSampler}


def make_sampler(name: str, **kwargs: Any) -> GoalSampler:
    """Build a sampler from a key of ``SAMPLERS``, or from ``"package.module:Class"``."""
    if isinstance(name, str) and ":" in name:
        return pkgutil.resolve_name(name)(**kwargs)
    return SAMPLERS[check_choice("sampler", name, SAMPLERS)](**kwargs)
