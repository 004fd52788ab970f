"""What stored steps show about an env, wrappers included, that it does not declare."""

from collections.abc import Callable

import numpy as np

from sb3_goalgan.goals import EnvFacts
from sb3_goalgan.goals.echoes import Echoes, Observations, can_fit, find_echoes, keys_that_betray_the_goal

#: Fewer steps than this can line up by chance.
_LEAST_STEPS = 64


def reward_gain(
    due: np.ndarray, paid: np.ndarray, rewrite: Callable[[float], float] | None, known_gain: float
) -> float:
    """Return what is paid for each unit of ``compute_reward``. A wrapper may scale one and not the other.

    :param due: ``compute_reward`` at some steps
    :param paid: What those steps earned
    :param rewrite: The function of a ``RewardWrapper``, if there is one
    :param known_gain: The answer if these steps give none
    """
    if np.ptp(due) > 0 and len(due) >= _LEAST_STEPS:
        slope = np.cov(due, paid)[0, 1] / np.var(due, ddof=1)
        # Costs that only go along with the goal leave much unexplained, and must not count as its part.
        if slope > 0 and abs(slope - known_gain) * np.ptp(due) > 2 * np.ptp(paid - slope * due) + 1e-5 * np.ptp(due):
            return float(slope)
        if np.allclose(paid, known_gain * due, rtol=1e-5):
            return known_gain
    if rewrite is not None:
        typical, zero = float(np.median(due)), float(rewrite(0.0))
        slope = float(rewrite(1.0)) - zero
        # A wrapper that also rewrites `compute_reward` is in `due` already.
        if slope > 0 and np.median(np.abs(paid - zero - slope * typical)) < np.median(np.abs(paid - typical)):
            return slope
    return known_gain


def goals_end_episodes(hits: np.ndarray, terminated: np.ndarray, is_last: np.ndarray) -> bool | None:
    """Return whether more steps at the goal ended their episode than went on; None if there are none of either."""
    balance = int((hits & terminated).sum() - (hits & ~is_last).sum())
    return balance > 0 if balance else None


def echoes_in(obs: Observations, facts: EnvFacts | None) -> Echoes | None:
    """Return how the observation repeats the goal, or None if it is too early to tell. Raise if none can tell."""
    readers = {} if facts is None else facts.goal_readers
    comparable = {key: mask for key, mask in readers.items() if key in obs and obs[key][0].size == mask.size}
    echoes = find_echoes(obs, comparable)
    unexplained = echoes.unexplained(comparable) + [key for key in readers if key not in {*comparable, *echoes.weights}]
    if unexplained and not can_fit(obs, sum(mask.size for mask in readers.values())):
        return facts.echoes if facts is not None and len(comparable) == len(readers) else None
    refuse_leak(unexplained or keys_that_betray_the_goal(obs, echoes))
    return echoes


def refuse_leak(keys: list[str]) -> None:
    if keys:
        raise ValueError(
            f"The goal leaks into the observation's {keys}, and not as a copy of it, or the offset, distance or "
            "direction to it. Hindsight replay would leave the old goal there. Keep the goal in `desired_goal` only, "
            "and compute such inputs in a features extractor."
        )
