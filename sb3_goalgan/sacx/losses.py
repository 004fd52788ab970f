"""The losses of all intentions, each on all the data."""

import torch as th

from sb3_goalgan.sacx.buffers import Windows
from sb3_goalgan.sacx.networks import log_tanh_slope
from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.retrace import retrace, trace_coefficients


def critic_loss(
    policy: SACXPolicy, states: th.Tensor, batch: Windows, rewards: th.Tensor, gamma: float, lambda_: float
) -> tuple[th.Tensor, th.Tensor]:
    """Return the squared error against Retrace targets, and the trace coefficients inside trajectories.

    :param states: Network inputs, shape (n, L + 1, n_inputs)
    :param rewards: Scaled to [0, 1], shape (n_tasks, n, L)
    """
    shape, greatest_value = rewards.shape, 1 / (1 - gamma)
    with th.no_grad():
        next_states = states[:, 1:].flatten(0, 1)
        next_actions = policy.distributions(next_states)
        next_values = (
            policy.q_values(next_states, next_actions.sample(), target=True).view(shape).clamp(0, greatest_value)
        )
        next_q = traces = next_values[..., :0]
        if shape[-1] > 1:
            # Each step's successor; the window's last has none, and its entry is dropped below.
            stored = batch.unsquashed.roll(-1, dims=1).flatten(0, 1)
            next_q = policy.q_values(next_states, stored, target=True).view(shape)[..., :-1].clamp(0, greatest_value)
            log_target = next_actions.log_density(stored).view(shape)[..., :-1]
            traces = trace_coefficients(log_target, batch.log_densities[:, 1:], lambda_)
        targets = retrace(rewards, gamma * ~batch.terminated, next_values, next_q, traces * batch.valid[:, 1:])
    q_values = policy.q_values(states[:, :-1].flatten(0, 1), batch.unsquashed.flatten(0, 1)).view(shape)
    return ((q_values - targets).square().mean(0) * batch.valid).sum() / batch.valid.sum(), traces[
        :, batch.valid[:, 1:]
    ]


def actor_loss(policy: SACXPolicy, states: th.Tensor, ent_coef: float) -> th.Tensor:
    """Return -(Q + ``ent_coef`` * entropy), over all intentions. ``states`` has shape (n, n_inputs)."""
    distributions = policy.distributions(states)
    unsquashed = distributions.sample()
    log_densities = distributions.log_density(unsquashed) - log_tanh_slope(unsquashed)
    return (ent_coef * log_densities - policy.q_values(states, unsquashed)).mean()
