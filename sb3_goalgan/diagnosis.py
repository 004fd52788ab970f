"""Say whether, and how, an env will work with a goal curriculum."""

import copy
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.envs.making import make_registered
from sb3_goalgan.goals import GOAL_KEYS, GoalSurvey
from sb3_goalgan.wrappers import GoalWrapper

_LEAK_STEPS = 5


@dataclass
class Diagnosis:
    """Print it.

    :param facts: What was found, by topic
    :param warnings: What will work, but may not work well
    :param problems: What must be fixed first
    """

    facts: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def __str__(self) -> str:
        rows = [
            *self.facts.items(),
            *(("warning", text) for text in self.warnings),
            *(("problem", text) for text in self.problems),
        ]
        verdict = "This env works with GoalGANCallback." if self.ok else "This env does not work as it is."
        return "\n".join([*(f"{topic + ':':<11}{text}" for topic, text in rows), verdict])


def check_goal_env(env: gym.Env | str, **wrapper_kwargs: Any) -> Diagnosis:
    """Reset and step an env some times, and report what a curriculum would make of it.

    :param env: An env, wrapped or not, or an id such as ``"FetchPush-v4"`` or ``"my_package:MyEnv-v0"``
    :param wrapper_kwargs: Arguments of :class:`~sb3_goalgan.GoalWrapper`
    """
    diagnosis = Diagnosis()
    try:
        made = make_registered(env) if isinstance(env, str) else env
        wrapped = made if isinstance(made, GoalWrapper) else GoalWrapper(made, **wrapper_kwargs)
        survey = wrapped.survey_goals()
        if isinstance(survey, Exception):
            raise survey
    except (ValueError, AttributeError, ModuleNotFoundError, gym.error.Error) as error:
        diagnosis.problems.append(str(error))
        return diagnosis
    _describe_goals(diagnosis, wrapped, survey)
    _describe_steps(diagnosis, wrapped, survey)
    if isinstance(env, str):
        made.close()
    return diagnosis


def _describe_goals(diagnosis: Diagnosis, env: GoalWrapper, survey: GoalSurvey) -> None:
    space, facts = survey.space, diagnosis.facts
    facts["goal"] = f"{space.n_dims} numbers, set through {env.family.name}; it holds"
    facts["bounds"] = f"{_show(space.low)} to {_show(space.high)}" + (
        ", inferred; they grow as the agent explores" if survey.open_axes.any() else ""
    )
    facts["tolerance"] = _show(space.tolerance)
    facts["reward"] = (
        "dense"
        if survey.reward_range is None
        else "sparse: {:g} for a miss, {:g} for a hit".format(*np.add(survey.reward_range, 0.0))
    )
    spread = space.distance(survey.starts, survey.starts.mean(0)).max()
    facts["start"] = "fixed" if spread <= 1 else f"random, up to {spread:.1f} tolerances from its mean"
    if spread > 3:
        diagnosis.warnings.append(
            "The start is random, so a goal's difficulty depends on luck too. A curriculum helps most from a "
            "fixed start."
        )
    if (solved := np.mean(space.distance(survey.starts, survey.task_goals) <= 1)) > 0:
        facts["start"] += (
            f"; {solved:.0%} of the env's own goals are solved at reset, and those episodes are not labelled"
        )
    horizon = env.spec and env.spec.max_episode_steps
    facts["horizon"] = f"{horizon} steps" if horizon else "not declared"
    if not horizon:
        diagnosis.warnings.append("No time limit is declared. Episodes must end for a curriculum to learn from them.")
    if not env.env.has_wrapper_attr("compute_reward"):
        diagnosis.warnings.append("There is no `compute_reward`, so hindsight replay is not possible.")


def _describe_steps(diagnosis: Diagnosis, env: GoalWrapper, survey: GoalSurvey) -> None:
    actions = copy.deepcopy(env.action_space)
    actions.seed(0)
    plan = [actions.sample() for _ in range(_LEAK_STEPS)]
    plays = [_play(env, goal, plan) for goal in (survey.space.low, survey.space.low, survey.space.high)]
    leaking = [key for key in plays[0][0] if key != GOAL_KEYS[2] and _differs(plays[0], plays[2], key)]
    if any(_differs(plays[0], plays[1], key) for key in plays[0][0]):
        diagnosis.warnings.append(
            "The same seed and actions give different observations, so runs will not repeat and a leak cannot be "
            "ruled out."
        )
    elif leaking:
        diagnosis.warnings.append(
            f"The goal leaks into {leaking}. Hindsight relabelling would leave the old goal there, and so does the "
            "first observation of each episode. Keep the goal in `desired_goal` only."
        )
    else:
        diagnosis.facts["leak"] = "none: only `desired_goal` depends on the goal"

    env.env.reset(seed=0)
    info = env.env.step(plan[0])[4]
    keys = [f"info[{key!r}]" for key in ("is_success", "success") if key in info]
    diagnosis.facts["success"] = keys[0] if keys else "no flag; computed from the goals"


def _play(env: GoalWrapper, goal: np.ndarray, plan: list[Any]) -> list[dict[str, np.ndarray]]:
    env.reset(seed=0, options={"goal": goal})
    observations = []
    for action in plan:
        obs, _, terminated, truncated, _ = env.step(action)
        observations.append(copy.deepcopy(obs))
        if terminated or truncated:
            break
    return observations


def _differs(a: list[dict[str, np.ndarray]], b: list[dict[str, np.ndarray]], key: str) -> bool:
    return any(not np.allclose(first[key], second[key], atol=1e-6) for first, second in zip(a, b, strict=False))


def _show(values: np.ndarray) -> str:
    return "[" + ", ".join(f"{value:.3g}" for value in values) + "]"
