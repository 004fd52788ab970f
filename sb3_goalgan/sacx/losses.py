"""The losses of an update. It trains a few *heads*, each on windows of its own."""

from typing import NamedTuple

import torch as th
from torch import nn

from sb3_goalgan.sacx.networks import log_tanh_slope
from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.retrace import retrace, trace_coefficients

#: Added inside the logarithm, so that entropy rules where a task's value is next to nothing.
VALUE_FLOOR = 0.01


class Batch(NamedTuple):
    """n windows of L steps for each of m heads. Fields have shape (m, n, L) unless they say otherwise."""

    #: The task of each head, shape (m,). A task may have several.
    heads: th.Tensor
    #: Network inputs, shape (m, n, L + 1, n_inputs)
    states: th.Tensor
    #: Actions before the tanh, shape (m, n, L, n_actions)
    unsquashed: th.Tensor
    log_densities: th.Tensor
    #: Scaled to [0, 1]
    rewards: th.Tensor
    terminated: th.Tensor
    valid: th.Tensor


def critic_loss(policy: SACXPolicy, batch: Batch, gamma: float) -> tuple[th.Tensor, th.Tensor]:
    """Return the cross-entropy against Retrace targets, and the trace coefficients, 0 past a trajectory's end."""
    heads, states, stored, length = batch.heads, batch.states, batch.unsquashed, batch.rewards.shape[2]
    with th.no_grad():
        next_actions = policy.distributions(states[:, :, 1:], heads)
        # One pass gives the values of the policy's own actions, and of the stored ones.
        asked = th.cat([states[:, :, 1:], states[:, :, 1:-1]], 2), th.cat([next_actions.sample(), stored[:, :, 1:]], 2)
        values = policy.value_logits(*asked, heads, target=True).sigmoid()
        # The window's last step has no successor, so its entry is dropped.
        log_target = next_actions.log_density(stored.roll(-1, dims=2))[..., :-1]
        traces = trace_coefficients(log_target, batch.log_densities[..., 1:]) * batch.valid[..., 1:]
        discounts = gamma * ~batch.terminated
        targets = retrace((1 - gamma) * batch.rewards, discounts, values[..., :length], values[..., length:], traces)
    logits = policy.value_logits(states[:, :, :-1], stored, heads)
    errors = nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (errors * batch.valid).sum() / batch.valid.sum(), traces


def actor_loss(policy: SACXPolicy, states: th.Tensor, heads: th.Tensor, ent_coef: float) -> th.Tensor:
    """Return -(log Q + ``ent_coef`` * entropy). ``states`` has shape (m, n, n_inputs).

    With the logarithm, a task that is seldom paid pulls on the shared torso as hard as one that is mastered.
    """
    distributions = policy.distributions(states, heads)
    unsquashed = distributions.sample()
    log_densities = distributions.log_density(unsquashed) - log_tanh_slope(unsquashed)
    values = policy.value_logits(states, unsquashed, heads).sigmoid()
    return (ent_coef * log_densities - (values + VALUE_FLOOR).log()).mean()
