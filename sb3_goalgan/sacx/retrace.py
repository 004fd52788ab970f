"""Retrace targets (Munos et al. 2016) for all tasks at once."""

import torch as th


def trace_coefficients(log_target: th.Tensor, log_behaviour: th.Tensor) -> th.Tensor:
    """Return ``min(1, pi / b)`` from the log densities of the same actions."""
    return (log_target - log_behaviour).clamp(max=0).exp()


def retrace(
    rewards: th.Tensor, discounts: th.Tensor, next_values: th.Tensor, next_q: th.Tensor, next_traces: th.Tensor
) -> th.Tensor:
    """Return ``G_t = r_t + discount_t * (V_t+1 + c_t+1 * (G_t+1 - Q_t+1))`` over windows of L steps.

    Time is the last axis, and the leading axes broadcast.

    :param rewards: r_t, shape (..., L)
    :param discounts: gamma, or 0 where step t terminated, shape (..., L)
    :param next_values: The target policy's expected Q in state t+1, shape (..., L)
    :param next_q: Q of the stored action at t+1, shape (..., L - 1)
    :param next_traces: c of the stored action at t+1, or 0 where that is another trajectory, shape (..., L - 1)
    """
    targets = rewards + discounts * next_values
    weights = discounts[..., :-1] * next_traces
    for t in reversed(range(rewards.shape[-1] - 1)):
        targets[..., t] += weights[..., t] * (targets[..., t + 1] - next_q[..., t])
    return targets
