"""What a window of steps would have earned under another goal."""

from typing import NamedTuple

import numpy as np

from sb3_goalgan.goals.judge import Judge


class Steps(NamedTuple):
    """n windows of L steps, as they really went. Each field has shape (n, L), and the goals (n, L, n_dims)."""

    #: After the step
    achieved: np.ndarray
    desired: np.ndarray
    #: NaN where that was not kept
    paid: np.ndarray
    terminated: np.ndarray
    infos: np.ndarray
    #: False past the end of the trajectory
    valid: np.ndarray


class Outcome(NamedTuple):
    """``rewards`` and whether each step ``counts``, shape (n, L), and whether the last that counts is terminal."""

    rewards: np.ndarray
    counts: np.ndarray
    terminal: np.ndarray


def relabel(steps: Steps, goals: np.ndarray, judge: Judge, gain: float, ends_at_goal: bool) -> Outcome:
    """Replace the goal's part of each reward and of each ending, and keep the rest, such as costs and crashes.

    :param goals: One for each window, shape (n, n_dims)
    :param gain: What the env pays for each unit of ``compute_reward``
    """
    n_dims, both = goals.shape[1], (2, *steps.paid.shape)
    pairs = (
        np.concatenate([steps.achieved, steps.achieved]).reshape(-1, n_dims),
        np.concatenate([goals.repeat(both[2], axis=0), steps.desired.reshape(-1, n_dims)]),
        np.concatenate([steps.infos, steps.infos]).ravel(),
    )
    earned = judge.rewards(*pairs)
    new, real = gain * earned.reshape(both)
    rewards = np.where(np.isnan(steps.paid), new, steps.paid + (new - real))
    counts, ends = steps.valid, steps.terminated
    if ends_at_goal:
        hits, real_hits = judge.reached(*pairs, earned).reshape(both)
        counts, ends = counts & (hits.cumsum(1) == hits), hits | (ends & ~real_hits)
    return Outcome(rewards, counts, (ends & counts).any(1))
