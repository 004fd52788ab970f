"""Checkpoints that are either whole or absent."""

import pickle
import random
import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from sb3_goalgan.callbacks.checkpoint_folder import checkpoint_name, origins, read_origin, write_origin
from sb3_goalgan.callbacks.checkpoint_folder import list_checkpoints as list_checkpoints
from sb3_goalgan.seeding import make_rng

FORMAT_VERSION = 2
Model = TypeVar("Model", bound=BaseAlgorithm)
#: What decides the output of a ``VecNormalize``. Without ``norm_obs`` it has no ``obs_rms`` and no ``obs_spaces``.
_NORMALISATION = (
    *("obs_rms", "ret_rms", "obs_spaces"),
    *("norm_obs", "norm_obs_keys", "norm_reward", "clip_obs", "clip_reward", "gamma", "epsilon"),
)


class DamagedCheckpointError(ValueError):
    """A file of a checkpoint is missing or cut short."""


class AtomicCheckpointCallback(BaseCallback):
    """Save the model with its curriculum, replay buffer, ``VecNormalize`` statistics and random streams.

    It saves between rollouts, where all of these agree. A checkpoint gets its name only once it is complete and on
    disk, and only then are older ones of the same run removed.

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
        self._run = ""

    def _on_training_start(self) -> None:
        files.make_folder(self.folder)
        runs = [origin.run for origin in origins(self.folder).values()]
        own = [run for run in runs if run is not None and run in _runs_of(self.model)]
        if runs and not (own and self.model.num_timesteps):
            raise FileExistsError(
                f"{self.folder} holds checkpoints of another run. Use a new folder, or continue that run with "
                "load_checkpoint and learn(..., reset_num_timesteps=False)."
            )
        # A new folder gets a new id, so that two runs which start from one saved model are told apart.
        self._run = own[-1] if own else uuid.uuid4().hex
        _join_run(self.model, self._run)
        files.discard_partial(self.folder)
        self._due = time.perf_counter() + self.every_seconds

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        path = self.folder / checkpoint_name(self.model.num_timesteps)
        if time.perf_counter() >= self._due and self.model.num_timesteps and not path.exists():
            self._save(path)
            own = [old for old, origin in origins(self.folder).items() if origin.run == self._run]
            for old in own[: -self.keep]:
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
            for depth, normaliser in enumerate(_normalisers(self.training_env)):
                normaliser.save(str(_statistics_file(scratch, depth)))
            (scratch / "state.pkl").write_bytes(pickle.dumps(state))
            write_origin(scratch, path, self._run)


def load_checkpoint(path: str | Path, algorithm: type[Model], env: VecEnv, device: str = "auto") -> tuple[Model, Any]:
    """Load one checkpoint. Continue with ``learn(total - model.num_timesteps, reset_num_timesteps=False)``.

    Like SB3's own files it is a pickle, so load only those that you trust.

    :param path: One of :func:`list_checkpoints`, or a copy of one
    :param algorithm: The model's class
    :param env: A new training env, wrapped as the old one was. Its ``VecNormalize`` gets the saved statistics and
        settings; if it lacks one, the saved one is put round it.
    :param device: As for ``load``
    :return: The model, and the checkpoint's ``extra``
    """
    path = Path(path)
    if not path.is_dir():
        raise FileNotFoundError(f"{path} is not a checkpoint's folder. Give one of list_checkpoints(folder).")
    state = read_state(path)
    with _reading(path / "model.zip") as file, zipfile.ZipFile(file) as archive:
        # A model that is cut short still opens, as one of the zips of weights inside it.
        if "data" not in archive.namelist() or archive.testzip():
            raise zipfile.BadZipFile("a part of it is missing or changed")
    env, normalisers = _pair_normalisers(path, env)
    model = algorithm.load(path / "model.zip", env, device=device)
    if isinstance(model, OffPolicyAlgorithm):
        with _reading(path / "replay_buffer.pkl") as file, file.open("rb") as handle:
            model.load_replay_buffer(handle)
    # The user's objects change only once everything has loaded.
    for given, saved in normalisers:
        vars(given).update({name: value for name, value in vars(saved).items() if name in _NORMALISATION})
        given.training = given.training and saved.training
    if (run := read_origin(path).run) is not None:
        _join_run(model, run)
    # `load` reseeds everything, which would replay the run's opening episodes and random numbers.
    env.seed(int(make_rng(model.seed, f"resumed at {model.num_timesteps}").integers(2**30)))
    python_state, numpy_state, torch_state = state["random"]
    random.setstate(python_state)
    np.random.set_state(numpy_state)  # noqa: NPY002
    th.set_rng_state(th.from_numpy(torch_state))
    return model, state["extra"]


def read_state(path: Path) -> dict[str, Any]:
    """Return a checkpoint's ``extra`` and random streams, without loading its model."""
    with _reading(path / "state.pkl") as file:
        state = pickle.loads(file.read_bytes())
    check_format(path, state["format_version"], FORMAT_VERSION)
    return state


def _runs_of(model: BaseAlgorithm) -> list[str]:
    """The ids under which this model has been checkpointed. SB3 saves and restores every attribute."""
    return vars(model).setdefault("checkpoint_runs", [])


def _join_run(model: BaseAlgorithm, run: str) -> None:
    if run not in _runs_of(model):
        _runs_of(model).append(run)


def _normalisers(env: VecEnv) -> list[VecNormalize]:
    """Outermost first."""
    outermost = unwrap_vec_normalize(env)
    return [] if outermost is None else [outermost, *_normalisers(outermost.venv)]


def _statistics_file(path: Path, depth: int) -> Path:
    return path / (f"vec_normalize-{depth + 1}.pkl" if depth else "vec_normalize.pkl")


def _pair_normalisers(path: Path, env: VecEnv) -> tuple[VecEnv, list[tuple[VecNormalize, VecNormalize]]]:
    """Return the env to train on, and each of the user's ``VecNormalize`` with the saved one that fills it."""
    given, n_saved = _normalisers(env), len(list(path.glob("vec_normalize*.pkl")))
    if not given:
        for depth in reversed(range(n_saved)):
            env = _load_normaliser(path, depth, env)
    elif len(given) != n_saved:
        raise ValueError(
            f"{path} has the statistics of {n_saved} VecNormalize, but the env has {len(given)}. "
            "Wrap the env as it was wrapped in training."
        )
    return env, [(mine, _load_normaliser(path, depth, mine.venv)) for depth, mine in enumerate(given)]


def _load_normaliser(path: Path, depth: int, inner: VecEnv) -> VecNormalize:
    with _reading(_statistics_file(path, depth)) as file:
        return VecNormalize.load(str(file), inner)


@contextmanager
def _reading(file: Path) -> Iterator[Path]:
    try:
        yield file
    except (FileNotFoundError, EOFError, pickle.UnpicklingError, zipfile.BadZipFile, zlib.error) as error:
        raise DamagedCheckpointError(f"{file} is damaged ({error}). Load an earlier checkpoint.") from error
