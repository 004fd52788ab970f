"""A recipe beside its control, and what their seeds show."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sb3_goalgan.experiments.page import write_page
from sb3_goalgan.experiments.recipe import Recipe, short_id
from sb3_goalgan.experiments.report import count, first_reaching, pool, table, typical_runs
from sb3_goalgan.experiments.results import find_results
from sb3_goalgan.experiments.sweep import folder_name

#: The chance of a verdict where there is no difference.
SIGNIFICANCE = 0.05
#: The fewest seeds on each side that can give one.
LEAST_SEEDS = 4


def control_of(recipe: Recipe) -> tuple[Recipe, str]:
    """Return the recipe without what this package adds to it, and what that is called."""
    if recipe.sampler is not None:
        bare = replace(recipe.with_sampler(None), curriculum={}, n_label_envs=0)
        return replace(bare, name=f"{recipe.name}, no curriculum"), "The curriculum"
    if recipe.algorithm == "sacx":
        changes = {
            "name": f"{recipe.name}, main task only",
            "learner.scheduler": "main",
            "learner.scheduler_kwargs": {},
        }
        return recipe.changed(changes), "Scheduling"
    raise ValueError(
        f"{recipe.name} has neither a curriculum nor a scheduler, so there is nothing to compare. Give an env with "
        "goals and a sampler, or --algorithm sacx."
    )


def report(out: Path, recipe: Recipe, control: Recipe, subject: str, seeds: list[int], threshold: float) -> str:
    """Write ``report.html`` from the runs of these seeds under ``out``, and return its table and its verdict."""
    treated, untreated = (
        find_results(out / folder_name(arm.name, arm.sampler, seed) / "result.json" for seed in seeds).results
        for arm in (recipe, control)
    )
    groups = pool(treated) | pool(untreated)
    ours, theirs = groups.values()
    finding, title = (
        verdict(subject, ours, theirs, threshold),
        f"{short_id(recipe.env_id)}: does {subject.lower()} help?",
    )
    write_page(
        out / "report.html", title, groups, threshold, typical_runs(treated) | typical_runs(untreated), [finding]
    )
    return f"{table(groups, threshold)}\n{finding}"


def verdict(subject: str, treated: list[np.ndarray], control: list[np.ndarray], threshold: float) -> str:
    """Say whether ``subject`` helped. Runs rank by their steps to ``threshold``; those that miss it, by final score."""
    from scipy import stats

    keys = [(steps := first_reaching(run, threshold)[0], -run[-1, 2] * np.isinf(steps)) for run in treated + control]
    ranks = np.array([sorted(keys).index(key) for key in keys])
    ours, theirs = ranks[: len(treated)], ranks[len(treated) :]
    # Permutations count ties rightly, and runs tie often.
    test = stats.PermutationMethod(rng=0)
    if min(len(ours), len(theirs)) < LEAST_SEEDS:
        finding = f"So few seeds cannot tell whether {subject.lower()} helped; that takes {LEAST_SEEDS} on each side."
    elif stats.mannwhitneyu(ours, theirs, method=test).pvalue > SIGNIFICANCE:
        finding = f"These seeds cannot tell whether {subject.lower()} helped."
    else:
        finding = f"{subject} {'helped' if ours.mean() < theirs.mean() else 'did harm'}."
    return f"{finding} With it, {_outcome(treated, threshold)}. Without it, {_outcome(control, threshold)}."


def _outcome(runs: list[np.ndarray], threshold: float) -> str:
    steps = np.array([first_reaching(run, threshold)[0] for run in runs])
    last_steps, _, score = np.median([run[-1] for run in runs], axis=0)
    ending = f"the median score was {score:.2f} after {count(last_steps)} steps"
    if np.isinf(threshold):
        return ending
    reached = f"{np.isfinite(steps).sum()} of {len(runs)} seeds reached {threshold:g}"
    return f"{reached}, " + (
        f"in a median of {count(np.median(steps))} steps" if np.median(steps) < np.inf else f"and {ending}"
    )
