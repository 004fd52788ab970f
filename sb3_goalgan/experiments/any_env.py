"""A recipe for any env. What the user leaves out follows from a short look at it."""

import copy
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.envs.making import has_batched_form
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipe import Recipe, short_id
from sb3_goalgan.goals import ACHIEVED
from sb3_goalgan.goals.judge import reported_success
from sb3_goalgan.learners.effector import is_mostly_still
from sb3_goalgan.sacx.tasks import SENSORS
from sb3_goalgan.wrappers.spaces import random_actions
from sb3_goalgan.wrappers.tracked import longest_episode

#: The budget of an off-policy run on a goal env, in episodes, and its limits in steps.
EPISODES, LEAST_STEPS, MOST_STEPS = 1000, 100_000, 1_000_000
#: Other learners get this many times those steps.
_MORE_STEPS = {"sacx": 3, "ppo": 20, "trpo": 20}
#: Evaluations in a run, unless that leaves fewer episodes than this between two.
N_EVALUATIONS, EPISODES_BETWEEN_EVALUATIONS = 25, 40
#: A run with the default budget ends at this success rate.
SOLVED = 0.95
#: Random steps in the look.
_N_STEPS = 20


@dataclass(frozen=True)
class _Look:
    """What the choices are over."""

    actions: gym.Space
    horizon: int
    has_goals: bool
    has_auxiliaries: bool
    test: str
    #: The score at which the env counts as solved, if there is one.
    solved: float | None


def complete(values: dict[str, Any]) -> Recipe:
    """Return the recipe with these fields, of which only ``env_id`` is needed."""
    if "algorithm" in values:  # As the papers spell it, too.
        values = values | {"algorithm": values["algorithm"].lower().replace("-", "")}
    bare: dict[str, Any] = {"name": short_id(values["env_id"]), "algorithm": "ddpg", "steps": 1, "eval_every": 1}
    draft = Recipe.from_dict(bare | {"n_envs": 1} | values)
    with build.explaining(draft):
        look = _look_at(draft)
    algorithm = values.get("algorithm") or _default_algorithm(look)
    budget = int(np.clip(EPISODES * look.horizon, LEAST_STEPS, MOST_STEPS)) * _MORE_STEPS.get(algorithm, 1)
    steps = values.get("steps", budget)
    is_batched = has_batched_form(draft.env_id) and not draft.wrappers
    recipe = Recipe(
        **{
            "name": f"{bare['name']}, {'SAC-X' if algorithm == 'sacx' else algorithm.upper()}",
            "algorithm": algorithm,
            "steps": steps,
            # On-policy, acting costs as much as learning, and a batched env's further rows cost little.
            "n_envs": 16 if algorithm == "sacx" else 128 if is_batched and algorithm in ("ppo", "trpo") else 8,
            "eval_every": max(steps // N_EVALUATIONS, EPISODES_BETWEEN_EVALUATIONS * look.horizon),
            "sampler": "goal-gan" if look.has_goals else None,
            "recommended": look.has_goals and algorithm != "sacx",
            "test": look.test,
            "stop_at": None if "steps" in values or values.get("test", look.test) != look.test else look.solved,
            **values,
        }
    )
    if algorithm == "sacx" and not look.has_auxiliaries:
        return replace(recipe, learner={"auxiliary_rewards": SENSORS, **recipe.learner})
    return recipe


def _default_algorithm(look: _Look) -> str:
    if isinstance(look.actions, gym.spaces.Box):
        return "ddpg" if look.has_goals else "sacx"
    if look.has_goals:
        return "dqn" if isinstance(look.actions, gym.spaces.Discrete) else "ppo"
    raise ValueError(
        f"This env has no goals for Goal GAN, and SAC-X needs continuous actions, not {look.actions}. Give it goals "
        "with AsGoalEnv, under `wrappers` in a .yml file; or train a stock learner, with --algorithm ppo."
    )


def _look_at(recipe: Recipe) -> _Look:
    with closing(build.make_wrapped(recipe)) as env:
        declared = env.has_wrapper_attr("_max_episode_steps")
        horizon = env.get_wrapper_attr("_max_episode_steps") if declared else longest_episode(env)
        has_goals, steps = build.has_goals(env), _random_steps(env)
        if has_goals:
            space = build.tracked(env).get_wrapper_attr("survey_goals")().space
            achieved = np.array([np.ravel(obs[ACHIEVED])[-space.n_dims :] for obs, _ in steps])
            # An object must stay where it was put. What moves with every action need only get there.
            test = "success" if is_mostly_still(achieved[:-1], achieved[1:], space) else "reached"
        else:
            test = "return" if all(reported_success(info) is None for _, info in steps) else "success"
        threshold = env.unwrapped.spec.reward_threshold if env.unwrapped.spec else None
        offers = env.has_wrapper_attr("auxiliary_rewards")
        return _Look(env.action_space, horizon, has_goals, offers, test, threshold if test == "return" else SOLVED)


def _random_steps(env: gym.Env) -> list[tuple[Any, dict[str, Any]]]:
    """Return the observation and the info after each."""
    env.reset(seed=0)
    steps = []
    for action in random_actions(env.action_space, 0, _N_STEPS):
        obs, _, terminated, truncated, info = env.step(action)
        steps.append(copy.deepcopy((obs, info)))
        if terminated or truncated:
            env.reset()
    return steps
