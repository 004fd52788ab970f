"""The model that a buffer serves. SB3 tells a buffer nothing of it, though returns depend on its env and discount."""

import inspect
from typing import Any

import numpy as np
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

#: The attribute of the model that holds (gamma, least return, greatest return), so that it is saved with the weights.
_RANGE = "return_range"


def calling_model() -> OffPolicyAlgorithm | None:
    """Return the model that is building, loading or filling the buffer that asks."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name in ("_setup_model", "load_replay_buffer", "_store_transition"):
            caller = frame.f_locals.get("self")
            return caller if isinstance(caller, OffPolicyAlgorithm) else None
        frame = frame.f_back
    return None


def bound_values(
    model: OffPolicyAlgorithm, returns: np.ndarray, discounts: np.ndarray, usual: np.ndarray | None, ends_at_goal: bool
) -> None:
    """If the policy's values are bounded, let their range hold these targets, and all earlier ones under this discount.

    :param discounts: On the value that follows each return; 0 after the end of an episode
    :param usual: The rewards for a miss and for a hit, if they are sparse. Only then do values start out bounded.
    """
    policy: Any = model.policy
    # The first update has been counted when it asks for its batch.
    may_start = usual is not None and model.gamma < 1 and model._n_updates <= 1
    if not (hasattr(policy, "follows_returns") and policy.follows_returns(may_start)):
        return
    if model.gamma >= 1:
        raise ValueError("This model's values are bounded, which takes a `gamma` below 1. Lower it.")
    values = returns / (1 - discounts)
    if usual is not None:  # A batch need not show every case.
        values = np.append(values, usual / [1 - model.gamma, 1 if ends_at_goal else 1 - model.gamma])
    lowest, highest = float(values.min()), float(values.max())
    gamma, least, greatest = getattr(model, _RANGE, (None, lowest, highest))
    if gamma == model.gamma:
        rounding = 1e-5 * (greatest - least)
        if least - rounding <= lowest and highest <= greatest + rounding:
            return
        lowest, highest = min(least, lowest), max(greatest, highest)
    setattr(model, _RANGE, (model.gamma, lowest, highest))
    policy.set_value_range(lowest, highest)
