"""Checkpoints that are either whole or absent."""

import pickle
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, unwrap_vec_normalize

from sb3_goalgan import files
from sb3_goalgan.arguments import check_count, check_format, check_number
from sb3_goalgan.seeding import make_rng

FORMAT_VERSION = 1
Model = TypeVar("Model", bound=BaseAlgorithm)


def list_checkpoints(folder: str | Path) -> list[Path]:
    """Return the complete checkpoints in ``folder``, oldest first."""
    return sorted(Path(folder).glob("checkpoint-*"))


class AtomicCheckpointCallback(BaseCallback):
    """Save the model with its curriculum, replay buffer, ``VecNormalize`` statistics and random streams.

    It saves between rollouts, where all of these agree. A checkpoint gets its name only once it is complete and on
    disk, and only then are older ones removed.

    :param folder: Where checkpoints go; one folder for each run
    :param every_seconds: Time from the end of one save to the start of the next
    :param keep: Checkpoints to keep
    :param extra: Returns plain data of your own, which :func:`load_checkpoint` gives back
    :param verbose: SB3's verbosity
    """

    def __init__(
        self,
        folder: str | Path,
        *,
        every_seconds: float = 60.0,
        keep: int = 2,
        extra: Callable[[], Any] | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.folder = Path(folder)
        self.every_seconds = check_number("every_seconds", every_seconds)
        self.keep = check_count("keep", keep)
        self.extra = extra
        self._due = 0.0

    def _on_training_start(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if list_checkpoints(self.folder) and self.model.num_timesteps == 0:
            raise FileExistsError(
                f"{self.folder} holds checkpoints of another run, which pruning would delete. Use a new folder, or "
                "continue that run with load_checkpoint and learn(..., reset_num_timesteps=False)."
            )
        files.discard_partial(self.folder)
        self._due = time.perf_counter() + self.every_seconds

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        path = self.folder / f"checkpoint-{self.model.num_timesteps:012d}"
        if time.perf_counter() >= self._due and self.model.num_timesteps and not path.exists():
            self._save(path)
            for old in list_checkpoints(self.folder)[: -self.keep]:
                files.discard(old)
            self._due = time.perf_counter() + self.every_seconds

    def _save(self, path: Path) -> None:
        model = self.model
        state = {
            "format_version": FORMAT_VERSION,
            "random": (random.getstate(), np.random.get_state(), th.get_rng_state().numpy()),  # noqa: NPY002
            "extra": self.extra and self.extra(),
        }
        with files.atomic(path) as scratch:
            scratch.mkdir()
            model.save(scratch / "model.zip")
            if isinstance(model, OffPolicyAlgorithm):
                model.save_replay_buffer(scratch / "replay_buffer.pkl")
            if (normaliser := model.get_vec_normalize_env()) is not None:
                normaliser.save(str(scratch / "vec_normalize.pkl"))
            (scratch / "state.pkl").write_bytes(pickle.dumps(state))


def load_checkpoint(path: str | Path, algorithm: type[Model], env: VecEnv, device: str = "auto") -> tuple[Model, Any]:
    """Load one checkpoint. Continue with ``learn(total - model.num_timesteps, reset_num_timesteps=False)``.

    Like SB3's own files it is a pickle, so load only those that you trust.

    :param path: One of :func:`list_checkpoints`
    :param algorithm: The model's class
    :param env: A new training env, wrapped as the old one was
    :param device: As for ``load``
    :return: The model, and the checkpoint's ``extra``
    """
    path = Path(path)
    state = pickle.loads((path / "state.pkl").read_bytes())
    check_format(path, state["format_version"], FORMAT_VERSION)
    if (statistics := path / "vec_normalize.pkl").exists():
        normaliser = unwrap_vec_normalize(env)
        env = VecNormalize.load(str(statistics), env if normaliser is None else normaliser.venv)
    model = algorithm.load(path / "model.zip", env, device=device)
    if isinstance(model, OffPolicyAlgorithm):
        model.load_replay_buffer(path / "replay_buffer.pkl")
    # `load` reseeds everything, which would replay the run's opening episodes and random numbers.
    env.seed(int(make_rng(model.seed, f"resumed at {model.num_timesteps}").integers(2**30)))
    python_state, numpy_state, torch_state = state["random"]
    random.setstate(python_state)
    np.random.set_state(numpy_state)  # noqa: NPY002
    th.set_rng_state(th.from_numpy(torch_state))
    return model, state["extra"]
