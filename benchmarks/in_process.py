"""A recipe's run with no folder, for the benchmarks beside this file."""

from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.progress import Progress


def last_evaluation(recipe, seed):
    """Train, and return the steps, the wall seconds, the CPU seconds and the score at the end."""
    model = build.make_model(recipe, build.make_env(recipe, recipe.n_envs), seed, "cpu")
    curriculum, scorer = build.make_curriculum(recipe, 1), build.make_scorer(recipe, 1)
    progress = Progress(recipe, curriculum, scorer, {}, verbose=False)
    model.learn(recipe.steps // recipe.action_repeat, [curriculum, scorer, progress])
    return progress.curve[-1]
