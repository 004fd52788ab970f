"""The pictures in a run folder."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

from sb3_goalgan.callbacks import CoverageCallback
from sb3_goalgan.experiments.progress import Progress
from sb3_goalgan.experiments.run_folder import RunFolder
from sb3_goalgan.experiments.trail import Trail
from sb3_goalgan.pictures.plots import LabelledGoals, film_goals, plot_curves, plot_trail

#: The panels of goals.png, as shares of the run. Goals move most at its start.
_PANEL_TIMES = np.array([0, 0.1, 0.25, 0.5, 1])
GIF_FRAMES = 20


def save_run_figures(folder: RunFolder, progress: Progress, trail: Trail) -> None:
    plot_curves({progress.recipe.name: [np.array(progress.curve)[:, [0, 1, 3]]]}).savefig(folder.path / "curve.png")
    if isinstance(progress.scorer, CoverageCallback):
        progress.scorer.figure().savefig(folder.path / "coverage.png")
    if (facts := trail.facts) is None or not trail.visits:
        return
    # The newest of a stack of frames comes last.
    visits = np.array(trail.visits)[:, [0, *range(-facts.space.n_dims, 0)]]
    space = facts.space.grown_to(visits[:, 1:], facts.open_axes)
    # Without a curriculum there are no goals to draw, but the states are worth as much.
    times = np.linspace(0, progress.model.num_timesteps, GIF_FRAMES + 1, dtype=int)[1:].tolist()
    frames = trail.frames or [LabelledGoals(steps, *np.empty((3, 0, space.n_dims))) for steps in times]
    panels = [frames[index] for index in np.unique(np.rint(_PANEL_TIMES * (len(frames) - 1)).astype(int))]
    plot_trail(panels, visits, facts.task_goals, space, facts.walls).savefig(folder.goals_picture)
    if trail.frames:
        shown = frames[:: -(-len(frames) // GIF_FRAMES)]
        save_gif(folder.path / "goals.gif", film_goals(shown, space, facts.walls), 0.3)


def save_gif(path: Path, frames: list[np.ndarray], seconds_per_frame: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    iio.imwrite(path, np.stack(frames), extension=".gif", duration=1000 * seconds_per_frame, loop=0)
