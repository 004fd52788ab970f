"""The ``sb3-goalgan`` command. Torch is imported only once a command needs it."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import tyro

from sb3_goalgan.experiments.recipes import RECIPES, find_recipe
from sb3_goalgan.experiments.settings import Settings

RecipeName = Annotated[str, tyro.conf.arg(metavar="RECIPE", help="One of: " + ", ".join(RECIPES))]
Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
Machine = Annotated[Settings, tyro.conf.arg(name="")]
_DEFAULT_SETTINGS = Settings()


def train(
    recipe: RecipeName,
    /,
    seed: int = 0,
    steps: int | None = None,
    out: Path | None = None,
    sampler: str | None = None,
    set: tuple[str, ...] = (),
    settings: Machine = _DEFAULT_SETTINGS,
) -> None:
    """Train one recipe.

    :param seed: The run's seed
    :param steps: Replaces the recipe's budget of env steps
    :param out: A new folder for the run; by default a new one under runs/
    :param sampler: Replaces the recipe's goal sampler
    :param set: Changes to the recipe, such as learner.gamma=0.98
    """
    chosen = find_recipe(recipe)
    chosen = chosen.with_sampler(sampler or chosen.sampler).changed(_parse_changes(set))
    if steps is not None:
        chosen = replace(chosen, steps=steps)
    out = out or _unused_folder(Path("runs", f"{recipe}-seed{seed}"))
    from sb3_goalgan.experiments.train import train as run

    _print_result(run(chosen, seed, out, settings), out)


def resume(folder: Folder, /, settings: Machine = _DEFAULT_SETTINGS) -> None:
    """Continue a run from its newest complete checkpoint.

    :param folder: The run's folder
    """
    from sb3_goalgan.experiments.train import resume as run

    _print_result(run(folder, settings), folder)


def evaluate(folder: Folder, /, gif: Path | None = None) -> None:
    """Score a finished run again.

    :param folder: The run's folder
    :param gif: Also film a few episodes into this file
    """
    if gif is not None and sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "egl")
    from sb3_goalgan.experiments.evaluate import evaluate as run

    print(f"score {run(folder, gif):.3f}")


def _parse_changes(changes: Sequence[str]) -> dict[str, Any]:
    parsed = {}
    for change in changes:
        path, equals, text = change.partition("=")
        if not equals:
            raise ValueError(f"--set got {change!r}. Write each change as path=value, such as learner.gamma=0.98.")
        try:
            parsed[path] = json.loads(text)
        except ValueError:
            parsed[path] = text
    return parsed


def _unused_folder(first_choice: Path) -> Path:
    folder, number = first_choice, 1
    while folder.exists():
        number += 1
        folder = first_choice.with_name(f"{first_choice.name}-{number}")
    return folder


def _print_result(result: dict[str, Any], folder: Path) -> None:
    print(f"score {result['score']:.3f} after {result['env_steps']:,} steps and {result['wall_seconds']:.0f} s")
    print(f"The model, pictures and TensorBoard events are in {folder}")


def main(args: Sequence[str] | None = None) -> None:
    commands = {command.__name__: command for command in (train, resume, evaluate)}
    try:
        tyro.extras.subcommand_cli_from_dict(commands, prog="sb3-goalgan", args=args)  # type: ignore[arg-type]
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Stopped. A run continues from its last checkpoint with: sb3-goalgan resume DIR", file=sys.stderr)
        sys.exit(130)
