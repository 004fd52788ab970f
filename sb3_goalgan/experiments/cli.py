"""The ``sb3-goalgan`` command. Torch is imported only once a command needs it."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import tyro

from sb3_goalgan.experiments.changes import parse_changes
from sb3_goalgan.experiments.choosing import choose
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.settings import Settings

_SOURCES = "An env's id, such as FetchPush-v4 or my_module:MyEnv-v0; a .yml file; or a recipe: " + ", ".join(RECIPES)
Source = Annotated[str, tyro.conf.arg(metavar="ENV_ID|FILE|RECIPE", help=_SOURCES)]
Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
Machine = Annotated[Settings, tyro.conf.arg(name="")]
Paths = Annotated[tuple[Path, ...], tyro.conf.arg(metavar="PATH")]
Cluster = Annotated[str | None, tyro.conf.arg(metavar="HOST:PORT")]
# Each use of such an option adds a tuple. A plain option would keep only its last use.
Changes = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH=VALUE ...")]
Names = Annotated[tuple[tuple[str, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="NAME ...")]
Seeds = Annotated[tuple[tuple[int, ...], ...], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="INT ...")]
_DEFAULT_SETTINGS = Settings()
_THRESHOLD = 0.9
#: Env i gets seed + i, so the seeds of runs lie far apart.
_SEED_GAP = 1000


def train(
    source: Source,
    /,
    algorithm: str | None = None,
    seed: int | None = None,
    steps: int | None = None,
    out: Path | None = None,
    sampler: str | None = None,
    set: Changes = (),
    settings: Machine = _DEFAULT_SETTINGS,
) -> None:
    """Train on an env, from a file, or with a recipe.

    :param algorithm: ddpg, td3, sac, tqc, dqn, ppo, trpo or sacx; by default DDPG if the env has goals, or else SAC-X
    :param seed: The run's seed; by default the file's, or 0
    :param steps: The budget of env steps. By default it follows from the env, and the run ends once that is solved.
    :param out: A new folder for the run; by default a new one under runs/
    :param sampler: Replaces the goal sampler; `none` leaves the env its own goals
    :param set: Changes, such as learner.gamma=0.98
    """
    _say(f"Loading {source}")
    recipe, own_seed = _choose(source, algorithm, sampler, steps, set)
    from sb3_goalgan.experiments.sweep import folder_name
    from sb3_goalgan.experiments.train import train as run

    seed = own_seed if seed is None else seed
    out = out or _unused_folder(Path("runs", folder_name(recipe.name, None, seed)))
    _say(f"Training {recipe}, in {out}")
    _print_result(run(recipe, seed, out, settings), out)


def resume(
    folder: Folder,
    /,
    steps: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    checkpoint_seconds: float | None = None,
    progress_bar: bool = True,
) -> None:
    """Continue a run from its newest whole checkpoint, or extend a finished one.

    :param folder: The run's folder
    :param steps: A greater budget for the whole run, the steps so far included
    :param threads: As for train; by default what the run had
    :param device: As for train; by default what the run had
    :param checkpoint_seconds: As for train; by default what the run had
    :param progress_bar: Show a progress bar
    """
    _say(f"Loading {folder}")
    from sb3_goalgan.experiments.run_folder import RunFolder
    from sb3_goalgan.experiments.train import resume as run

    options = {"threads": threads, "device": device, "checkpoint_seconds": checkpoint_seconds}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    settings = replace(RunFolder(folder).read_settings(), progress_bar=progress_bar, **given)
    _print_result(run(folder, settings, steps), folder)


def evaluate(folder: Folder, /, gif: Path | None = None, task: str | None = None) -> None:
    """Score a finished run again.

    :param folder: The run's folder
    :param gif: Also film a few episodes into this .gif file
    :param task: For SAC-X, the intention to score and film; by default the one that the run tests
    """
    _say(f"Loading {folder}")
    if gif is not None and sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("MUJOCO_GL", "egl")
    from sb3_goalgan.experiments.evaluate import evaluate as run

    print(f"score {run(folder, gif, task):.3f}")


def export(folder: Folder, /, out: Path | None = None, task: str | None = None) -> None:
    """Write a finished run's policy as ONNX: raw observations in, the env's actions out.

    :param folder: The run's folder
    :param out: By default policy.onnx in that folder
    :param task: For SAC-X, the intention; by default the one that the run tests
    """
    _say(f"Loading {folder}")
    from sb3_goalgan.experiments.export import export as run

    difference = run(folder, out := out or folder / "policy.onnx", task)
    print(f"{out} agrees with `predict` to {difference:.1g} of the action's range")


def compare(
    source: Source,
    /,
    algorithm: str | None = None,
    seeds: Seeds = (),
    steps: int | None = None,
    out: Path | None = None,
    set: Changes = (),
    threshold: float | None = None,
    workers: int | None = None,
    ray: Cluster = None,
) -> None:
    """Train with and without the curriculum, and write a report. Run it again to finish what is missing.

    :param algorithm: As for train. Without goals, SAC-X is compared with acting by its main task only.
    :param seeds: By default 0 1000 2000 3000; fewer than four cannot show a difference
    :param steps: As for train
    :param out: Gets one folder for each run, and report.html; by default a folder under runs/
    :param set: As for train
    :param threshold: The score that steps are counted to; by default 0.9, or for a return the env's reward_threshold
    :param workers: As for sweep
    :param ray: As for sweep
    """
    _say(f"Loading {source}")
    recipe, first_seed = _choose(source, algorithm, None, steps, set)
    from sb3_goalgan.experiments import build, compare, sweep

    control, subject = compare.control_of(recipe)
    build.check(recipe)
    if threshold is None:
        threshold = _THRESHOLD if recipe.test != "return" else math.inf if recipe.stop_at is None else recipe.stop_at
    out = out or Path("runs", sweep.as_file_name(f"compare-{recipe.name}"))
    all_seeds = [*dict.fromkeys(chain(*seeds))] or _spaced(first_seed, compare.LEAST_SEEDS)
    _say(f"Comparing {recipe}")
    # The control runs longer, so it goes first, and the last run leaves the other cores idle for less time.
    _sweep([control, recipe], all_seeds, out, workers, ray)
    print(compare.report(out, recipe, control, subject, all_seeds, threshold))
    print(f"The report is {out / 'report.html'}")


def sweep(
    sources: Annotated[tuple[str, ...], tyro.conf.arg(metavar="ENV_ID|FILE|RECIPE")],
    /,
    algorithm: str | None = None,
    samplers: Names = (),
    seeds: Seeds = (),
    steps: int | None = None,
    out: Path = Path("runs/sweep"),
    set: Changes = (),
    workers: int | None = None,
    ray: Cluster = None,
) -> None:
    """Train envs, files or recipes x samplers x seeds. Run it again to finish what is missing.

    :param sources: As for train
    :param algorithm: As for train
    :param samplers: By default each one's own
    :param seeds: By default 0 1000 2000. Keep them further apart than the number of envs, since env i gets seed + i
    :param steps: As for train
    :param out: Gets one folder for each run
    :param set: Changes to every run, such as learner.gamma=0.98
    :param workers: Runs at a time, on one core each; by default as many as there are cores
    :param ray: Run on the Ray cluster with this head node, not on this machine
    """
    if not sources:
        raise ValueError(f"Nothing to train was given. Give: {_SOURCES}.")
    _say(f"Loading {', '.join(sources)}")
    all_samplers: list[str | None] = [*chain(*samplers)] or [None]
    chosen = [_choose(source, algorithm, sampler, steps, set) for source in sources for sampler in all_samplers]
    recipes, first_seeds = zip(*chosen, strict=True)
    if not seeds and min(first_seeds) != max(first_seeds):
        raise ValueError("These do not all ask for the same seed. Give --seeds.")
    _sweep(recipes, [*chain(*seeds)] or _spaced(first_seeds[0], 3), out, workers, ray)


def report(
    paths: Paths,
    /,
    threshold: float = _THRESHOLD,
    cpu_time: bool = False,
    out: Path | None = None,
) -> None:
    """Print a table of finished runs, with seeds pooled.

    :param paths: Run folders, folders of them, result files, or studies' files
    :param threshold: The score that steps and seconds are counted to
    :param cpu_time: Count CPU seconds, which other work on the machine does not inflate, in place of wall seconds
    :param out: A folder for report.html, and for its table and curves as report.md and curves.png
    """
    from sb3_goalgan.experiments.page import write_page
    from sb3_goalgan.experiments.report import as_markdown, pool, table, typical_runs
    from sb3_goalgan.experiments.results import find_results

    found = find_results(paths)
    groups = pool(found.results, cpu_time)
    print(text := table(groups, threshold), end="", flush=True)
    _print_left_out(found.left_out)
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        left_out = [f"Left out: {sentence}" for sentence in found.left_out]
        curves = write_page(out / "report.html", "Runs", groups, threshold, typical_runs(found.results), left_out)
        (out / "curves.png").write_bytes(curves)
        text += "".join(f"\n{as_markdown(sentence)}\n" for sentence in left_out)
        (out / "report.md").write_text(text + "\n![Learning curves](curves.png)\n", encoding="utf-8")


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


def check(
    env_id: Annotated[str, tyro.conf.arg(metavar="ENV_ID")], /, config: bool = False, algorithm: str | None = None
) -> None:
    """Say whether and how an env will work with a goal curriculum.

    :param env_id: Such as FetchPush-v4, or my_package:MyEnv-v0
    :param config: Print instead a .yml file for train, to start from
    :param algorithm: That of the file; as for train
    """
    _say(f"Loading {env_id}")
    if config:
        from sb3_goalgan.experiments.recipe_file import starter

        with _printing_to_stderr():  # What the env prints must not end up in the file.
            recipe, _ = _choose(env_id, algorithm, None, None, ())
        print(starter(recipe), end="")
        return
    from sb3_goalgan.wrappers.diagnosis import check_goal_env

    print(diagnosis := check_goal_env(env_id))
    if not diagnosis.ok:
        sys.exit(1)


def _choose(
    source: str, algorithm: str | None, sampler: str | None, steps: int | None, changes: Changes
) -> tuple[Recipe, int]:
    options = {"algorithm": algorithm, "sampler": sampler}
    given = parse_changes(chain((f"{name}={value}" for name, value in options.items() if value), *changes))
    return choose(source, given if steps is None else given | {"steps": steps})


def _spaced(first_seed: int, n_seeds: int) -> list[int]:
    return [first_seed + _SEED_GAP * number for number in range(n_seeds)]


def _sweep(recipes: Sequence[Recipe], seeds: Sequence[int], out: Path, workers: int | None, ray: str | None) -> None:
    from sb3_goalgan.experiments.remote import cluster_runner
    from sb3_goalgan.experiments.sweep import finish_here, sweep

    n_runs = len(recipes) * len(seeds)
    if workers is None:
        # A cluster queues what it cannot start yet.
        workers = n_runs if ray else os.cpu_count() or 1
    _say(f"{n_runs} runs, {min(workers, n_runs)} at a time, in {out}")
    n_failed = 0
    for folder, failure in sweep(recipes, seeds, out, workers, cluster_runner(ray) if ray else finish_here):
        print(f"{folder}: {'finished' if failure is None else 'FAILED: ' + failure}", flush=True)
        n_failed += failure is not None
    if n_failed:
        sys.exit(f"{n_failed} failed. Run the same command again to continue them.")


def _unused_folder(first_choice: Path) -> Path:
    folder, number = first_choice, 1
    while folder.exists():
        number += 1
        folder = first_choice.with_name(f"{first_choice.name}-{number}")
    return folder


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Simulators print from C too, which goes by the descriptor."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _print_left_out(sentences: Sequence[str]) -> None:
    for sentence in sentences:
        _say(f"Left out: {sentence}")


def _print_result(result: dict[str, Any], folder: Path) -> None:
    print(f"score {result['score']:.3f} after {result['env_steps']:,} steps and {result['wall_seconds']:.0f} s")
    print(f"The model, pictures and TensorBoard events are in {folder}")


def main(args: Sequence[str] | None = None) -> None:
    sys.path.append(str(Path.cwd()))  # So that a module in the current folder can hold an env or a sampler.
    functions = check, train, resume, evaluate, export, compare, sweep, report, gather
    commands = {function.__name__: function for function in functions}
    try:
        tyro.extras.subcommand_cli_from_dict(commands, prog="sb3-goalgan", args=args)  # type: ignore[arg-type]
    except (ValueError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        _say("Stopped. A run continues from its last checkpoint with: sb3-goalgan resume DIR")
        sys.exit(130)
