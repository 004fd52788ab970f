"""Train a study's runs again, from the recipes that its results record. A pattern picks some by their folders' names.

python benchmarks/rerun.py spiral-ablation
python benchmarks/rerun.py 'ant-umaze/*ppo*' --seeds 1 2 3
"""

from pathlib import Path

import tyro
from update_results import select

from sb3_goalgan.experiments.run_folder import recipe_of
from sb3_goalgan.experiments.sweep import sweep


def main(study: str, /, seeds: tuple[int, ...] = (), out: Path = Path("runs"), workers: int = 2) -> None:
    results = select(study).values()
    seeds = seeds or sorted({result["seed"] for result in results})
    for folder, failure in sweep(map(recipe_of, results), seeds, out / study.partition("/")[0], workers):
        print(folder, failure or "finished", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
