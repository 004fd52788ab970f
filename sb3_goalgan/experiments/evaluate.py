"""Score a saved run again, and film it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_goalgan.callbacks import CoverageCallback, evaluation
from sb3_goalgan.callbacks.success import acting_with, check_task
from sb3_goalgan.experiments import build, figures, model_file
from sb3_goalgan.experiments.cpu import use_cpu_well
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import RunFolder
from sb3_goalgan.seeding import make_rng

GIF_EPISODES = 3
GIF_FRAMES_PER_EPISODE = 100


def load_run(out: str | Path, task: str | None) -> tuple[Recipe, BaseAlgorithm]:
    """Return a finished run's recipe and model. ``task`` replaces the recipe's ``test_task``."""
    folder = RunFolder(out)
    recipe, _ = folder.read()
    recipe = recipe if task is None else replace(recipe, test_task=task)
    if not model_file.is_whole(folder.model_file):
        raise FileNotFoundError(f"The run in {out} has no whole model.zip. Finish it with: sb3-goalgan resume {out}")
    use_cpu_well()
    model = build.algorithm_class(recipe).load(folder.model_file, device="cpu")
    check_task(model, recipe.test_task)
    return recipe, model


def evaluate(out: str | Path, gif: Path | None = None, task: str | None = None) -> float:
    """Return the score of the run in ``out``, and redraw its coverage map if it has one.

    :param task: Replaces the recipe's ``test_task``
    """
    if gif is not None and gif.suffix.lower() != ".gif":
        raise ValueError(f"--gif writes a GIF, which {gif} is not named as. Give {gif.with_suffix('.gif')}.")
    recipe, model = load_run(out, task)
    if gif is not None:
        with acting_with(model, recipe.test_task):
            figures.save_gif(gif, _film(model, recipe), seconds_per_frame=0.05)
    scorer = build.make_scorer(recipe, n_threads=1)
    score = scorer.score(model)
    if isinstance(scorer, CoverageCallback):
        scorer.figure().savefig(Path(out, "coverage.png"))
    return score


def _film(model: BaseAlgorithm, recipe: Recipe) -> list[np.ndarray]:
    with build.make_wrapped(recipe) as plain:
        if "rgb_array" not in plain.metadata.get("render_modes", ()):
            raise ValueError(
                f'{recipe.env_id} cannot be filmed. Give it the render mode "rgb_array", or leave out --gif.'
            )
    env = build.make_env(recipe, 1, render_mode="rgb_array")
    frames: list[np.ndarray] = []
    try:
        env.seed(0)
        obs = env.reset()
        with evaluation.acting(model, env, make_rng(0, "film"), deterministic=recipe.test_deterministic) as policy:
            for _ in range(GIF_EPISODES):
                episode, stride, n_steps, done = [], 1, 0, False
                while not done:
                    if n_steps % stride == 0:
                        episode.append(np.asarray(env.get_images()[0]))
                    if len(episode) > GIF_FRAMES_PER_EPISODE:
                        episode, stride = episode[::2], 2 * stride
                    obs, _, (done,), _ = env.step(policy(obs, np.array([n_steps == 0])))
                    n_steps += 1
                frames += episode
    finally:
        env.close()
    return frames
