"""From results to a table and curves."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np

from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.run_folder import read_json
from sb3_goalgan.plotting import median_interval

#: For each label, one curve for each seed, with rows of (steps, seconds, score).
Groups = dict[str, list[np.ndarray]]
#: A result that lacks a field of the recipe ran with its default.
_DEFAULTS = {field.name: field.default for field in fields(Recipe) if field.default is not MISSING}


def load_results(paths: Iterable[Path], cpu_time: bool = False) -> Groups:
    """Find the results in or under ``paths``, and group the seeds of each recipe and sampler."""
    found: dict[Path, dict[str, Any]] = {}
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist. Give run folders, folders of them, or result files.")
        found |= {
            file.resolve(): read_json(file) for file in (sorted(path.rglob("*.json")) if path.is_dir() else [path])
        }
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for file, result in found.items():
        if "curve" in result:
            label = result["name"] + (f", {result['sampler']}" if result["sampler"] else "")
            for other in groups[label]:
                if _DEFAULTS | other["recipe"] != _DEFAULTS | result["recipe"] or other["seed"] == result["seed"]:
                    raise ValueError(
                        f"{file} is named {label!r} like another result, but repeats its seed or has other settings, "
                        "so they cannot be pooled. Report them apart, or train with --set name=... to tell them apart."
                    )
            groups[label].append(result)
    if not groups:
        raise ValueError(
            "Found no finished run. Give folders that hold a result.json, or finish the runs with `resume`."
        )
    columns = [0, 2 if cpu_time else 1, 3]
    return {label: [np.array(result["curve"])[:, columns] for result in groups[label]] for label in sorted(groups)}


def table(groups: Groups, threshold: float) -> str:
    """Return a Markdown table of medians. Runs that never reach ``threshold`` count as slower than all that do."""
    lines = [
        f"| Run | Seeds | Steps | Seconds | Final score (range) | 95% interval "
        f"| Steps to {threshold:g} (range) | Seconds to {threshold:g} |",
        "|---" * 8 + "|",
    ]
    for label, curves in groups.items():
        scores = np.array([curve[-1, 2] for curve in curves])
        reached = np.array([_first_reaching(curve, threshold) for curve in curves])
        steps, seconds = np.median([curve[-1, :2] for curve in curves], axis=0)
        cells = [
            re.sub(r"([\\|*_`<\[$])", r"\\\1", " ".join(label.split())),
            str(len(curves)),
            _count(steps),
            f"{seconds:.0f}",
            _with_range(scores, "{:.2f}".format),
            "{:.2f} to {:.2f}".format(*median_interval(scores)) if len(scores) > 1 else "",
            _with_range(reached[:, 0], _count),
            _count(np.median(reached[:, 1])),
        ]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


def _first_reaching(curve: np.ndarray, threshold: float) -> np.ndarray:
    return next((point[:2] for point in curve if point[2] >= threshold), np.full(2, np.inf))


def _with_range(values: np.ndarray, show: Callable[[float], str]) -> str:
    lowest, highest = show(values.min()), show(values.max())
    return show(np.median(values)) + ("" if lowest == highest else f" ({lowest} to {highest})")


def _count(value: float) -> str:
    if not np.isfinite(value):
        return "never"
    return f"{value / 1e6:.1f}M" if value >= 999_500 else f"{value / 1e3:.0f}k" if value >= 1e4 else f"{value:.0f}"
