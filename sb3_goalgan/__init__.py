"""Goal GAN and SAC-X for Stable-Baselines3."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from sb3_goalgan import migrations
from sb3_goalgan.envs import register_envs

if TYPE_CHECKING:
    from sb3_goalgan.callbacks import CoverageCallback, CurriculumCallback, GoalGANCallback, SuccessCallback
    from sb3_goalgan.curriculum import CurriculumWarning
    from sb3_goalgan.goals import Episodes, GoalSpace
    from sb3_goalgan.hindsight import GoalFeatures, HindsightReplayBuffer, StablePolicy
    from sb3_goalgan.learners.recommended import recommended
    from sb3_goalgan.sacx import SACX, Joint, Region, scene_rewards, sensor_rewards
    from sb3_goalgan.samplers import GoalSampler
    from sb3_goalgan.wrappers import ActionRepeat, AsGoalEnv, GoalWrapper
    from sb3_goalgan.wrappers.diagnosis import check_goal_env

__version__ = version("sb3-goalgan")
__all__ = [
    "SACX",
    "ActionRepeat",
    "AsGoalEnv",
    "CoverageCallback",
    "CurriculumCallback",
    "CurriculumWarning",
    "Episodes",
    "GoalFeatures",
    "GoalGANCallback",
    "GoalSampler",
    "GoalSpace",
    "GoalWrapper",
    "HindsightReplayBuffer",
    "Joint",
    "Region",
    "StablePolicy",
    "SuccessCallback",
    "check_goal_env",
    "recommended",
    "scene_rewards",
    "sensor_rewards",
]

# Names load on first use, so that the command line starts without torch.
_EXPORTS = {
    "callbacks": ("CoverageCallback", "CurriculumCallback", "GoalGANCallback", "SuccessCallback"),
    "wrappers.diagnosis": ("check_goal_env",),
    "goals": ("Episodes", "GoalSpace"),
    "curriculum": ("CurriculumWarning",),
    "hindsight": ("GoalFeatures", "HindsightReplayBuffer", "StablePolicy"),
    "learners.recommended": ("recommended",),
    "sacx": ("SACX", "Joint", "Region", "scene_rewards", "sensor_rewards"),
    "samplers": ("GoalSampler",),
    "wrappers": ("ActionRepeat", "AsGoalEnv", "GoalWrapper"),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]


migrations.install()
register_envs()
