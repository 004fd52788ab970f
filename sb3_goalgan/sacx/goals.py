"""Hindsight for the main task of a goal env. Where the env does not allow it, SAC-X says so and does without."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sb3_goalgan.goals import GOAL_KEYS
from sb3_goalgan.replay.env_functions import facts_of
from sb3_goalgan.replay.hindsight import Hindsight

if TYPE_CHECKING:
    from sb3_goalgan.sacx.sacx import SACX


def wants_hindsight(model: "SACX") -> bool:
    has_goals = set(GOAL_KEYS) <= set(getattr(model.observation_space, "spaces", ()))
    return model.uses_hindsight and has_goals and model.env is not None and model.env.has_attr("compute_reward")


def start_hindsight(model: "SACX", may_survey: bool) -> None:
    env, buffer = model.env, model.replay_buffer
    buffer.hindsight = None
    if env is not None and wants_hindsight(model):
        with _or_without(model):
            buffer.keep_goal_columns()
            buffer.hindsight = Hindsight(env, facts_of(env, may_survey), buffer.store, None, None)


def review(model: "SACX") -> None:
    """Learn from the new steps, and let the main task's scale hold what relabelled ones earn."""
    if (hindsight := model.replay_buffer.hindsight) is None:
        return
    with _or_without(model):
        hindsight.review()
        if (usual := hindsight.usual_rewards) is not None:
            model.reward_scales.expect(0, usual * [1, 1 - model.gamma if hindsight.ends_at_goal else 1])


@contextmanager
def _or_without(model: "SACX") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        model.replay_buffer.hindsight, model.uses_hindsight = None, False
        warnings.warn(f"SACX goes on without hindsight. {error}", stacklevel=1)
