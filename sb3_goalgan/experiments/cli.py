"""The ``sb3-goalgan`` command. Torch is imported only once a command needs it."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import tyro

from sb3_goalgan.experiments.changes import parse_changes
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.recipes import RECIPES, find_recipe
from sb3_goalgan.experiments.settings import Settings

RecipeName = Annotated[str, tyro.conf.arg(metavar="RECIPE", help="One of: " + ", ".join(RECIPES))]
Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
Machine = Annotated[Settings, tyro.conf.arg(name="")]
Paths = Annotated[tuple[Path, ...], tyro.conf.arg(metavar="PATH")]
# Each use of such an option adds a tuple. A plain option would keep only its last use.
Changes = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH=VALUE ...")]
Names = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME ...")]
Seeds = Annotated[tuple[tuple[int, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="INT ...")]
_DEFAULT_SETTINGS = Settings()
_DEFAULT_SEEDS = (0, 1000, 2000)


def train(
    recipe: RecipeName,
    /,
    seed: int = 0,
    steps: int | None = None,
    out: Path | None = None,
    sampler: str | None = None,
    set: Changes = (),
    settings: Machine = _DEFAULT_SETTINGS,
) -> None:
    """Train one recipe.

    :param seed: The run's seed
    :param steps: Replaces the recipe's budget of env steps
    :param out: A new folder for the run; by default a new one under runs/
    :param sampler: Replaces the recipe's goal sampler; `none` leaves the env its own goals
    :param set: Changes to the recipe, such as learner.gamma=0.98
    """
    chosen = _choose(recipe, sampler, steps, set)
    out = out or _unused_folder(Path("runs", f"{recipe}-seed{seed}"))
    from sb3_goalgan.experiments.train import train as run

    _print_result(run(chosen, seed, out, settings), out)


def resume(
    folder: Folder,
    /,
    threads: int | None = None,
    device: str | None = None,
    checkpoint_seconds: float | None = None,
    progress_bar: bool = True,
) -> None:
    """Continue a run from its newest whole checkpoint.

    :param folder: The run's folder
    :param threads: As for train; by default what the run had
    :param device: As for train; by default what the run had
    :param checkpoint_seconds: As for train; by default what the run had
    :param progress_bar: Show a progress bar
    """
    from sb3_goalgan.experiments.run_folder import RunFolder
    from sb3_goalgan.experiments.train import resume as run

    options = {"threads": threads, "device": device, "checkpoint_seconds": checkpoint_seconds}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    settings = replace(RunFolder(folder).read_settings(), progress_bar=progress_bar, **given)
    _print_result(run(folder, settings), folder)


def evaluate(folder: Folder, /, gif: Path | None = None, task: str | None = None) -> None:
    """Score a finished run again.

    :param folder: The run's folder
    :param gif: Also film a few episodes into this file
    :param task: For SAC-X, the intention to score and film; by default the one that the recipe tests
    """
    if gif is not None and sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "egl")
    from sb3_goalgan.experiments.evaluate import evaluate as run

    print(f"score {run(folder, gif, task):.3f}")


def sweep(
    recipes: Annotated[tuple[str, ...], tyro.conf.arg(metavar="RECIPE")],
    /,
    samplers: Names = (),
    seeds: Seeds = (),
    steps: int | None = None,
    out: Path = Path("runs/sweep"),
    set: Changes = (),
    workers: int | None = None,
    ray: Annotated[str | None, tyro.conf.arg(metavar="HOST:PORT")] = None,
) -> None:
    """Train recipes x samplers x seeds. Run it again to finish what is missing.

    :param recipes: As for train
    :param samplers: By default each recipe's own
    :param seeds: By default 0 1000 2000. Keep them further apart than the number of envs, since env i gets seed + i
    :param steps: Replaces each recipe's budget of env steps
    :param out: Gets one folder for each run
    :param set: Changes to every recipe, such as learner.gamma=0.98
    :param workers: Runs at a time, on one core each; by default as many as there are cores
    :param ray: Run on the Ray cluster with this head node, not on this machine
    """
    from sb3_goalgan.experiments.remote import cluster_runner
    from sb3_goalgan.experiments.sweep import finish_here
    from sb3_goalgan.experiments.sweep import sweep as run

    if not recipes:
        raise ValueError(f"No recipe was given. Choose from: {', '.join(RECIPES)}.")
    all_samplers: list[str | None] = [*chain(*samplers)] or [None]
    chosen = [_choose(name, sampler, steps, set) for name in recipes for sampler in all_samplers]
    all_seeds = [*chain(*seeds)] or _DEFAULT_SEEDS
    if workers is None:
        # A cluster queues what it cannot start yet.
        workers = len(chosen) * len(all_seeds) if ray else os.cpu_count() or 1
    n_failed = 0
    for folder, failure in run(chosen, all_seeds, out, workers, cluster_runner(ray) if ray else finish_here):
        print(f"{folder}: {'finished' if failure is None else 'FAILED: ' + failure}", flush=True)
        n_failed += failure is not None
    if n_failed:
        sys.exit(f"{n_failed} failed. Run the same command again to continue them.")


def report(
    paths: Paths,
    /,
    threshold: float = 0.9,
    cpu_time: bool = False,
    out: Path | None = None,
) -> None:
    """Print a table of finished runs, with seeds pooled.

    :param paths: Run folders, folders of them, result files, or studies' files
    :param threshold: The score that steps and seconds are counted to
    :param cpu_time: Count CPU seconds, which other work on the machine does not inflate, in place of wall seconds
    :param out: A folder for the table and the curves, as report.md and curves.png
    """
    from sb3_goalgan.experiments.report import as_markdown, pool, table
    from sb3_goalgan.experiments.results import find_results
    from sb3_goalgan.pictures.plots import plot_curves

    found = find_results(paths)
    groups = pool(found.results, cpu_time)
    print(text := table(groups, threshold), end="")
    _print_left_out(found.left_out)
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        text += "".join(f"\nLeft out: {as_markdown(sentence)}\n" for sentence in found.left_out)
        (out / "report.md").write_text(text + "\n![Learning curves](curves.png)\n", encoding="utf-8")
        plot_curves(groups).savefig(out / "curves.png")


def gather(paths: Paths, /, out: Path, replace: bool = False) -> None:
    """Add finished runs to a study's file, which has one result on each line, and which report reads.

    :param paths: As for report
    :param out: The study's file, ending in .jsonl
    :param replace: Let a run take the place of one there that has its name, sampler and seed
    """
    from sb3_goalgan.experiments import results

    found = results.find_results(paths)
    print(f"{out} holds {results.gather(found, out, replace)} runs")
    _print_left_out(found.left_out)


def check(env_id: Annotated[str, tyro.conf.arg(metavar="ENV_ID")], /) -> None:
    """Say whether and how an env will work with a goal curriculum.

    :param env_id: Such as FetchPush-v4, or my_package:MyEnv-v0
    """
    from sb3_goalgan.wrappers.diagnosis import check_goal_env

    print(diagnosis := check_goal_env(env_id))
    if not diagnosis.ok:
        sys.exit(1)


def _choose(name: str, sampler: str | None, steps: int | None, changes: Changes) -> Recipe:
    recipe = find_recipe(name)
    recipe = recipe.with_sampler(None if sampler == "none" else sampler or recipe.sampler)
    recipe = recipe.changed(parse_changes(chain(*changes)))
    return recipe if steps is None else replace(recipe, steps=steps)


def _unused_folder(first_choice: Path) -> Path:
    folder, number = first_choice, 1
    while folder.exists():
        number += 1
        folder = first_choice.with_name(f"{first_choice.name}-{number}")
    return folder


def _print_left_out(sentences: Sequence[str]) -> None:
    for sentence in sentences:
        print(f"Left out: {sentence}", file=sys.stderr)


def _print_result(result: dict[str, Any], folder: Path) -> None:
    print(f"score {result['score']:.3f} after {result['env_steps']:,} steps and {result['wall_seconds']:.0f} s")
    print(f"The model, pictures and TensorBoard events are in {folder}")


def main(args: Sequence[str] | None = None) -> None:
    sys.path.append(str(Path.cwd()))  # So that a module in the current folder can hold an env or a sampler.
    commands = {command.__name__: command for command in (train, resume, evaluate, sweep, report, gather, check)}
    try:
        tyro.extras.subcommand_cli_from_dict(commands, prog="sb3-goalgan", args=args)  # type: ignore[arg-type]
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("Stopped. A run continues from its last checkpoint with: sb3-goalgan resume DIR", file=sys.stderr)
        sys.exit(130)
