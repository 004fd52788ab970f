"""How episodes go on after their goal, from what is known of the env and the learner."""

from collections import Counter
from dataclasses import replace

from sb3_goalgan.curriculum.options import Pace
from sb3_goalgan.goals import EnvFacts, GoalSpace
from sb3_goalgan.goals.exploration import RADIUS, Exploration

#: In strides: how long an onward goal lasts, one of the env's own, and the patience with known ground.
ONWARD_STRIDES, TASK_STRIDES, PATIENCE_STRIDES = 6, 15, 4
N_DIRECTIONS = 4


def plan_exploration(
    space: GoalSpace, facts: EnvFacts, pace: Pace | None, task_share: float, visits: Counter[bytes]
) -> Exploration:
    """``space`` is the goal box as far as it has grown."""
    if pace is None:
        return Exploration(space)
    if facts.limits is not None:
        space = space.widened(RADIUS, facts.limits)
    rules = Exploration(space, ONWARD_STRIDES * pace.stride, N_DIRECTIONS, visits)
    # An object rests until the agent gets to it, which is no sign of being stuck.
    if pace.goal_is_object is not False:
        return rules
    return replace(
        rules,
        patience=PATIENCE_STRIDES * pace.stride,
        task_goals=facts.task_goals,
        task_share=task_share,
        task_steps=TASK_STRIDES * pace.stride,
        from_task_goals=not facts.ends_at_goal and task_share < 1,
    )
