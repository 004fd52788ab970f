"""Say whether, and how, an env will work with a goal curriculum."""

import copy
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.goals import DESIRED, EnvFacts, GoalSpace
from sb3_goalgan.goals.judge import SUCCESS_KEYS
from sb3_goalgan.wrappers.goal_wrapper import GoalWrapper
from sb3_goalgan.wrappers.registered import make_registered
from sb3_goalgan.wrappers.traces import traceless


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
        if DESIRED not in getattr(made.observation_space, "spaces", ()) and isinstance(
            made.action_space, gym.spaces.Box
        ):
            diagnosis.facts["no goals"] = "SAC-X needs none, and `sb3-goalgan train` would use it"
        wrapped = made if isinstance(made, GoalWrapper) else GoalWrapper(made, **wrapper_kwargs)
        survey = wrapped.survey_goals(thorough=True)
    except (ValueError, AttributeError, ModuleNotFoundError, gym.error.Error) as error:
        diagnosis.problems.append(str(error))
        return diagnosis
    _describe_goals(diagnosis, wrapped, survey)
    _describe_steps(diagnosis, wrapped, survey)
    if isinstance(env, str):
        made.close()
    return diagnosis


def _describe_goals(diagnosis: Diagnosis, env: GoalWrapper, survey: EnvFacts) -> None:
    space, facts = survey.space, diagnosis.facts
    facts["goal"] = f"{space.n_dims} numbers, set through {env.family.name}"
    facts["bounds"] = f"{_show(space.low)} to {_show(space.high)}" + (
        ", inferred; they grow as the agent explores" if survey.open_axes.any() else ""
    )
    facts["tolerance"] = _show(space.tolerance)
    facts["axes"] = _kinds(space)
    facts["reward"] = (
        "dense"
        if survey.reward_range is None
        else "sparse: {:g} for a miss, {:g} for a hit".format(*np.add(survey.reward_range, 0.0))
    )
    spread = np.linalg.norm((points := space.embed(survey.starts)) - points.mean(0), axis=1).max()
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


def _describe_steps(diagnosis: Diagnosis, env: GoalWrapper, survey: EnvFacts) -> None:
    facts, readers = diagnosis.facts, list(survey.goal_readers)
    if survey.echoes is None:
        diagnosis.warnings.append(
            f"The goal leaks into {readers} in a way that cannot be worked out. HindsightReplayBuffer refuses that, "
            "and the first observation of each episode shows the old goal there. Keep the goal in `desired_goal` only."
        )
    elif readers:
        facts["leak"] = f"the goal is also in {readers}, and is replaced there too"
    else:
        facts["leak"] = "none: only `desired_goal` depends on the goal"
    facts["at goal"] = {True: "the episode ends", False: "the episode goes on", None: "not seen"}[survey.ends_at_goal]

    with traceless(env):
        env.env.reset(seed=0)
        info = env.env.step(copy.deepcopy(env.action_space).sample())[4]
    keys = [f"info[{key!r}]" for key in SUCCESS_KEYS if key in info]
    facts["success"] = keys[0] if keys else "no flag; judged from the goals"


def _kinds(space: GoalSpace) -> str:
    kinds = [f"{axis} is an angle of period {period:.3g}" for axis, period in space.angles]
    kinds += [f"{start} to {stop - 1} have length 1" for start, stop in space.spheres]
    kinds += [f"{start} to {stop - 1} have length 1, and either sign" for start, stop in space.antipodal]
    kinds += [f"{list(space.integers)} are whole numbers"] * bool(space.integers)
    kinds += [f"success ignores {axis}" for axis in np.flatnonzero(np.isinf(space.tolerance))]
    return "; ".join(kinds) or "all linear"


def _show(values: np.ndarray) -> str:
    return "[" + ", ".join(f"{value:.3g}" for value in values) + "]"
