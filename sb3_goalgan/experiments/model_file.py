"""A run's ``model.zip``. It loads without an env to act, and with any number of envs to go on training."""

import zipfile
from pathlib import Path

import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan import files
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.learners.noise import BatchedNoise
from sb3_goalgan.learners.play import PlayNoise
from sb3_goalgan.seeding import make_rng

_BUFFER = ["replay_buffer_class", "replay_buffer_kwargs"]


def save(model: BaseAlgorithm, path: Path) -> None:
    if isinstance(noise := model.action_noise, BatchedNoise) and not isinstance(noise, PlayNoise):
        # The same process for one env, which SB3 repeats for each.
        zeros = np.zeros(model.action_space.shape or ())
        kick = noise.sigma * np.sqrt(1 - (1 - noise.theta) ** 2)
        model.action_noise = OrnsteinUhlenbeckActionNoise(zeros, zeros + kick, noise.theta, dt=1)
    with files.atomic(path) as scratch:
        model.save(scratch, exclude=_BUFFER if _needs_env(model) else [])


def is_whole(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "data").exists()


def load_to_train(path: Path, recipe: Recipe, env: VecEnv, device: str) -> BaseAlgorithm:
    """What the file leaves out comes from the recipe: the first release's has no noise and no buffer's class."""
    if not is_whole(path):
        raise ValueError(f"{path} is missing or damaged, so the run cannot go on. Restore it, or train a new run.")
    new = build.make_model(recipe, env, seed=0, device="cpu")
    parts = {name: getattr(new, name) for name in ("action_noise", "buffer_size", *_BUFFER) if hasattr(new, name)}
    model = type(new).load(path, env, device=device, **parts)
    if _needs_env(model):  # It cannot sample before an episode has ended.
        model.learning_starts += model.num_timesteps  # type: ignore[attr-defined]
    # `load` reseeds the env, which would replay the run's opening episodes.
    env.seed(int(make_rng(model.seed, f"extended at {model.num_timesteps}").integers(2**30)))
    return model


def _needs_env(model: BaseAlgorithm) -> bool:
    """SB3 builds no ``HerReplayBuffer`` without one."""
    return isinstance(getattr(model, "replay_buffer", None), HerReplayBuffer)
