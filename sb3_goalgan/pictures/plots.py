"""Arrays in, a matplotlib figure out. Goals of more than two dimensions show their first two."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sb3_goalgan.goals import GoalSpace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {"easy": "#1a9850", "intermediate": "#2166ac", "hard": "#d73027"}
LABELS = tuple(_COLOURS)


@dataclass(frozen=True)
class LabelledGoals:
    """One round's goals, by label, after ``steps`` steps of training."""

    steps: int
    easy: np.ndarray
    intermediate: np.ndarray
    hard: np.ndarray

    @property
    def title(self) -> str:
        return f"{self.steps:,} steps"


def plot_goals(rounds: Sequence[LabelledGoals], space: GoalSpace, walls: np.ndarray) -> Figure:
    """Draw one panel for each round."""
    figure = new_figure(max(3.2 * len(rounds), 4.0), 3.9)
    for axes, labelled in zip(figure.subplots(1, len(rounds), squeeze=False)[0], rounds, strict=True):
        _draw_arena(axes, space, walls)
        for label, colour in _COLOURS.items():
            x, y = _xy(getattr(labelled, label))
            axes.scatter(x, y, s=12, color=colour, alpha=0.75, linewidths=0, label=label)
        axes.set_title(labelled.title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, markerscale=2)
    return figure


def plot_trail(
    rounds: Sequence[LabelledGoals], visits: np.ndarray, task_goals: np.ndarray, space: GoalSpace, walls: np.ndarray
) -> Figure:
    """As :func:`plot_goals`, over the env's own goals and the states visited so far, given as rows of (step, state)."""
    figure = plot_goals(rounds, space, walls)
    for axes, labelled in zip(figure.axes, rounds, strict=True):
        x, y = _xy(visits[visits[:, 0] <= labelled.steps, 1:])
        axes.scatter(x, y, s=5, color="#e0b25c", alpha=0.6, linewidths=0, zorder=0.5, label="visited")
        x, y = _xy(task_goals)
        axes.scatter(x, y, s=12, color="k", marker="x", linewidths=0.6, zorder=0.7, label="the env's own goals")
    # The first collection is the walls.
    drawn = {
        dots.get_label(): dots for axes in figure.axes for dots in axes.collections[1:] if np.size(dots.get_offsets())
    }
    figure.legends.clear()
    handles = [drawn[label] for label in (dots.get_label() for dots in axes.collections) if label in drawn]
    figure.legend(handles=handles, loc="outside lower center", ncols=5, frameon=False, markerscale=2)
    return figure


def film_goals(rounds: Sequence[LabelledGoals], space: GoalSpace, walls: np.ndarray) -> list[np.ndarray]:
    """Return the pixels of one frame for each round. The figure is built and laid out once."""
    figure = plot_goals(rounds[:1], space, walls)
    frames, (axes,) = [to_pixels(figure)], figure.axes
    figure.set_layout_engine("none")
    for labelled in rounds[1:]:
        for dots in axes.collections[-len(_COLOURS) :]:
            dots.set_offsets(_xy(getattr(labelled, str(dots.get_label()))).T)
        axes.set_title(labelled.title)
        frames.append(to_pixels(figure))
    return frames


def plot_coverage(goals: np.ndarray, success_rates: np.ndarray, space: GoalSpace, walls: np.ndarray) -> Figure:
    """Colour each test goal by its success rate."""
    figure = new_figure(4.6, 3.9)
    axes = figure.subplots()
    _draw_arena(axes, space, walls)
    size = np.clip(9000 / len(goals), 4, 90)
    x, y = _xy(goals)
    dots = axes.scatter(x, y, c=success_rates, s=size, marker="s", cmap="viridis", vmin=0, vmax=1, linewidths=0)
    figure.colorbar(dots, label="success rate", shrink=0.8)
    axes.set_title(f"coverage {success_rates.mean():.2f}")
    return figure


def plot_curves(groups: Mapping[str, Sequence[np.ndarray]]) -> Figure:
    """Draw each group's median score by steps and by seconds, with a band from its lowest run to its highest.

    :param groups: For each label, one array of (steps, seconds, score) rows for each run
    """
    from matplotlib.ticker import EngFormatter

    figure = new_figure(9.5, 3.6)
    are_shares = all(0 <= score <= 1 for curves in groups.values() for curve in curves for score in curve[:, 2])
    for column, (axes, unit) in enumerate(
        zip(figure.subplots(1, 2, sharey=True), ("env steps", "seconds"), strict=True)
    ):
        for curves in groups.values():
            # A run that has ended keeps its last score.
            x = np.unique(np.concatenate([curve[:, column] for curve in curves]))
            scores = np.array([np.interp(x, curve[:, column], curve[:, 2]) for curve in curves])
            (line,) = axes.plot(x, np.median(scores, axis=0), marker="o" if len(x) == 1 else None)
            axes.fill_between(x, scores.min(0), scores.max(0), color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(xlabel=unit, xlim=(0, None), ylim=(-0.02, 1.02) if are_shares else None)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("score")
    legend = figure.legend(figure.axes[0].lines, list(groups), loc="outside right center", frameon=False, fontsize=8)
    for text in legend.get_texts():
        text.set_parse_math(False)  # Matplotlib would read a pair of dollar signs as mathematics.
    return figure


def plot_schedule(chances: np.ndarray, prefixes: Sequence[str], tasks: Sequence[str]) -> Figure:
    """Draw a scheduler's table: the chance of each next task (columns) after each prefix (rows)."""
    figure = new_figure(3.5 + 0.4 * len(tasks), 1.6 + 0.25 * len(prefixes))
    axes = figure.subplots()
    figure.colorbar(axes.imshow(chances, vmin=0, aspect="auto"), label="chance of acting next")
    axes.set_xticks(range(len(tasks)), tasks, rotation=60, ha="right", parse_math=False)
    axes.set_yticks(range(len(prefixes)), prefixes, parse_math=False)
    return figure


def new_figure(width: float, height: float) -> Figure:
    """Return a figure that pyplot does not know of, so the user's own plots and backend are left alone."""
    from matplotlib.figure import Figure

    return Figure((width, height), dpi=100, layout="constrained")


def to_pixels(figure: Figure) -> np.ndarray:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _xy(points: np.ndarray) -> np.ndarray:
    return np.pad(points, ((0, 0), (0, 1)))[:, :2].T


def _draw_arena(axes: Axes, space: GoalSpace, walls: np.ndarray) -> None:
    from matplotlib.collections import PolyCollection

    corners = walls[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    axes.add_collection(PolyCollection(list(corners), color="0.8", zorder=0))
    (x_low, x_high), (y_low, y_high) = _xy(space.centre + 1.12 * np.outer([-1, 1], space.half_width))
    axes.set_xlim(x_low, x_high)
    if space.n_dims > 1:
        axes.set_ylim(y_low, y_high)
        axes.set_aspect(np.divide(*np.minimum(space.tolerance, space.half_width)[:2]))
