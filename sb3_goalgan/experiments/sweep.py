"""Many runs, each in a process of its own."""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product
from pathlib import Path

from sb3_goalgan.arguments import check_count
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import RunFolder

#: Finishes the run in a folder, and returns why it failed, or None.
Runner = Callable[[Path], str | None]


def finish_here(folder: Path) -> str | None:
    """Finish one run on one core. Its own process keeps a crash from reaching the other runs."""
    command = [sys.executable, "-m", "sb3_goalgan", "resume", str(folder), "--threads", "1", "--no-progress-bar"]
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | one_thread, check=False)
    if process.returncode == 0:
        return None
    return (process.stderr.strip().splitlines() or [f"exit status {process.returncode}"])[-1]


def sweep(
    recipes: Iterable[Recipe], seeds: Iterable[int], out: Path, n_workers: int, runner: Runner = finish_here
) -> Iterator[tuple[Path, str | None]]:
    """Run every recipe with every seed under ``out``, and yield each folder as it ends, with its failure or None.

    Finished runs are skipped, and broken ones continue from their checkpoints.
    """
    n_workers, seeds = check_count("workers", n_workers), [check_count("seed", seed, least=0) for seed in seeds]
    runs = _plan(recipes, seeds, out)
    folders = {path: RunFolder(path) for path in runs}
    for path, folder in folders.items():
        if folder.recipe_file.exists() and folder.read() != runs[path]:
            raise FileExistsError(
                f"{path} holds a run with other settings. Choose another --out, or move that run away."
            )
    for path, folder in folders.items():
        if not folder.recipe_file.exists():
            folder.create(*runs[path])

    def finish(path: Path) -> tuple[Path, str | None]:
        try:
            finished = folders[path].is_finished()
        except ValueError as error:
            return path, str(error)
        return path, None if finished else runner(path)

    pool = ThreadPoolExecutor(n_workers)
    try:
        for future in as_completed([pool.submit(finish, path) for path in runs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _plan(recipes: Iterable[Recipe], seeds: list[int], out: Path) -> dict[Path, tuple[Recipe, int]]:
    runs: dict[str, tuple[Recipe, int]] = {}
    for recipe, seed in product(recipes, seeds):
        name = folder_name(recipe.name, recipe.sampler, seed)
        # Some file systems ignore case.
        if (other := runs.setdefault(name.casefold(), (recipe, seed))[0]) != recipe:
            raise ValueError(
                f"Two different runs, named {other.name!r} and {recipe.name!r}, would share the folder {out / name}. "
                "Sweep them apart, each with a name or an --out of its own."
            )
    return {out / folder_name(recipe.name, recipe.sampler, seed): (recipe, seed) for recipe, seed in runs.values()}


def folder_name(name: str, sampler: str | None, seed: int) -> str:
    return as_file_name("-".join(filter(None, [name, sampler, f"seed{seed}"])))


def as_file_name(text: str) -> str:
    return re.sub(r", |[^\w.-]", "-", text)
