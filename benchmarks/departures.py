"""Steps to a coverage of 0.9 with each of the sampler's departures from the paper taken out in turn.

python benchmarks/departures.py point-6d
"""

from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import tyro
from in_process import last_evaluation

from sb3_goalgan.experiments.cpu import use_cpu_well
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.samplers.goal_gan import MIN_POSITIVES

TASKS = {
    "point-6d": replace(RECIPES["point-6d-ppo"], eval_every=25_000, stop_at=0.9),
    "point-maze": Recipe(
        "point-maze", "sb3_goalgan/PointMaze-v0", "ppo", 300_000, 64, 6400, stop_at=0.9, recommended=True
    ),
}
SEEDS = (21000, 22000, 23000, 24000, 25000)
SAMPLER = "goal_gan.GoalGANSampler"
#: What to replace in ``sb3_goalgan.samplers``, and by what.
REMOVALS = {
    "nothing": {},
    "frame": {
        f"{SAMPLER}._frame": lambda self: (
            self.space.embed(self.space.centre),
            self.space.half_width / self.space.tolerance,
        )
    },
    "steady generator": {"lsgan.NOISE_SKIP": 0, "lsgan.GENERATOR_RATE_SHARE": 1, "lsgan.BLUR": 0},
    "few negatives": {"lsgan.MAX_NEGATIVES": 1024},
    "stand-ins": {"goal_gan.MIN_POSITIVES": 1},  # With no positive at all, there would be nothing to fit.
    "restarts": {f"{SAMPLER}._is_lost": lambda *_: False},
    "rare positives": {f"{SAMPLER}._rare_share": lambda _, n: max(0, 1 - n / MIN_POSITIVES)},
    "rare candidates": {"goal_gan.CANDIDATES": 1},
    "trodden ground": {f"{SAMPLER}._worth": lambda _, goals: np.ones(len(goals))},
    "crowding": {f"{SAMPLER}._evened_out": lambda _, goals: goals},
    "pull": {"frontier.KNOWN_REACH": 1e9, "frontier.FRONTIER_REACH": 1e9},
    "stride": {"frontier.Frontier.adapt_stride": lambda *_: None},
    "retreat": {f"{SAMPLER}._rarity_power": property(lambda self: self.sharpness)},
    "reached only": {f"{SAMPLER}._remember": lambda self, episodes: self.archive.add(episodes.goals)},
}


def steps_needed(recipe, seed):
    steps, *_, score = last_evaluation(recipe, seed)
    return steps if score >= recipe.stop_at else np.inf


def main(task: str, /, seeds: tuple[int, ...] = SEEDS, only: tuple[str, ...] = tuple(REMOVALS)) -> None:
    use_cpu_well()
    for name in only:
        with ExitStack() as stack:
            for target, value in REMOVALS[name].items():
                stack.enter_context(patch(f"sb3_goalgan.samplers.{target}", value))
            thousands = np.array([steps_needed(TASKS[task], seed) for seed in seeds]) / 1000
        print(f"without {name}: median {np.median(thousands):.0f}k of {thousands.round()}", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
