"""The pictures in a run folder."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

from sb3_goalgan.callbacks import CoverageCallback
from sb3_goalgan.experiments.progress import Progress
from sb3_goalgan.pictures.plots import film_goals, plot_curves, plot_goals

#: The panels of goals.png, as shares of the run. Goals move most at its start.
_PANEL_TIMES = np.array([0, 0.1, 0.25, 0.5, 1])
GIF_FRAMES = 20


def save_run_figures(folder: Path, progress: Progress) -> None:
    plot_curves({progress.recipe.name: [np.array(progress.curve)[:, [0, 1, 3]]]}).savefig(folder / "curve.png")
    if isinstance(progress.scorer, CoverageCallback):
        progress.scorer.figure().savefig(folder / "coverage.png")
    if progress.curriculum is not None and (frames := progress.goal_frames):
        space, walls = progress.curriculum.sampler.space, progress.curriculum.state.facts.walls
        panels = np.unique(np.rint(_PANEL_TIMES * (len(frames) - 1)).astype(int))
        plot_goals([frames[index] for index in panels], space, walls).savefig(folder / "goals.png")
        shown = frames[:: -(-len(frames) // GIF_FRAMES)]
        save_gif(folder / "goals.gif", film_goals(shown, space, walls), 0.3)


def save_gif(path: Path, frames: list[np.ndarray], seconds_per_frame: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    iio.imwrite(path, np.stack(frames), extension=".gif", duration=1000 * seconds_per_frame, loop=0)
