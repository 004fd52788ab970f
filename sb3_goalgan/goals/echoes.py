"""Echoes: entries of an observation that repeat the goal, such as a copy of it or the offset to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sb3_goalgan.goals.space import ACHIEVED, DESIRED, GOAL_KEYS

Observations = Mapping[str, np.ndarray]
#: Wider parts of an observation, such as images, are not searched.
MAX_ENTRIES = 1024
#: A fit counts only with this many more distinct goals than it has freedoms.
_SPARE_GOALS = 8
#: Errors up to this share of an entry's size are rounding in single precision.
_ROUNDING = 2e-6


@dataclass(frozen=True)
class Echoes:
    """For each key, the weight of each of :func:`goal_terms` in each entry, shape (n_terms, n_entries)."""

    weights: dict[str, np.ndarray] = field(default_factory=dict)

    def with_goals(self, obs: Observations, goals: np.ndarray) -> dict[str, np.ndarray]:
        """Return one observation, or a batch, as it would look with other goals."""
        shown = {**obs, DESIRED: goals}
        if self.weights:
            change = goal_terms(obs[ACHIEVED], goals) - goal_terms(obs[ACHIEVED], obs[DESIRED])
            for key, weights in self.weights.items():
                old = np.asarray(obs[key])
                new = old + (change @ weights).reshape(old.shape)
                shown[key] = (new if old.dtype.kind == "f" else new.round()).astype(old.dtype)
        return shown

    def unexplained(self, readers: Mapping[str, np.ndarray]) -> list[str]:
        """Return the keys with masked entries that have no weights."""
        return [
            key
            for key, mask in readers.items()
            if key not in self.weights or (mask.ravel() & ~self.weights[key].any(0)).any()
        ]


def goal_terms(achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
    """What an echo may be made of: the goal, the distance to it and the direction to it."""
    way = np.subtract(desired, achieved, dtype=np.float64)
    distance = np.linalg.norm(way, axis=-1, keepdims=True)
    return np.concatenate([desired, distance, way / np.maximum(distance, 1e-12)], axis=-1)


def can_fit(obs: Observations, n_freedoms: int = 0) -> bool:
    """Whether a batch has enough distinct goals to show more than exact copies."""
    return len(np.unique(obs[DESIRED], axis=0)) > n_freedoms + 3 * obs[DESIRED].shape[1] + _SPARE_GOALS


def find_echoes(obs: Observations, readers: Mapping[str, np.ndarray]) -> Echoes:
    """Find the echoes in a batch of observations.

    :param readers: Masks of entries that are known to depend on the goal. These may depend on the other entries too.
    """
    entries, achieved, desired = _entries(obs), obs[ACHIEVED].astype(float), obs[DESIRED].astype(float)
    known = {key: readers.get(key, np.zeros(rows.shape[1], dtype=bool)).ravel() for key, rows in entries.items()}
    state = np.hstack([achieved, *(rows[:, ~known[key]] for key, rows in entries.items())])
    terms, n_dims, found = goal_terms(achieved, desired), desired.shape[1], {}
    for key, rows in entries.items():
        weights = _exact_copies(rows, achieved, desired)
        # The goal alone comes first: among few states, distance and direction could stand in for it.
        for n_terms in (n_dims, terms.shape[1]) if can_fit(obs) else ():
            for context, wanted in ((achieved, ~known[key]), (state, known[key])):
                columns = np.flatnonzero(wanted & ~weights.any(0))
                if len(rows) > 2 * (context.shape[1] + n_terms) + _SPARE_GOALS:
                    weights[:n_terms, columns] = _exact_weights(rows[:, columns], terms[:, :n_terms], context)
        if weights.any():
            found[key] = weights
    return Echoes(found)


def keys_with_copies(obs: Observations) -> list[str]:
    """Return the keys that hold the whole goal, or the offset or distance to it, unscaled."""
    achieved, desired = obs[ACHIEVED].astype(float), obs[DESIRED].astype(float)
    return [key for key, rows in _entries(obs).items() if _exact_copies(rows, achieved, desired).any()]


def keys_that_betray_the_goal(obs: Observations, echoes: Echoes) -> list[str]:
    """Return the keys whose entries, other than ``echoes``, add up to the goal, as a hand and its offset to it do."""
    betraying = []
    for key, rows in _entries(obs).items():
        rest = rows[:, ~echoes.weights[key].any(0)] if key in echoes.weights else rows
        if can_fit(obs, rest.shape[1]) and _exact_weights(obs[DESIRED].astype(float), rest, obs[ACHIEVED]).any():
            betraying.append(key)
    return betraying


def _entries(obs: Observations) -> dict[str, np.ndarray]:
    return {
        key: rows.reshape(len(rows), -1).astype(float)
        for key, rows in obs.items()
        if key not in GOAL_KEYS and rows[0].size <= MAX_ENTRIES
    }


def _exact_copies(rows: np.ndarray, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
    """Return the weights of runs that are the whole goal, the offset either way, or the distance.

    One episode shows these.
    """
    n_dims, way = desired.shape[1], desired - achieved
    weights = np.zeros((2 * n_dims + 1, rows.shape[1]))
    if not (desired.any() and way.any()):
        return weights  # The run could as well be the position.
    distance = np.linalg.norm(way, axis=1, keepdims=True)
    slack = _ROUNDING * np.abs(desired).max()
    for first_term, sign, copy in ((0, 1, desired), (0, 1, way), (0, -1, -way), (n_dims, 1, distance)):
        width = copy.shape[1]
        for start in np.flatnonzero(np.abs(rows[0] - copy[0, 0]) <= slack):
            run = slice(start, start + width)
            if rows[:, run].shape == copy.shape and np.allclose(rows[:, run], copy, rtol=_ROUNDING, atol=slack):
                weights[first_term : first_term + width, run] = sign * np.eye(width)
    return weights


def _exact_weights(targets: np.ndarray, terms: np.ndarray, context: np.ndarray) -> np.ndarray:
    """Return the weights of ``terms`` in each target that is linear in them and ``context``, but not in that alone."""
    inputs = np.hstack([terms, context])
    inputs, centred = inputs - inputs.mean(0), targets - targets.mean(0)
    units = np.maximum(inputs.std(0), 1e-12)

    def fit(first_input: int) -> tuple[np.ndarray, np.ndarray]:
        # Half of the rows are held out: any few odd ones, such as those in which an object moves, could be fitted.
        scaled = np.column_stack([(inputs / units)[:, first_input:], np.ones(len(inputs))])
        weights = np.linalg.lstsq(scaled[::2], centred[::2], rcond=1e-6)[0]
        return weights, np.abs(centred - scaled @ weights)

    (weights, errors), (_, errors_without) = fit(0), fit(terms.shape[1])
    gap = np.minimum(errors_without[::2].max(0), errors_without[1::2].max(0))
    exact = (errors.max(0) < 1e-3 * gap) & (gap > 100 * _ROUNDING * np.abs(targets).max(0))
    return (weights[:-1] / units[:, None])[: terms.shape[1]] * exact
