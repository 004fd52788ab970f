"""Samplers choose the goals of each round. They see arrays only, never a model or an env."""

import pkgutil
from typing import Any

from sb3_goalgan.arguments import check_choice
from sb3_goalgan.samplers.base import GoalSampler
from sb3_goalgan.samplers.goal_gan import GoalGANSampler
from sb3_goalgan.samplers.mega import MEGASampler
from sb3_goalgan.samplers.oracle import OracleSampler
from sb3_goalgan.samplers.paper import AllGoalsGANSampler, PaperGANSampler
from sb3_goalgan.samplers.sagg_riac import SAGGRIACSampler
from sb3_goalgan.samplers.uniform import UniformSampler

__all__ = ["SAMPLERS", "GoalGANSampler", "GoalSampler", "UniformSampler", "make_sampler"]

SAMPLERS: dict[str, type[GoalSampler]] = {
    "goal-gan": GoalGANSampler,
    "paper-gan": PaperGANSampler,
    "all-goals-gan": AllGoalsGANSampler,
    "uniform": UniformSampler,
    "oracle": OracleSampler,
    "sagg-riac": SAGGRIACSampler,
    "mega": MEGASampler,
}


def make_sampler(name: str, **kwargs: Any) -> GoalSampler:
    """Build a sampler from a key of ``SAMPLERS``, or from ``"package.module:Class"``."""
    if isinstance(name, str) and ":" in name:
        return pkgutil.resolve_name(name)(**kwargs)
    return SAMPLERS[check_choice("sampler", name, SAMPLERS)](**kwargs)
