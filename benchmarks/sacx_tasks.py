"""SAC-X with its defaults: only the auxiliaries and the budget differ between tasks. Controls change one thing more.

python benchmarks/sacx_tasks.py "Stack, scene" "Lift, sensors" --seeds 21000 22000 23000
"""

from pathlib import Path

import torch as th
import tyro

from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.sweep import sweep
from sb3_goalgan.sacx import SACXPolicy, rewards

#: What a user would write for the mountain car, whose observation is its position and its speed.
THRESHOLDS = {"fast_right": rewards.high(1, 0.02), "fast_left": rewards.low(1, -0.02), "high": rewards.high(0, 0.0)}
FETCH_SCENE = "sb3_goalgan.experiments.fetch_auxiliaries:SCENE"
CAR = "MountainCarContinuous-v0"
#: The env, the auxiliaries if not the env's own scene, the budget, the steps between evaluations, and the target.
TASKS = {
    "Stack, scene": ("sb3_goalgan/Stack-v0", None, 250_000, 25_000, 0.95),
    "CleanUp, scene": ("sb3_goalgan/CleanUp-v0", None, 1_500_000, 50_000, 0.6),
    "FetchPickAndPlace, scene": ("gymnasium_robotics:FetchPickAndPlace-v4", FETCH_SCENE, 250_000, 25_000, 0.9),
    "Lift, sensors": ("sb3_goalgan/Lift-v0", "sensors", 500_000, 25_000, 0.9),
    "Stack, sensors": ("sb3_goalgan/Stack-v0", "sensors", 2_800_000, 100_000, 0.9),
    "MountainCar, sensors": (CAR, "sensors", 60_000, 5000, 90),
    "MountainCar, thresholds": (CAR, "benchmarks.sacx_tasks:THRESHOLDS", 60_000, 5000, 90),
    # A small env of the kind that users write. It is not in this repository.
    "ArmPush, sensors": ("user_envs:ArmPush-v0", "sensors", 250_000, 10_000, 0.9),
}


class PlainInputsPolicy(SACXPolicy):
    """Its standardiser hears of no discovery, and so magnifies no input."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        update = self.standardiser.update
        self.standardiser.update = lambda inputs, discovered: update(inputs, th.zeros_like(discovered))


_SAME_SIZES = {"gamma": 0.9, "train_freq": 8, "gradient_steps": 16, "learning_starts": 2000, "learning_rate": 1e-3}
CONTROLS = {
    "stock SAC": {"algorithm": "sac", "learner": {**_SAME_SIZES, "policy_kwargs": {"net_arch": [128, 128]}}},
    "main only": {"learner.scheduler": "main"},
    "SAC-U": {"learner.scheduler": "uniform"},
    "SAC-Q": {"learner.scheduler": "learned"},
    "ladder": {"env.auxiliaries": "ladder"},
    "Fetch's ladder": {"learner.auxiliary_rewards": "sb3_goalgan.experiments.fetch_auxiliaries:LADDER"},
    "13 generic": {"learner.auxiliary_rewards": "sb3_goalgan.experiments.generic_auxiliaries:TABLETOP"},
    "no pushes": {"learner.push_share": 0.0},
    "plain replay": {"learner.favoured_share": 0.0},
    "plain inputs": {"learner.policy": "benchmarks.sacx_tasks:PlainInputsPolicy"},
    "curriculum": {"sampler": "goal-gan"},
}


def recipe_for(task, control=None):
    env_id, auxiliaries, steps, eval_every, target = TASKS[task]
    learner = {} if auxiliaries is None else {"auxiliary_rewards": auxiliaries}
    test = "return" if env_id == CAR else "success"
    recipe = Recipe(
        task, env_id, "sacx", steps, 16, eval_every, learner=learner, sampler=None, test=test, stop_at=target
    )
    return recipe if control is None else recipe.changed({"name": f"{task}, {control}", **CONTROLS[control]})


def main(
    tasks: tuple[str, ...],
    /,
    seeds: tuple[int, ...] = (21000, 22000, 23000),
    controls: tuple[str, ...] = (),
    out: Path = Path("runs/sacx"),
    workers: int = 2,
) -> None:
    recipes = [recipe_for(task, control) for task in tasks for control in controls or [None]]
    for folder, failure in sweep(recipes, seeds, out, workers):
        print(folder, failure or "finished", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
