"""The losses of all intentions, each on all the data."""

import torch as th
from torch import nn

from sb3_goalgan.sacx.buffers import Windows
from sb3_goalgan.sacx.networks import log_tanh_slope
from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.retrace import retrace, trace_coefficients

#: Added inside the logarithm, so that entropy rules where a task's value is next to nothing.
VALUE_FLOOR = 0.01


def critic_loss(
    policy: SACXPolicy, states: th.Tensor, batch: Windows, rewards: th.Tensor, gamma: float
) -> tuple[th.Tensor, th.Tensor]:
    """Return the cross-entropy against Retrace targets, and the trace coefficients inside trajectories.

    :param states: Network inputs, shape (n, L + 1, n_inputs)
    :param rewards: Scaled to [0, 1], shape (n_tasks, n, L)
    """
    shape = rewards.shape
    with th.no_grad():
        next_states = states[:, 1:].flatten(0, 1)
        next_actions = policy.distributions(next_states)
        next_values = policy.value_logits(next_states, next_actions.sample(), target=True).view(shape).sigmoid()
        next_q = traces = next_values[..., :0]
        if shape[-1] > 1:
            stored = batch.unsquashed[:, 1:]
            next_q = policy.value_logits(states[:, 1:-1].flatten(0, 1), stored.flatten(0, 1), target=True)
            next_q = next_q.view(*shape[:-1], -1).sigmoid()
            # The window's last step has no successor, so its entry is dropped.
            log_target = next_actions.log_density(batch.unsquashed.roll(-1, dims=1).flatten(0, 1)).view(shape)[..., :-1]
            traces = trace_coefficients(log_target, batch.log_densities[:, 1:])
        discounts = gamma * ~batch.terminated
        targets = retrace((1 - gamma) * rewards, discounts, next_values, next_q, traces * batch.valid[:, 1:])
    logits = policy.value_logits(states[:, :-1].flatten(0, 1), batch.unsquashed.flatten(0, 1)).view(shape)
    errors = nn.functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (errors.mean(0) * batch.valid).sum() / batch.valid.sum(), traces[:, batch.valid[:, 1:]]


def actor_loss(policy: SACXPolicy, states: th.Tensor, ent_coef: float) -> th.Tensor:
    """Return -(log Q + ``ent_coef`` * entropy), over all intentions. ``states`` has shape (n, n_inputs).

    With the logarithm, a task that is seldom paid pulls on the shared torso as hard as one that is mastered.
    """
    distributions = policy.distributions(states)
    unsquashed = distributions.sample()
    log_densities = distributions.log_density(unsquashed) - log_tanh_slope(unsquashed)
    values = policy.value_logits(states, unsquashed).sigmoid()
    return (ent_coef * log_densities - (values + VALUE_FLOOR).log()).mean()
