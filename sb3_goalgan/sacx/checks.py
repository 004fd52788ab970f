"""What SAC-X cannot work with, each with its remedy."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.noise import ActionNoise

from sb3_goalgan.sacx.buffers import SACXBuffer
from sb3_goalgan.sacx.tasks import Auxiliary

#: The standardiser squares observations, in float32.
_LARGEST_OBSERVATION = np.float32(1e18)


def check_exploration(action_noise: ActionNoise | None, use_sde: bool) -> None:
    for culprit, used in (("`action_noise`", action_noise is not None), ("gSDE (`use_sde=True`)", use_sde)):
        if used:
            raise ValueError(
                f"SACX does not support {culprit}: Retrace needs the true density of each action. "
                "Leave it out, and raise `ent_coef` for more exploration."
            )


def check_actions(space: gym.Space) -> None:
    if not isinstance(space, gym.spaces.Box):
        raise ValueError(
            f"SACX needs continuous actions, but the action space is {space}. Give the env a Box of actions, "
            "or use an algorithm for discrete actions such as DQN."
        )


def check_gamma(gamma: float) -> float:
    if not 0 <= gamma < 1:
        raise ValueError(f"`gamma` is {gamma}. Give a discount from 0 to below 1, so that values are bounded.")
    return gamma


def check_observations(obs: Any) -> None:
    """Refuse a batch that is not finite. One such value would spread to the statistics and then to every weight."""
    for key, values in obs.items() if isinstance(obs, dict) else [(None, obs)]:
        if not (sound := np.abs(values) < _LARGEST_OBSERVATION).all():
            env, *index = np.argwhere(~sound)[0].tolist()
            place = "obs" + ("" if key is None else f"[{key!r}]") + (str(index) if index else "")
            raise ValueError(
                f"The observation of env {env} has {place} = {values[(env, *index)]}. The step was not stored, and the "
                "model is unharmed. Make the env return finite numbers; under VecNormalize, put VecCheckNan inside "
                "it, or its statistics are lost."
            )


def check_buffer(buffer: ReplayBuffer, tasks: Sequence[str], earlier_tasks: list[list[str]], n_envs: int) -> None:
    if not isinstance(buffer, SACXBuffer):
        raise ValueError(
            f"The file holds a {type(buffer).__name__}, without reward vectors. Load a buffer that SACX saved."
        )
    if set(buffer.tasks) not in map(set, [tasks, *earlier_tasks]):
        raise ValueError(
            f"The buffer was saved with the tasks {list(buffer.tasks)}, but this model has {list(tasks)}. "
            "Use the same auxiliaries, or start with an empty buffer."
        )
    if buffer.n_envs != n_envs:
        raise ValueError(
            f"The buffer was saved with n_envs={buffer.n_envs}, but this model has n_envs={n_envs}. "
            f"Use {buffer.n_envs} envs, or start with an empty buffer."
        )


def check_kept(external_tasks: Sequence[str], tasks: Sequence[str]) -> None:
    if dropped := [name for name in external_tasks if name not in tasks]:
        raise ValueError(f"The external tasks {dropped} would be dropped. Keep them, or change `external_tasks` first.")


def check_replayable(auxiliaries: Mapping[str, Auxiliary]) -> None:
    if names := [name for name, reward in auxiliaries.items() if isinstance(reward, str)]:
        raise ValueError(
            f"The new auxiliaries {names} read `info`, which the replay buffer has not kept. Give functions of the "
            "observations, or start with an empty buffer: model.replay_buffer.reset()."
        )
