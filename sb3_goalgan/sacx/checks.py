"""What SAC-X cannot work with, each with its remedy."""

from collections.abc import Sequence

import gymnasium as gym
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.noise import ActionNoise

from sb3_goalgan.arguments import check_format
from sb3_goalgan.sacx.buffers import FORMAT_VERSION, SACXBuffer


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


def check_buffer(buffer: ReplayBuffer, tasks: Sequence[str], n_envs: int) -> None:
    if not isinstance(buffer, SACXBuffer):
        raise ValueError(
            f"The file holds a {type(buffer).__name__}, without reward vectors. Load a buffer that SACX saved."
        )
    check_format("This SACX buffer", buffer.format_version, FORMAT_VERSION)
    if list(buffer.tasks) != list(tasks):
        raise ValueError(
            f"The buffer was saved with the tasks {list(buffer.tasks)}, but this model has {list(tasks)}. "
            "Use the same auxiliaries in the same order, or start with an empty buffer."
        )
    if buffer.n_envs != n_envs:
        raise ValueError(
            f"The buffer was saved with n_envs={buffer.n_envs}, but this model has n_envs={n_envs}. "
            f"Use {buffer.n_envs} envs, or start with an empty buffer."
        )
