"""Run a recipe, from its start, from its newest checkpoint, or on from its end."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import CSVOutputFormat, Logger, TensorBoardOutputFormat
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan import files
from sb3_goalgan.arguments import check_count
from sb3_goalgan.callbacks.checkpoints import AtomicCheckpointCallback, list_checkpoints
from sb3_goalgan.experiments import build, continuing, figures, model_file
from sb3_goalgan.experiments.cpu import ThreadsForUpdates, use_cpu_well
from sb3_goalgan.experiments.progress import Progress
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import FORMAT_VERSION, RunFolder, read_json, versions, write_json
from sb3_goalgan.experiments.settings import Settings, check_device
from sb3_goalgan.experiments.trail import Trail


def train(recipe: Recipe, seed: int, out: str | Path, settings: Settings = Settings()) -> dict[str, Any]:  # noqa: B008
    """Run ``recipe`` in the new folder ``out``, and return its ``result.json``."""
    # Whatever is wrong with the recipe shows before the folder is claimed.
    check_count("seed", seed, least=0)
    _check(recipe, settings)
    (folder := RunFolder(out)).create(recipe, seed)
    with folder.locked():
        return _run(folder, *folder.read(), settings)


def resume(out: str | Path, settings: Settings | None = None, steps: int | None = None) -> dict[str, Any]:
    """Finish the run in ``out``, and return its ``result.json``.

    :param settings: By default those of the run's latest attempt
    :param steps: A greater budget for the whole run, which then uses all of it
    """
    folder = RunFolder(out)
    recipe, seed = folder.read()
    with folder.locked():
        has_lost_its_model = list_checkpoints(folder.checkpoints) and not model_file.is_whole(folder.model_file)
        if steps is None and folder.is_finished() and not has_lost_its_model:
            _discard_checkpoints(folder.checkpoints)
            return read_json(folder.result_file)
        _check(recipe, settings := settings or folder.read_settings())
        if steps is not None:
            _check_more(folder, steps)
            folder.write(recipe := replace(recipe, steps=steps, stop_at=None), seed)
        return _run(folder, recipe, seed, settings)


def _check_more(folder: RunFolder, steps: int) -> None:
    if (result := folder.read_result()) is not None and steps <= result["env_steps"]:
        raise ValueError(
            f"--steps is the whole run's budget, and {folder.path} has had {result['env_steps']:,}. To add {steps:,}, "
            f"give --steps {result['env_steps'] + steps}."
        )


def _check(recipe: Recipe, settings: Settings) -> None:
    check_device(settings.device)
    build.check(recipe)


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
    budget = math.ceil(recipe.steps / recipe.action_repeat)
    progress, trail = (
        Progress(recipe, curriculum, scorer, saved, settings.progress_bar),
        Trail(curriculum, budget, saved),
    )
    saver = AtomicCheckpointCallback(
        folder.checkpoints,
        every_seconds=settings.checkpoint_seconds,
        extra=lambda: {**progress.snapshot(), **trail.snapshot(), "definition": continuing.definition(recipe, seed)},
    )
    callbacks = (ThreadsForUpdates(settings.threads), curriculum, scorer, progress, trail, saver)
    model.set_logger(_attempt_logger(folder.path, model.num_timesteps))
    try:
        model.learn(
            budget - model.num_timesteps,
            callback=[callback for callback in callbacks if callback is not None],
            log_interval=8 * recipe.n_envs if isinstance(model, OffPolicyAlgorithm) else 1,
            reset_num_timesteps=False,
            progress_bar=settings.progress_bar,
        )
    finally:
        model.logger.close()
        env.close()
    _save_outputs(folder, model, progress, trail, seed, settings)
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


def _save_outputs(
    folder: RunFolder, model: BaseAlgorithm, progress: Progress, trail: Trail, seed: int, settings: Settings
) -> None:
    recipe, curriculum = progress.recipe, progress.curriculum
    model_file.save(model, folder.model_file)
    if trail.has_goals:
        trail.save(folder.trail_file)
    figures.save_run_figures(folder, progress, trail)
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
