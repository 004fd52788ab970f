"""From results to a table and curves."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np

from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.results import Result, find_results, label_of

#: For each label, one curve for each seed, with rows of (steps, seconds, score).
Groups = dict[str, list[np.ndarray]]
#: A result that lacks a field of the recipe ran with its default.
_DEFAULTS = {field.name: field.default for field in fields(Recipe) if field.default is not MISSING}


def load_results(paths: Iterable[Path], cpu_time: bool = False) -> Groups:
    """Find the results in or under ``paths``, and group the seeds of each recipe and sampler."""
    found = find_results(paths)
    for sentence in found.left_out:
        warnings.warn(sentence, stacklevel=2)
    return pool(found.results, cpu_time)


def pool(results: Mapping[str, Result], cpu_time: bool = False) -> Groups:
    """Group the seeds of each recipe and sampler. The keys of ``results`` say where each was found."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for place, result in results.items():
        for other in groups[label := label_of(result)]:
            if _DEFAULTS | other["recipe"] != _DEFAULTS | result["recipe"] or other["seed"] == result["seed"]:
                raise ValueError(
                    f"{place} is named {label!r} like another result, but repeats its seed or has other settings, "
                    "so they cannot be pooled. Report them apart, or train with --set name=... to tell them apart."
                )
        groups[label].append(result)
    columns = [0, 2 if cpu_time else 1, 3]
    return {label: [np.array(result["curve"])[:, columns] for result in groups[label]] for label in sorted(groups)}


def table(groups: Groups, threshold: float) -> str:
    """Return a Markdown table of medians. Runs that never reach ``threshold`` count as slower than all that do."""
    lines = [
        f"| Run | Seeds | Steps | Seconds | Final score (range) "
        f"| Steps to {threshold:g} (range) | Seconds to {threshold:g} |",
        "|---" * 7 + "|",
    ]
    for label, curves in groups.items():
        scores = np.array([curve[-1, 2] for curve in curves])
        reached = np.array([_first_reaching(curve, threshold) for curve in curves])
        steps, seconds = np.median([curve[-1, :2] for curve in curves], axis=0)
        cells = [
            as_markdown(label),
            str(len(curves)),
            _count(steps),
            f"{seconds:.0f}",
            _with_range(scores, "{:.2f}".format),
            _with_range(reached[:, 0], _count),
            _count(np.median(reached[:, 1])),
        ]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


def as_markdown(text: str) -> str:
    """Return Markdown that shows ``text`` as it is, on one line."""
    # A colon can open an emoji, and a brace one of MyST's roles or substitutions.
    return re.sub(r"[\\|*_`<\[$~&{^]|:(?=\S+:)", r"\\\g<0>", " ".join(text.split()))


def _first_reaching(curve: np.ndarray, threshold: float) -> np.ndarray:
    return next((point[:2] for point in curve if point[2] >= threshold), np.full(2, np.inf))


def _with_range(values: np.ndarray, show: Callable[[float], str]) -> str:
    lowest, highest = show(values.min()), show(values.max())
    return show(np.median(values)) + ("" if lowest == highest else f" ({lowest} to {highest})")


def _count(value: float) -> str:
    if not np.isfinite(value):
        return "never"
    return f"{value / 1e6:.1f}M" if value >= 999_500 else f"{value / 1e3:.0f}k" if value >= 1e4 else f"{value:.0f}"
