"""PPO or TRPO in the ant's U-maze with `recommended` and `GoalGANCallback()` alone: no features written for the ant.

python benchmarks/plain_ant.py trpo --seeds 31000
"""

from dataclasses import replace
from pathlib import Path

import tyro

from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.sweep import sweep

#: The budget, and the coverage at which a run stops.
LIMITS = {"ppo": (12_000_000, 0.9), "trpo": (15_000_000, 0.85)}


def recipe_for(algorithm, trials=False):
    (steps, target), name = LIMITS[algorithm], f"plain ant, {algorithm.upper()}"
    recipe = replace(
        RECIPES[f"ant-umaze-{algorithm}"], name=name, steps=steps, stop_at=target, learner={}, curriculum={}
    )
    return replace(recipe, name=f"{name}, labels from trials", n_label_envs=48) if trials else recipe


def main(
    algorithm: str,
    /,
    seeds: tuple[int, ...] = (31000,),
    trials: bool = False,
    out: Path = Path("runs/plain-ant"),
    workers: int = 2,
) -> None:
    for folder, failure in sweep([recipe_for(algorithm, trials)], seeds, out, workers):
        print(folder, failure or "finished", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
