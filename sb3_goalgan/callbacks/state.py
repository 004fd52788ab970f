"""Everything that a curriculum has learned, and its place in the model's zip."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_format
from sb3_goalgan.goals import Episodes, GoalSpace, GoalSurvey
from sb3_goalgan.samplers import GoalSampler

FORMAT_VERSION = 1
#: The attribute of the model that holds the state. SB3 saves and restores every attribute.
ATTRIBUTE = "goal_curriculum"
_COUNTERS = ("rounds", "round_steps", "labelling_steps", "seconds")
_PLAIN_FIELDS = ("goals", "recent_goals", "recent_successes", "task_reached", "task_successes", "counters")


@dataclass
class CurriculumState:
    """Pickles as a plain ``dict`` of built-in types and arrays, so the zip loads without this package.

    :param sampler: Already set up
    :param survey: What the env said before training
    :param goals: The current round's pool
    :param recent_goals: The labelled episodes that the next round's success rates also draw on
    :param task_reached: For each surveyed task goal, whether the agent has been within its tolerance
    :param task_successes: Latest outcomes on the env's own goals
    :param pending: Finished episodes of the current round
    :param counters: Rounds, labelling steps and seconds, summed over all calls to ``learn``
    """

    sampler: GoalSampler
    survey: GoalSurvey
    goals: np.ndarray
    recent_goals: np.ndarray
    recent_successes: np.ndarray
    task_reached: np.ndarray
    task_successes: np.ndarray
    pending: list[Episodes] = field(default_factory=list)
    counters: dict[str, float] = field(default_factory=lambda: dict.fromkeys(_COUNTERS, 0))

    @classmethod
    def start(cls, sampler: GoalSampler, survey: GoalSurvey, rng: np.random.Generator) -> CurriculumState:
        sampler.setup(survey.space, survey.starts, rng)
        no_goals, no_flags = survey.starts[:0], np.empty(0, dtype=bool)
        return cls(
            sampler, survey, no_goals, no_goals, no_flags, np.zeros(len(survey.task_goals), dtype=bool), no_flags
        )

    @classmethod
    def restore(cls, sampler: GoalSampler, saved: dict[str, Any]) -> CurriculumState:
        check_format("This model's curriculum", saved["format_version"], FORMAT_VERSION)
        if saved["sampler_class"] != type(sampler).__name__:
            raise ValueError(
                f"This model carries a curriculum of {saved['sampler_class']}, but the callback has "
                f"{type(sampler).__name__}. Use the same sampler, or `del model.{ATTRIBUTE}` to start a new curriculum."
            )
        survey = GoalSurvey(**{**saved["survey"], "space": GoalSpace(**saved["survey"]["space"])})
        sampler.setup(GoalSpace(**saved["space"]), survey.starts, np.random.default_rng(0))
        sampler.load_state_dict(saved["sampler"])
        sampler.rng.bit_generator.state = saved["rng"]
        pending = [Episodes(**episodes) for episodes in saved["pending"]]
        return cls(sampler, survey, pending=pending, **{name: saved[name].copy() for name in _PLAIN_FIELDS})

    def snapshot(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "sampler_class": type(self.sampler).__name__,
            "sampler": self.sampler.state_dict(),
            "rng": self.sampler.rng.bit_generator.state,
            "space": asdict(self.sampler.space),
            "survey": asdict(self.survey),
            "pending": [asdict(episodes) for episodes in self.pending],
            **{name: getattr(self, name).copy() for name in _PLAIN_FIELDS},
        }

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (self.snapshot(),)
