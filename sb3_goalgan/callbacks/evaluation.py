"""Run a policy away from training."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, unwrap_vec_normalize

from sb3_goalgan.goals import Episodes, as_goals
from sb3_goalgan.wrappers.spaces import goal_dims
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, action_repeat_of, n_frames_of


class Policy(Protocol):
    def __call__(self, obs: Any, episode_starts: np.ndarray) -> np.ndarray:
        """Return the action of each env. ``episode_starts`` marks those that have just been reset."""


def as_vec_env(env: gym.Env | VecEnv) -> VecEnv:
    if isinstance(env, gym.Env):
        return DummyVecEnv([lambda: env])
    if not isinstance(env, VecEnv):
        raise TypeError(f"`eval_env` is {env!r}. Give a Gymnasium env or an SB3 VecEnv.")
    return env


@contextmanager
def acting(
    model: BaseAlgorithm, env: VecEnv, rng: np.random.Generator, *, deterministic: bool, action_noise: float = 0.0
) -> Iterator[Policy]:
    """Yield the model's policy for ``env``, with its memory and action masks. It draws on no stream of the agent's.

    :param model: Any SB3 model. Its ``VecNormalize`` statistics are applied, or if it has none, those of ``env``.
    :param env: Where the policy will act
    :param rng: Seeds the policy's own sampling, and the noise
    :param deterministic: Passed to ``predict``
    :param action_noise: Gaussian noise as a share of half the action range; for discrete actions, the
        probability of a random one
    """
    takes_masks = "action_masks" in inspect.signature(model.policy.predict).parameters and env.has_attr("action_masks")
    memory = None

    def policy(obs: Any, episode_starts: np.ndarray) -> np.ndarray:
        nonlocal memory
        masks: Any = {"action_masks": np.stack(env.env_method("action_masks"))} if takes_masks else {}
        seen = obs if outside is None else outside.normalize_obs(obs)
        actions, memory = model.policy.predict(seen, memory, episode_starts, deterministic=deterministic, **masks)
        return _with_noise(actions, model.action_space, action_noise, rng) if action_noise else actions

    with (
        _statistics_of(model, env) as outside,
        th.random.fork_rng(devices=[model.device] if model.device.type == "cuda" else []),
    ):
        th.manual_seed(int(rng.integers(2**31)))
        yield policy


@contextmanager
def _statistics_of(model: BaseAlgorithm, env: VecEnv) -> Iterator[Any]:
    """Let a ``VecNormalize`` in ``env`` stand still, and show observations as the model has learned to see them.

    Yield the model's own if ``env`` has none to do that.
    """
    learned, own = model.get_vec_normalize_env(), unwrap_vec_normalize(env)
    if own is None:
        yield learned
        return
    before = dict(vars(own))
    own.training = own.norm_reward = False
    if learned is not None:
        for name in {"norm_obs", "norm_obs_keys", "obs_rms", "clip_obs", "epsilon"} & set(vars(learned)):
            setattr(own, name, getattr(learned, name))
    elif own.norm_obs:
        # Statistics that were loaded have counted some observations; a new wrapper's mean nothing.
        parts = own.obs_rms.values() if isinstance(own.obs_rms, dict) else [own.obs_rms]
        own.norm_obs = any(part.count > 1 for part in parts)
    try:
        yield None
    finally:
        vars(own).update(before)


def _with_noise(actions: np.ndarray, space: gym.Space, amount: float, rng: np.random.Generator) -> np.ndarray:
    if isinstance(space, gym.spaces.Box):
        noise = rng.normal(0, amount, actions.shape) * (space.high - space.low) / 2
        return (actions + noise).clip(space.low, space.high).astype(space.dtype)
    if isinstance(space, gym.spaces.Discrete):
        return np.where(rng.random(len(actions)) < amount, rng.integers(space.n, size=len(actions)), actions)
    return actions


def play_goals(policy: Policy, env: VecEnv, goals: np.ndarray, rng: np.random.Generator) -> tuple[Episodes, int]:
    """Play exactly one episode for each goal.

    :return: The episodes in the order of ``goals``, and the steps of all envs, those that wait for the rest included
    """
    goals, port = as_goals(goals, goal_dims(env.observation_space, n_frames_of(env))), VecGoalEnv(env)
    shares = [np.arange(row, len(goals), env.num_envs) for row in range(env.num_envs)]
    for row, share in enumerate(shares):
        port.queue_goals(row, goals[share])
    steps = _play(policy, env, np.array([len(share) for share in shares]), rng)
    next(steps)
    port.collect_episodes()  # Whatever the reset cut short.
    n_calls = sum(1 for _ in steps)
    played = port.collect_episodes()
    assert played is not None
    return played[np.argsort(np.concatenate(shares))], n_calls * env.num_envs * action_repeat_of(env)


class Ending(NamedTuple):
    """The last step of an episode. The observations, which are raw, and the action are batches of one."""

    obs: Any
    action: np.ndarray
    next_obs: Any
    reward: float
    info: dict[str, Any]
    episode_return: float
    #: The env that played it.
    row: int


def play_episodes(policy: Policy, env: VecEnv, n_episodes: int, rng: np.random.Generator) -> list[Ending]:
    """Return the last steps of ``n_episodes`` fresh episodes.

    Each env plays a fixed number, since the first episodes to finish would be the short ones.
    """
    counts = np.bincount(np.arange(n_episodes) % env.num_envs, minlength=env.num_envs)
    endings = [ending for step in _play(policy, env, counts, rng) for ending in step]
    if (normaliser := unwrap_vec_normalize(env)) is None:
        return endings
    raw = normaliser.unnormalize_obs
    return [ending._replace(obs=raw(ending.obs), next_obs=raw(ending.next_obs)) for ending in endings]


def _play(policy: Policy, env: VecEnv, remaining: np.ndarray, rng: np.random.Generator) -> Iterator[list[Ending]]:
    """Play ``remaining`` episodes in each env. Yield once after the reset, and then the endings of each step."""
    env.seed(int(rng.integers(2**30)))
    obs, dones = env.reset(), np.ones(env.num_envs, dtype=bool)
    returns = np.zeros(env.num_envs)
    yield []
    # This package's batched envs can spare the physics of the rows that have finished.
    step_only = getattr(env.unwrapped, "step_only", lambda rows: None)
    while len(playing := np.flatnonzero(remaining > 0)):
        step_only(playing)
        actions = policy(obs, dones)
        returns[dones] = 0
        next_obs, rewards, dones, infos = env.step(actions)
        returns += rewards
        yield [
            Ending(
                _index(obs, [row]),
                actions[[row]],
                _index(infos[row]["terminal_observation"], np.newaxis),
                float(rewards[row]),
                infos[row],
                float(returns[row]),
                int(row),
            )
            for row in playing[dones[playing]]
        ]
        obs, remaining = next_obs, remaining - dones


def _index(obs: Any, index: Any) -> Any:
    return {key: _index(part, index) for key, part in obs.items()} if isinstance(obs, dict) else np.asarray(obs)[index]
