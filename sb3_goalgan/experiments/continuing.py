"""Pick the model that a run goes on from: a checkpoint's, a finished run's, or a new one."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.callbacks.checkpoint_folder import list_checkpoints, read_origin
from sb3_goalgan.callbacks.checkpoints import DamagedCheckpointError, load_checkpoint, read_state
from sb3_goalgan.experiments import build, model_file
from sb3_goalgan.experiments.progress import snapshot_of
from sb3_goalgan.experiments.recipe import Recipe, flatten
from sb3_goalgan.experiments.run_folder import RunFolder, recipe_of
from sb3_goalgan.experiments.trail import read_trail

#: They say when a run ends and what it is called, so a model that was trained with other values is still this run's.
_EDITABLE = ("name", "steps", "stop_at")


def definition(recipe: Recipe, seed: int) -> dict[str, Any]:
    """What must stay the same through a run, by dotted path. Checkpoints hold it."""
    fields = {name: value for name, value in asdict(recipe).items() if name not in _EDITABLE}
    return flatten({**fields, "seed": seed})


def first_model(
    folder: RunFolder, recipe: Recipe, seed: int, env: VecEnv, device: str
) -> tuple[BaseAlgorithm, dict[str, Any]]:
    """Return the model to train, and the snapshots of the run so far."""
    checkpoints = list_checkpoints(folder.checkpoints)
    if not checkpoints and (result := folder.read_result()) is not None:
        _check_unedited(folder, definition(recipe, seed), definition(recipe_of(result), result["seed"]))
        saved = snapshot_of(result) | read_trail(folder.trail_file)
        return model_file.load_to_train(folder.model_file, recipe, env, device), saved
    if not checkpoints:
        return build.make_model(recipe, env, seed, device), {}
    # One that is too damaged to tell its age is tried first, so that the user hears of it.
    checkpoints.sort(key=lambda path: read_origin(path).run is None)
    for path in reversed(checkpoints):
        try:
            return _load(path, folder, recipe, seed, env, device)
        except DamagedCheckpointError as error:
            print(f"warning: {path} is damaged ({error.__cause__}), and is passed over.", file=sys.stderr)
    raise ValueError(
        f"Every checkpoint in {folder.checkpoints} is damaged. Restore one, or remove that folder to start again."
    )


def _load(
    path: Path, folder: RunFolder, recipe: Recipe, seed: int, env: VecEnv, device: str
) -> tuple[BaseAlgorithm, dict[str, Any]]:
    if (trained_as := read_state(path)["extra"].get("definition")) is not None:
        _check_unedited(folder, definition(recipe, seed), trained_as)
        return load_checkpoint(path, build.algorithm_class(recipe), env, device)
    # Version 1 has only its model to go by. The one to compare it with is built first, since that reseeds everything.
    described = _plain_attributes(build.make_model(recipe, env, seed, "cpu"), recipe)
    model, saved = load_checkpoint(path, build.algorithm_class(recipe), env, device)
    _check_unedited(folder, described, _plain_attributes(model, recipe))
    return model, saved


def _check_unedited(folder: RunFolder, now: dict[str, Any], then: dict[str, Any]) -> None:
    edits = [
        f"{path} from {then.get(path, 'its default')} to {now.get(path, 'its default')}"
        for path in then | now
        if (path in then, then.get(path)) != (path in now, now.get(path))
    ]
    if edits:
        raise ValueError(
            f"{folder.recipe_file} has changed since the checkpoint: {'; '.join(edits)}. Change it back, or train a "
            f"new run with --set. Only {', '.join(_EDITABLE)} can change within a run."
        )


def _plain_attributes(model: BaseAlgorithm, recipe: Recipe) -> dict[str, Any]:
    values = {f"learner.{name}": getattr(model, name, None) for name in recipe.learner} | {"seed": model.seed}
    return {path: value for path, value in values.items() if isinstance(value, int | float | str)}
