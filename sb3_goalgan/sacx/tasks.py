"""The reward vector of a step."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sb3_goalgan.sacx.places import PlaceError
from sb3_goalgan.sacx.sensors import Reading, sensor_rewards

MAIN, SENSORS = "main", "sensors"
#: Takes batches of raw observations, actions in the env's units, and next observations; returns shape (n,).
RewardFunction = Callable[[Any, np.ndarray, Any], ArrayLike]
#: A function, or the key of ``info`` under which the env reports the reward.
Auxiliary = RewardFunction | str


def check_auxiliaries(auxiliaries: Mapping[str, Auxiliary] | str, space: gym.Space) -> dict[str, Auxiliary]:
    """Return the auxiliaries as a dict. Text with a colon is an import path, as YAML files need."""
    if auxiliaries == SENSORS:
        return dict(sensor_rewards(space))
    if isinstance(auxiliaries, str) and ":" in auxiliaries:
        auxiliaries = pkgutil.resolve_name(auxiliaries)
    if not isinstance(auxiliaries, Mapping):
        raise (ValueError if isinstance(auxiliaries, str) else TypeError)(
            f'`auxiliary_rewards` is {auxiliaries!r}. Give "{SENSORS}", or a dict from task names to reward functions.'
        )
    for name, reward in auxiliaries.items():
        if name == MAIN:
            raise ValueError(f"An auxiliary is named {MAIN!r}, which is the name of the env's own reward. Rename it.")
        if not (callable(reward) or isinstance(reward, str)):
            raise TypeError(
                f"The auxiliary {name!r} is {reward!r}. Give a function (obs, action, next_obs) -> (n,), or a key "
                "of `info`."
            )
    return {
        name: pkgutil.resolve_name(reward) if isinstance(reward, str) and ":" in reward else reward
        for name, reward in auxiliaries.items()
    }


def sources_of(tasks: Sequence[str], earlier: Sequence[str]) -> np.ndarray:
    """Return the place of each task among the ``earlier`` ones, or -1 if it is new."""
    return np.array([earlier.index(task) if task in earlier else -1 for task in tasks])


def mark_readings(auxiliaries: Mapping[str, Auxiliary]) -> np.ndarray:
    return np.array([False, *(isinstance(reward, Reading) for reward in auxiliaries.values())])


def reward_vectors(
    auxiliaries: Mapping[str, Auxiliary],
    obs: Any,
    actions: np.ndarray,
    next_obs: Any,
    rewards: np.ndarray,
    infos: Sequence[dict[str, Any]],
) -> np.ndarray:
    """Return shape (n_envs, n_tasks): the env's own reward, then each auxiliary."""
    vectors = np.empty((len(rewards), 1 + len(auxiliaries)), dtype=np.float32)
    vectors[:, 0] = rewards
    for column, (name, reward) in enumerate(auxiliaries.items(), 1):
        if isinstance(reward, str) and not all(reward in info for info in infos):
            raise ValueError(
                f"The auxiliary {name!r} reads info[{reward!r}], which the env did not report. Report it at every step."
            )
        try:
            values = np.asarray(
                [info[reward] for info in infos] if isinstance(reward, str) else reward(obs, actions, next_obs)
            )
        except PlaceError as error:
            raise ValueError(f"The auxiliary {name!r} cannot be worked out. {error}") from None
        except LookupError as error:
            raise ValueError(
                f"The auxiliary {name!r} reads something that is not there: {error!r}. It gets batches of "
                "observations, so entry i is obs[:, i], or obs[key][:, i]."
            ) from error
        if values.shape != rewards.shape:
            raise ValueError(
                f"The auxiliary {name!r} returned shape {values.shape} for a batch of {len(rewards)}. "
                f"It gets batches, and must return shape {rewards.shape}: index with obs[:, i] and reduce with axis=-1."
            )
        vectors[:, column] = values
    if not (finite := np.isfinite(vectors).all(0)).all():
        name = [MAIN, *auxiliaries][int(finite.argmin())]
        raise ValueError(
            f"The reward of task {name!r} is not finite: {vectors[:, finite.argmin()]}. Make it return finite numbers."
        )
    return vectors
