"""Run a policy on chosen goals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from sb3_goalgan.goals import Episodes, GoalSurvey, as_goals
from sb3_goalgan.vec_envs import action_repeat_of
from sb3_goalgan.wrappers.goal_wrapper import goal_dims

Policy = Callable[[Any], np.ndarray]


def as_eval_env(env: gym.Env | VecEnv) -> VecEnv:
    """Return a ``VecEnv`` with raw observations: its own statistics would not be those that the model learned with."""
    if isinstance(env, gym.Env):
        return DummyVecEnv([lambda: env])
    if not isinstance(env, VecEnv):
        raise TypeError(f"`eval_env` is {env!r}. Give a Gymnasium env or an SB3 VecEnv.")
    normaliser = unwrap_vec_normalize(env)
    return env if normaliser is None else normaliser.venv


def require_goal_env(env: VecEnv, role: str) -> None:
    """Raise unless ``env`` takes goals from a curriculum."""
    if not env.has_attr("survey_goals"):
        goal_dims(env.observation_space)
        raise ValueError(
            f"The {role} cannot take goals from a curriculum. Wrap it: GoalWrapper(gym.make(env_id)), "
            "or make_vec_env(env_id, n_envs, wrapper_class=GoalWrapper)."
        )


def survey_goals(env: VecEnv) -> GoalSurvey:
    """Ask the first env about its goals. ``env`` must be reset afterwards."""
    (survey,) = env.env_method("survey_goals", indices=0)
    if isinstance(survey, Exception):
        raise survey
    return survey


@contextmanager
def acting(
    model: BaseAlgorithm, rng: np.random.Generator, *, deterministic: bool, action_noise: float = 0.0
) -> Iterator[Policy]:
    """Yield the model's policy on raw observations, drawing no number from the agent's random streams.

    :param model: Any SB3 model; its ``VecNormalize`` statistics are applied
    :param rng: Seeds the policy's own sampling, and the noise
    :param deterministic: Passed to ``predict``
    :param action_noise: Gaussian noise as a share of half the action range; for discrete actions, the
        probability of a random one
    """
    normaliser, space = model.get_vec_normalize_env(), model.action_space

    def policy(obs: Any) -> np.ndarray:
        actions, _ = model.policy.predict(
            obs if normaliser is None else normaliser.normalize_obs(obs), deterministic=deterministic
        )
        if action_noise and isinstance(space, gym.spaces.Box):
            noise = rng.normal(0, action_noise, actions.shape) * (space.high - space.low) / 2
            return (actions + noise).clip(space.low, space.high).astype(space.dtype)
        if action_noise and isinstance(space, gym.spaces.Discrete):
            return np.where(rng.random(len(actions)) < action_noise, rng.integers(space.n, size=len(actions)), actions)
        return actions

    with th.random.fork_rng(devices=[model.device] if model.device.type == "cuda" else []):
        th.manual_seed(int(rng.integers(2**31)))
        yield policy


def play_goals(policy: Policy, env: VecEnv, goals: np.ndarray, rng: np.random.Generator) -> tuple[Episodes, int]:
    """Play exactly one episode for each goal.

    :return: The episodes in the order of ``goals``, and the steps of all envs, those that wait for the rest included
    """
    goals = as_goals(goals, env.get_attr("observation_space", 0)[0]["desired_goal"].shape[0])
    shares = [np.arange(row, len(goals), env.num_envs) for row in range(min(env.num_envs, len(goals)))]
    remaining = np.zeros(env.num_envs, dtype=int)
    for row, share in enumerate(shares):
        env.env_method("queue_goals", goals[share], indices=row)
        remaining[row] = len(share)
    env.seed(int(rng.integers(2**30)))
    obs = env.reset()
    env.env_method("collect_episodes")  # Whatever the reset cut short.
    n_calls, step_only = 0, getattr(env, "step_only", None)
    while len(playing := np.flatnonzero(remaining > 0)):
        if step_only is not None:
            step_only(playing)
        obs, _, dones, _ = env.step(policy(obs))
        remaining -= dones
        n_calls += 1
    played = Episodes.concatenate(env.env_method("collect_episodes", indices=range(len(shares))))
    return played[np.argsort(np.concatenate(shares))], n_calls * env.num_envs * action_repeat_of(env)


class Ending(NamedTuple):
    """The last step of an episode. The observations and the action are batches of one."""

    obs: Any
    action: np.ndarray
    next_obs: Any
    reward: float
    info: dict[str, Any]


def play_episodes(policy: Policy, env: VecEnv, n_episodes: int, rng: np.random.Generator) -> list[Ending]:
    """Return the last steps of ``n_episodes`` fresh episodes.

    Each env plays a fixed number, since the first episodes to finish would be the short ones.
    """
    remaining = np.bincount(np.arange(n_episodes) % env.num_envs, minlength=env.num_envs)
    env.seed(int(rng.integers(2**30)))
    obs, endings = env.reset(), []
    while (remaining > 0).any():
        actions = policy(obs)
        next_obs, rewards, dones, infos = env.step(actions)
        for row in np.flatnonzero(dones & (remaining > 0)):
            last = _index(infos[row]["terminal_observation"], np.newaxis)
            endings.append(Ending(_index(obs, [row]), actions[[row]], last, float(rewards[row]), infos[row]))
        obs = next_obs
        remaining -= dones
    return endings


def _index(obs: Any, index: Any) -> Any:
    return {key: _index(part, index) for key, part in obs.items()} if isinstance(obs, dict) else np.asarray(obs)[index]
