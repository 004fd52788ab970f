"""Settings for stock algorithms, each a rule over what is known of the env."""

import inspect
from dataclasses import asdict, dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from torch import nn

from sb3_goalgan.arguments import check_name, check_number
from sb3_goalgan.goals import GOAL_KEYS, GoalSpace
from sb3_goalgan.learners import gait
from sb3_goalgan.learners.effector import position_size
from sb3_goalgan.learners.measured_features import MeasuredFeatures
from sb3_goalgan.learners.measuring_buffer import MeasuringBuffer, stride_for
from sb3_goalgan.learners.play import PlayNoise
from sb3_goalgan.learners.policy import StablePolicy
from sb3_goalgan.networks import QuickAdam
from sb3_goalgan.replay.buffer import HindsightReplayBuffer
from sb3_goalgan.replay.trajectories import observation_layout
from sb3_goalgan.wrappers import GoalWrapper
from sb3_goalgan.wrappers.spaces import goal_dims
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, action_repeat_of, horizon_of, n_frames_of, takes_goals

BUFFER_STEPS, MAX_BUFFER_BYTES = 1_000_000, 1.8e9
WIDTH = 128
#: Values start high, so that the first failures stand out.
_STABLE_POLICY = {"initial_logit": 2.0, "elementwise_affine": False, "action_penalty": 0.01}
#: The key of the effector's position in the observation, and its entries there; or False for none.
Effector = tuple[str, slice] | bool


@dataclass(frozen=True)
class _Env:
    """What the rules are over."""

    vec_env: VecEnv
    port: VecGoalEnv
    space: GoalSpace
    horizon: int

    @property
    def n_envs(self) -> int:
        return self.vec_env.num_envs

    @property
    def stride(self) -> int:
        return stride_for(self.horizon)


def recommended(algorithm: type[BaseAlgorithm], env: gym.Env | VecEnv, **overrides: Any) -> dict[str, Any]:
    """Return the constructor arguments, but for ``env``, with which a stock algorithm learns a goal env.

    ``model = DDPG(env=env, **recommended(DDPG, env))``

    :param algorithm: DDPG, TD3, SAC, TQC, DQN, PPO or TRPO, or a subclass of one
    :param env: A goal env, or a ``VecEnv`` of them
    :param overrides: Any argument of the constructor. ``policy_kwargs`` and ``replay_buffer_kwargs`` are merged with
        ours. Off-policy, ``effector=("observation", slice(0, 3))`` names what moves the object, and ``effector=False``
        says that nothing does. ``gait=False`` turns off the settings for a body that walks.
    """
    name = _stock_name(algorithm)
    is_on_policy = name in ("PPO", "TRPO")
    known = _parameters(algorithm) + ([] if is_on_policy else ["effector", "gait"])
    for key in overrides:
        check_name(f"override of {name}", key, known)
    facts = _examine(env, name)
    if "gamma" in overrides:
        overrides["gamma"] = check_number("gamma", overrides["gamma"], most=1)
    settings: dict[str, Any] = {"gamma": max(1 - 2 / facts.horizon, 0.5)}
    if is_on_policy:
        settings |= _on_policy(name, facts)
    else:
        settings |= _off_policy(name, facts, _effector_entry(overrides.pop("effector", True), facts))
        if step_length := _gait_step(facts, overrides.pop("gait", True), overrides):
            _adapt_to_gait(settings, step_length)
        if "n_steps" in overrides:  # SB3 ignores its own where the buffer is not its own.
            settings["replay_buffer_kwargs"]["n_steps"] = overrides.pop("n_steps")
    return _overridden(settings, overrides)


def _off_policy(name: str, env: _Env, effector: bool | int) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "policy": "MultiInputPolicy",
        "policy_kwargs": _networks(env, n_frequencies=2),
        "replay_buffer_class": MeasuringBuffer,
        "replay_buffer_kwargs": {
            "n_steps": env.stride,
            "space": asdict(env.space),
            "horizon": env.horizon,
            "effector": effector,
        },
        "buffer_size": _buffer_size(env),
        "learning_starts": min(2000, 40 * env.horizon),
        "learning_rate": 1e-3,
        "batch_size": 128,
        "tau": 0.05,
        # Two updates for each stride of each env.
        "train_freq": env.stride + 1,
        "gradient_steps": 2 * env.n_envs,
    }
    if name == "DQN":
        exploration = {"exploration_fraction": 0.1, "exploration_final_eps": 0.1}
        return settings | exploration | {"tau": 1.0, "target_update_interval": 20 * (env.stride + 1)}
    n_actions = gym.spaces.flatdim(env.vec_env.action_space)
    if name in ("DDPG", "TD3"):
        settings["policy"] = StablePolicy
        settings["policy_kwargs"] |= _STABLE_POLICY
        sigma = 0.3
    else:
        settings["ent_coef"], sigma = "auto_0.1", 0.1
    return settings | {"action_noise": PlayNoise(env.n_envs, n_actions, sigma, 1 / env.stride, env.horizon)}


def _gait_step(env: _Env, wanted: bool, overrides: dict[str, Any]) -> float | None:
    """Return how far a random step moves a body that walks, in the goals' units, if our buffer can pay for that."""
    if not isinstance(wanted, bool):
        raise ValueError(f"`gait` is {wanted!r}. Give False, or leave it out to have it measured.")
    can_pay = _is_subclass(overrides.get("replay_buffer_class", MeasuringBuffer), MeasuringBuffer)
    is_continuous = isinstance(env.vec_env.action_space, gym.spaces.Box)
    if not (wanted and can_pay and is_continuous and env.horizon >= gait.LEAST_HORIZON):
        return None
    speed = gait.gait_speed(env.port.random_walk, env.space)
    return speed and speed * float(env.space.tolerance.min()) * action_repeat_of(env.vec_env)


def _adapt_to_gait(settings: dict[str, Any], step_length: float) -> None:
    """One action changes a sparse value by less than the critic's error, so replay also pays for coming nearer."""
    networks, noise = settings["policy_kwargs"], settings["action_noise"]
    # Noise that lasts breaks the rhythm. Long returns and future goals would pay for the luck of that noise.
    noise.sigma, noise.theta = min(noise.sigma, 0.2), 1.0
    settings["replay_buffer_kwargs"] |= {"progress_weight": 0.75 / step_length, "n_steps": 4, "future_share": 0.2}
    settings |= {"gamma": 0.99, "learning_rate": 6e-4}
    networks["features_extractor_kwargs"]["n_frequencies"] = 0
    if "action_penalty" in networks:  # Leaps are paid well, and end in falls.
        networks["action_penalty"] = 5.0


def _on_policy(name: str, env: _Env) -> dict[str, Any]:
    networks = _networks(env, n_frequencies=0, measures_itself=True)
    networks["optimizer_kwargs"] = {"eps": 1e-5}
    if isinstance(env.vec_env.action_space, gym.spaces.Box):
        networks["log_std_init"] = -1.0
    # Rollouts of about 32 episodes, in 16 minibatches.
    n_steps = 16 * max(
        1, round(np.clip(32 * env.horizon, 1024, 16_384) * (2 if name == "TRPO" else 1) / env.n_envs / 16)
    )
    settings = {
        "policy": "MultiInputPolicy",
        "policy_kwargs": networks,
        "n_steps": n_steps,
        "batch_size": n_steps * env.n_envs // 16,
        "gae_lambda": 0.9,
    }
    if name == "PPO":
        return settings | {"n_epochs": 4, "learning_rate": LinearSchedule(6e-4, 2e-4, end_fraction=1.0)}
    # With ReLU a run can settle on a gait that keeps falling.
    networks |= {"activation_fn": nn.Tanh, "net_arch": [WIDTH // 2] * 2}
    return settings | {"target_kl": 0.03, "cg_max_steps": 10, "n_critic_updates": 4}


def _networks(env: _Env, **features: Any) -> dict[str, Any]:
    return {
        "features_extractor_class": MeasuredFeatures,
        "features_extractor_kwargs": {"space": asdict(env.space), **features},
        "net_arch": [WIDTH] * 2,
        "activation_fn": nn.ReLU,
        "optimizer_class": QuickAdam,
    }


def _buffer_size(env: _Env) -> int:
    spaces: Any = env.vec_env.observation_space
    parts = [*observation_layout(spaces).values(), (env.vec_env.action_space.shape, np.dtype(np.int64))]
    step_bytes = sum(int(np.prod(shape or ())) * dtype.itemsize for shape, dtype in parts) + 32
    return int(min(max(BUFFER_STEPS, 4 * env.horizon * env.n_envs), MAX_BUFFER_BYTES / step_bytes))


def _overridden(settings: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge, and drop the arguments of any part of ours that has been replaced."""
    networks, buffer = dict(settings["policy_kwargs"]), settings.get("replay_buffer_kwargs", {})
    given = overrides.get("policy_kwargs") or {}
    if not _is_subclass(overrides.get("policy", settings["policy"]), StablePolicy):
        networks = {key: value for key, value in networks.items() if key not in _STABLE_POLICY}
    if "optimizer_class" in given:
        networks.pop("optimizer_kwargs", None)
    features = networks.pop("features_extractor_kwargs")
    if not _is_subclass(given.get("features_extractor_class", MeasuredFeatures), MeasuredFeatures):
        features = {}
    features = features | (given.get("features_extractor_kwargs") or {})
    merged = settings | overrides | {"policy_kwargs": networks | given | {"features_extractor_kwargs": features}}
    if "replay_buffer_class" in merged:
        kind = merged["replay_buffer_class"]
        if not _is_subclass(kind, MeasuringBuffer):
            buffer = {"n_steps": buffer["n_steps"]} if _is_subclass(kind, HindsightReplayBuffer) else {}
        merged["replay_buffer_kwargs"] = buffer | (overrides.get("replay_buffer_kwargs") or {})
    return merged


def _examine(env: gym.Env | VecEnv, name: str) -> _Env:
    if not isinstance(env, gym.Env | VecEnv):
        raise TypeError(f"`env` is {env!r}. Give the env itself, such as GoalWrapper(gym.make(env_id)), or a VecEnv.")
    vec_env = DummyVecEnv([lambda: env]) if isinstance(env, gym.Env) else env  # type: ignore[list-item, return-value]
    goal_dims(vec_env.observation_space, n_frames_of(vec_env))
    _check_actions(name, vec_env.action_space)
    surveyed = vec_env
    if not takes_goals(vec_env) and isinstance(inner := vec_env.unwrapped, DummyVecEnv):
        surveyed = DummyVecEnv([lambda: GoalWrapper(inner.envs[0])])
    port = VecGoalEnv(surveyed)
    space = port.survey_goals().space
    return _Env(vec_env, port, space, horizon_of(vec_env) or -(-port.measure_horizon() // action_repeat_of(vec_env)))


def _check_actions(name: str, space: gym.Space) -> None:
    if name == "DQN" and not isinstance(space, gym.spaces.Discrete):
        raise ValueError(f"DQN needs Discrete actions, but the action space is {space}. Use DDPG for a Box, or PPO.")
    if name in ("DDPG", "TD3", "SAC", "TQC") and not isinstance(space, gym.spaces.Box):
        raise ValueError(f"{name} needs continuous actions, but the action space is {space}. Use DQN or PPO.")


def _effector_entry(effector: Effector, env: _Env) -> bool | int:
    """Return where the named entries start among all but goals and images."""
    if isinstance(effector, bool):
        return effector
    spaces: Any = env.vec_env.observation_space
    sizes = {
        key: gym.spaces.flatdim(part)
        for key, part in spaces.items()
        if key not in GOAL_KEYS and not is_image_space(part)
    }
    size = position_size(env.space.n_dims)
    if isinstance(effector, tuple | list) and len(effector) == 2 and effector[0] in sizes:
        key, run = effector
        entries = range(sizes[key])[run] if isinstance(run, slice) else range(0)
        if len(entries) == size and entries.step == 1:
            return sum(list(sizes.values())[: list(sizes).index(key)]) + entries.start
    raise ValueError(
        f"`effector` is {effector!r}. Give False, or a key and a slice of {size} entries within it, such as "
        f"({next(iter(sizes), 'observation')!r}, slice(0, {size})). The keys and their sizes are {sizes}."
    )


def _stock_name(algorithm: Any) -> str:
    """sb3-contrib is optional, so its classes are known by name."""
    names = ("DDPG", "TD3", "SAC", "TQC", "DQN", "PPO", "TRPO")
    if _is_subclass(algorithm, BaseAlgorithm):
        for ancestor in algorithm.__mro__:
            if ancestor.__name__ in names:
                return ancestor.__name__
    raise ValueError(
        f"There are no recommended settings for {algorithm!r}. Give one of the classes {', '.join(names)}."
    )


def _parameters(algorithm: type) -> list[str]:
    """A subclass may pass ``**kwargs`` on."""
    names: list[str] = []
    for ancestor in algorithm.__mro__:
        parameters = inspect.signature(ancestor).parameters.values()
        names += [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters):
            break
    return [name for name in names if name != "env" and not name.startswith("_")]


def _is_subclass(value: Any, parent: type) -> bool:
    return isinstance(value, type) and issubclass(value, parent)
