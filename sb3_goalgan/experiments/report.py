"""From results to a table and curves."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from sb3_goalgan.experiments.recipe import DEFAULTS, flatten
from sb3_goalgan.experiments.results import Result, find_results, label_of
from sb3_goalgan.experiments.run_folder import RunFolder

#: For each label, one curve for each seed, with rows of (steps, seconds, score).
Groups = dict[str, list[np.ndarray]]


def load_results(paths: Iterable[Path], cpu_time: bool = False) -> Groups:
    """Find the results in or under ``paths``, and group the seeds of each recipe and sampler."""
    found = find_results(paths)
    for sentence in found.left_out:
        warnings.warn(sentence, stacklevel=2)
    return pool(found.results, cpu_time)


def pool(results: Mapping[str, Result], cpu_time: bool = False) -> Groups:
    """Group the seeds of each recipe and sampler. The keys of ``results`` say where each was found."""
    columns = [0, 2 if cpu_time else 1, 3]
    return {
        label: [np.array(results[place]["curve"])[:, columns] for place in places]
        for label, places in _places_by_label(results).items()
    }


def typical_runs(results: Mapping[str, Result]) -> dict[str, RunFolder]:
    """Return, for each group, the folder of the run with the middle mean score. A study's file has no folders."""
    runs = {}
    for label, places in _places_by_label(results).items():
        ranked = sorted(places, key=lambda place: np.mean([point[-1] for point in results[place]["curve"]]))
        if (run := RunFolder((file := Path(ranked[len(ranked) // 2])).parent)).result_file == file:
            runs[label] = run
    return runs


def _places_by_label(results: Mapping[str, Result]) -> dict[str, list[str]]:
    """Runs of one name with other settings get rows of their own, named by those settings."""
    namesakes: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for place, result in results.items():
        # A result that lacks a field of the recipe ran with its default.
        settings = flatten(DEFAULTS | result["recipe"])
        namesakes[label_of(result)][place] = {path: json.dumps(value) for path, value in settings.items()}
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    for name, runs in namesakes.items():
        paths = sorted(set().union(*runs.values()))
        differing = [path for path in paths if len({settings.get(path) for settings in runs.values()}) > 1]
        for place, settings in runs.items():
            label = ", ".join([name, *(f"{path}={settings[path]}" for path in differing if path in settings)])
            if (other := groups[label].setdefault(results[place]["seed"], place)) != place:
                raise ValueError(
                    f"{place} and {other} are both {label!r} with one seed, so they cannot be pooled. Report them "
                    "apart, or train with --set name=... to tell them apart."
                )
    return {label: [*groups[label].values()] for label in sorted(groups)}


def cells(groups: Groups, threshold: float) -> list[list[str]]:
    """Return a header and rows of medians. Runs that never reach ``threshold`` count as slower than all that do."""
    to_threshold = [f"Steps to {threshold:g} (range)", f"Seconds to {threshold:g}"]
    rows = [["Run", "Seeds", "Steps", "Seconds", "Final score (range)", *to_threshold]]
    for label, curves in groups.items():
        scores = np.array([curve[-1, 2] for curve in curves])
        reached = np.array([first_reaching(curve, threshold) for curve in curves])
        steps, seconds = np.median([curve[-1, :2] for curve in curves], axis=0)
        at_the_end = [count(steps), f"{seconds:.0f}", _with_range(scores, "{:.2f}".format)]
        rows.append(
            [label, str(len(curves)), *at_the_end, _with_range(reached[:, 0], count), count(np.median(reached[:, 1]))]
        )
    return rows if np.isfinite(threshold) else [row[: -len(to_threshold)] for row in rows]


def table(groups: Groups, threshold: float) -> str:
    """Return :func:`cells` as Markdown."""
    rows = cells(groups, threshold)
    header, *lines = ("| " + " | ".join(map(as_markdown, row)) + " |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *lines]) + "\n"


def as_markdown(text: str) -> str:
    """Return Markdown that shows ``text`` as it is, on one line."""
    # A colon can open an emoji, and a brace one of MyST's roles or substitutions.
    return re.sub(r"[\\|*_`<\[$~&{^]|:(?=\S+:)", r"\\\g<0>", " ".join(text.split()))


def first_reaching(curve: np.ndarray, threshold: float) -> np.ndarray:
    """Return the steps and seconds, or infinities."""
    return next((point[:2] for point in curve if point[2] >= threshold), np.full(2, np.inf))


def count(value: float) -> str:
    if not np.isfinite(value):
        return "never"
    return f"{value / 1e6:.1f}M" if value >= 999_500 else f"{value / 1e3:.0f}k" if value >= 1e4 else f"{value:.0f}"


def _with_range(values: np.ndarray, show: Callable[[float], str]) -> str:
    lowest, highest = show(values.min()), show(values.max())
    return show(np.median(values)) + ("" if lowest == highest else f" ({lowest} to {highest})")
