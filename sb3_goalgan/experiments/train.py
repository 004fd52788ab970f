"""Run a recipe, from its start or from its newest checkpoint."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import CSVOutputFormat, Logger, TensorBoardOutputFormat
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan import files
from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks.checkpoints import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
from sb3_goalgan.experiments import build, figures
from sb3_goalgan.experiments.cpu import ThreadsForUpdates, use_cpu_well
from sb3_goalgan.experiments.progress import Progress
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import FORMAT_VERSION, RunFolder, read_json, versions, write_json
from sb3_goalgan.experiments.settings import Settings

#: Left out of model.zip, so that it loads without an env, as a policy to act with.
_TRAINING_ONLY = ["replay_buffer_class", "replay_buffer_kwargs", "action_noise", "buffer_size"]


def train(recipe: Recipe, seed: int, out: str | Path, settings: Settings = Settings()) -> dict[str, Any]:  # noqa: B008
    """Run ``recipe`` in the new folder ``out``, and return its ``result.json``."""
    # Whatever is wrong with the recipe shows before the folder is claimed.
    check_count("seed", seed, least=0)
    build.check(recipe)
    RunFolder(out).create(recipe, seed)
    return resume(out, settings)


def resume(out: str | Path, settings: Settings = Settings()) -> dict[str, Any]:  # noqa: B008
    """Finish the run in ``out``, and return its ``result.json``."""
    folder = RunFolder(out)
    recipe, seed = folder.read()
    with folder.locked():
        if not folder.result_file.exists():
            _run(folder, recipe, seed, settings)
        shutil.rmtree(folder.checkpoints, ignore_errors=True)
    return read_json(folder.result_file)


def _run(folder: RunFolder, recipe: Recipe, seed: int, settings: Settings) -> None:
    use_cpu_well()
    write_json(folder.path / "versions.json", versions())
    env = build.make_env(recipe, recipe.n_envs, settings.threads)
    if checkpoints := list_checkpoints(folder.checkpoints):
        model, saved = load_checkpoint(checkpoints[-1], build.algorithm_class(recipe), env, settings.device)
    else:
        model, saved = build.make_model(recipe, env, seed, settings.device), None
    curriculum, scorer = build.make_curriculum(recipe, settings.threads), build.make_scorer(recipe, settings.threads)
    progress = Progress(recipe, curriculum, scorer, saved)
    saver = AtomicCheckpointCallback(
        folder.checkpoints, every_seconds=settings.checkpoint_seconds, extra=progress.snapshot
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


def _save_outputs(folder: RunFolder, model: BaseAlgorithm, progress: Progress, seed: int, settings: Settings) -> None:
    recipe, curriculum = progress.recipe, progress.curriculum
    with files.atomic(folder.model_file) as scratch:
        model.save(scratch, exclude=_TRAINING_ONLY)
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
