"""One configuration on other people's envs: `recommended` and `GoalGANCallback()`, with no other argument.

python benchmarks/any_env.py FetchPush PointMaze_Large --seeds 21000 22000 23000
"""

from pathlib import Path

import tyro

from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.sweep import sweep

#: The env, the budget, and the steps between evaluations. None of these reaches the learner.
TASKS = {
    "FetchPush": ("gymnasium_robotics:FetchPush-v4", 100_000, 5000),
    "FetchPickAndPlace": ("gymnasium_robotics:FetchPickAndPlace-v4", 200_000, 10_000),
    "FetchPickInAir": ("benchmarks.air_pick:FetchPickInAir-v0", 150_000, 10_000),
    "FetchSlide": ("gymnasium_robotics:FetchSlide-v4", 800_000, 50_000),
    "PandaPush": ("panda_gym:PandaPush-v3", 100_000, 10_000),
    "PandaPickAndPlace": ("panda_gym:PandaPickAndPlace-v3", 200_000, 10_000),
    "PandaStack": ("panda_gym:PandaStack-v3", 400_000, 50_000),
    "PointMaze_Large": ("gymnasium_robotics:PointMaze_Large-v3", 210_000, 15_000),
    "AntMaze_UMaze": ("gymnasium_robotics:AntMaze_UMaze-v5", 3_000_000, 250_000),
    "Cheetah": ("benchmarks.cheetah:CheetahGoals-v0", 300_000, 25_000),
    "HandReach": ("gymnasium_robotics:HandReach-v3", 100_000, 10_000),
    "HandBlockRotateZ": ("gymnasium_robotics:HandManipulateBlockRotateZ-v1", 400_000, 50_000),
    "parking": ("highway_env:parking-v0", 30_000, 10_000),
    # Small envs of the kind that users write. They are not in this repository.
    "ArmPush": ("user_envs:ArmPush-v0", 60_000, 2500),
    "Park": ("user_envs:Park-v0", 120_000, 5000),
    "DeepPark": ("user_envs:DeepPark-v0", 300_000, 10_000),
}
#: The score at which a run stops, where it is not 0.9.
TARGETS = {"FetchSlide": 0.6, "AntMaze_UMaze": 0.6}


def recipe_for(task, algorithm="ddpg", trials=False):
    env_id, steps, eval_every = TASKS[task]
    test = "reached" if "Maze" in task else "success"
    name = task if algorithm == "ddpg" else f"{task}, {algorithm.upper()}"
    target = TARGETS.get(task, 0.9)
    recipe = Recipe(name, env_id, algorithm, steps, 8, eval_every, test=test, stop_at=target, recommended=True)
    return recipe.changed({"name": f"{name}, labels from trials", "n_label_envs": 8}) if trials else recipe


def main(
    tasks: tuple[str, ...],
    /,
    seeds: tuple[int, ...] = (21000, 22000, 23000),
    samplers: tuple[str, ...] = ("goal-gan",),
    algorithm: str = "ddpg",
    trials: bool = False,
    out: Path = Path("runs/any-env"),
    workers: int = 2,
) -> None:
    recipes = [
        recipe_for(task, algorithm, trials).with_sampler(None if sampler == "none" else sampler)
        for task in tasks
        for sampler in samplers
    ]
    for folder, failure in sweep(recipes, seeds, out, workers):
        print(folder, failure or "finished", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
