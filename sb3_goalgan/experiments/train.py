"""Run a recipe, from its start or from its newest checkpoint."""

import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import CSVOutputFormat, Logger, TensorBoardOutputFormat
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan import files
from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks.checkpoints import AtomicCheckpointCallback, list_checkpoints
from sb3_goalgan.experiments import build, continuing, figures
from sb3_goalgan.experiments.cpu import ThreadsForUpdates, use_cpu_well
from sb3_goalgan.experiments.progress import Progress
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import FORMAT_VERSION, RunFolder, read_json, versions, write_json
from sb3_goalgan.experiments.settings import Settings, check_device
from sb3_goalgan.learners.noise import BatchedNoise
from sb3_goalgan.learners.play import PlayNoise


def train(recipe: Recipe, seed: int, out: str | Path, settings: Settings = Settings()) -> dict[str, Any]:  # noqa: B008
    """Run ``recipe`` in the new folder ``out``, and return its ``result.json``."""
    # Whatever is wrong with the recipe shows before the folder is claimed.
    check_count("seed", seed, least=0)
    _check(recipe, settings)
    (folder := RunFolder(out)).create(recipe, seed)
    with folder.locked():
        return _run(folder, *folder.read(), settings)


def resume(out: str | Path, settings: Settings | None = None) -> dict[str, Any]:
    """Finish the run in ``out``, and return its ``result.json``.

    :param settings: By default those of the run's latest attempt
    """
    folder = RunFolder(out)
    recipe, seed = folder.read()
    with folder.locked():
        result = folder.read_result()
        if result is None or (list_checkpoints(folder.checkpoints) and not _holds_a_model(folder.model_file)):
            _check(recipe, settings := settings or folder.read_settings())
            return _run(folder, recipe, seed, settings)
        _discard_checkpoints(folder.checkpoints)
        return result


def _check(recipe: Recipe, settings: Settings) -> None:
    check_device(settings.device)
    build.check(recipe)


def _holds_a_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "data").exists()


def _discard_checkpoints(folder: Path) -> None:
    """Whatever else the user keeps there stays."""
    for path in list_checkpoints(folder):
        files.discard(path)
    files.discard_partial(folder)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


def _run(folder: RunFolder, recipe: Recipe, seed: int, settings: Settings) -> dict[str, Any]:
    use_cpu_well()
    env = build.make_env(recipe, recipe.n_envs, settings.threads)
    model, saved = continuing.first_model(folder, recipe, seed, env, settings.device)
    folder.write_settings(settings)
    write_json(folder.path / "versions.json", versions())
    curriculum, scorer = build.make_curriculum(recipe, settings.threads), build.make_scorer(recipe, settings.threads)
    progress = Progress(recipe, curriculum, scorer, saved)
    saver = AtomicCheckpointCallback(
        folder.checkpoints,
        every_seconds=settings.checkpoint_seconds,
        extra=lambda: {**progress.snapshot(), "definition": continuing.definition(recipe, seed)},
    )
    callbacks = (ThreadsForUpdates(settings.threads), curriculum, scorer, progress, saver)
    model.set_logger(_attempt_logger(folder.path, model.num_timesteps))
    try:
        model.learn(
            max(1, recipe.steps // recipe.action_repeat) - model.num_timesteps,
            callback=[callback for callback in callbacks if callback is not None],
            log_interval=8 * recipe.n_envs if isinstance(model, OffPolicyAlgorithm) else 1,
            reset_num_timesteps=False,
            progress_bar=settings.progress_bar,
        )
    finally:
        model.logger.close()
        env.close()
    _save_outputs(folder, model, progress, seed, settings)
    _discard_checkpoints(folder.checkpoints)
    return read_json(folder.result_file)


def _attempt_logger(path: Path, steps: int) -> Logger:
    """Each attempt has its own CSV and event file, since SB3 truncates the files that it opens."""
    from torch.utils.tensorboard import SummaryWriter

    attempt = len(list(path.glob("progress*.csv"))) + 1
    csv = CSVOutputFormat(str(path / ("progress.csv" if attempt == 1 else f"progress-{attempt}.csv")))
    events = TensorBoardOutputFormat(str(path))
    if attempt > 1:
        # Tells TensorBoard to hide what the last attempt logged after its checkpoint.
        events.writer.close()
        events.writer = SummaryWriter(str(path), purge_step=steps + 1)
    return Logger(str(path), [csv, events])


def _save_model(model: BaseAlgorithm, path: Path) -> None:
    """Save it so that it loads without an env to act, and with any number of envs to go on training."""
    if isinstance(noise := model.action_noise, BatchedNoise) and not isinstance(noise, PlayNoise):
        # The same process for one env, which SB3 repeats for each.
        zeros = np.zeros(model.action_space.shape or ())
        kick = noise.sigma * np.sqrt(1 - (1 - noise.theta) ** 2)
        model.action_noise = OrnsteinUhlenbeckActionNoise(zeros, zeros + kick, noise.theta, dt=1)
    # SB3 builds no HerReplayBuffer without an env.
    needs_env = isinstance(getattr(model, "replay_buffer", None), HerReplayBuffer)
    with files.atomic(path) as scratch:
        model.save(scratch, exclude=["replay_buffer_class", "replay_buffer_kwargs"] if needs_env else [])


def _save_outputs(folder: RunFolder, model: BaseAlgorithm, progress: Progress, seed: int, settings: Settings) -> None:
    recipe, curriculum = progress.recipe, progress.curriculum
    _save_model(model, folder.model_file)
    figures.save_run_figures(folder.path, progress)
    result = {
        "format_version": FORMAT_VERSION,
        "name": recipe.name,
        "sampler": recipe.sampler,
        "seed": seed,
        "score": progress.curve[-1][-1],
        "env_steps": progress.env_steps,
        "labelling_steps": progress.labelling_steps,
        "action_repeat": recipe.action_repeat,
        "wall_seconds": round(progress.seconds[0], 1),
        "cpu_seconds": round(progress.seconds[1], 1),
        "evaluation_seconds": round(progress.evaluation_seconds[0], 1),
        "curriculum_seconds": round(curriculum.state.counters["seconds"], 1) if curriculum else 0.0,
        "threads": settings.threads,
        "curve": progress.curve,
        "recipe": asdict(recipe),
        "versions": versions(),
    }
    write_json(folder.result_file, result)
