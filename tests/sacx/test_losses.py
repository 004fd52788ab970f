"""The critic's loss on worked numbers: two tasks, gamma = 0.5, and three windows of two steps.

Window 0 passes states 0, 1, 2. Window 1 terminates after one step, and window 2 meets the time limit after one.
"""

import math

import pytest
import torch as th

from sb3_goalgan.sacx.losses import Batch, critic_loss
from sb3_goalgan.sacx.networks import Gaussians

STATES = th.tensor([[0, 1, 2], [3, 4, 4], [5, 6, 6]]).float()[..., None]
ACTIONS = th.tensor([[3.0, 1.0], [1.0, 1.0], [1.0, 1.0]])[..., None]
REWARDS = th.tensor([[[0, 1], [1, 1], [0, 0]], [[1, 0], [0, 0], [1, 1]]]).float()
TERMINATED = th.tensor([[False, False], [True, True], [False, False]])
VALID = th.tensor([[True, True], [True, False], [True, False]])
#: The target critic in each state, for an action that the task's own policy draws, and for the stored one.
V = th.tensor([[0.9, 0.4, 0.6, 0.9, 0.9, 0.9, 0.4], [0.9, 0.2, 0.8, 0.9, 0.9, 0.9, 0.2]])
Q = th.tensor([[0.7, 0.2, 0.7, 0.7, 0.7, 0.7, 0.7], [0.7, 0.6, 0.7, 0.7, 0.7, 0.7, 0.7]])
#: With a standard deviation of 1, the action 1 has the peak density under task 0 and half of it under task 1.
MEANS, LOG_PEAK = th.tensor([1, 1 + math.sqrt(2 * math.log(2))]), -0.5 * math.log(2 * math.pi)


class Tables:
    """A policy whose values are looked up. The critic in training says 0.25 everywhere."""

    def __init__(self):
        self.logits = th.full((2, 7), 0.25).logit().requires_grad_()

    def distributions(self, states, heads):
        gaussians = Gaussians(MEANS[heads, None, None, None].expand(*states.shape[:-1], 2))
        gaussians.log_std = th.zeros_like(gaussians.mean)
        return gaussians

    def value_logits(self, states, unsquashed, heads, target=False):
        index = heads[:, None, None], states[..., 0].long()
        return th.where(unsquashed[..., 0] == 1, Q[index], V[index]).logit() if target else self.logits[index]


def evaluate(behaviour_over_peak, length=2):
    """Return the loss, the traces, and the target that each task's value of states 0, 1, 3 and 5 is pulled to."""
    log_densities = LOG_PEAK + th.tensor([[7.0, behaviour_over_peak]] * 3).log()
    steps = [part[:, :length] for part in (ACTIONS, log_densities, TERMINATED, VALID)]
    states, *steps = (th.stack([part, part]) for part in (STATES[:, : length + 1], *steps))
    batch, policy = Batch(th.arange(2), states, *steps[:2], REWARDS[..., :length], *steps[2:]), Tables()
    loss, traces = critic_loss(policy, batch, gamma=0.5)
    loss.backward()
    assert not policy.logits.grad[:, [2, 4, 6]].any()
    # The slope of the cross-entropy is 0.25 - target, and the loss is a mean over tasks and valid steps.
    return loss.item(), traces[:, 0], 0.25 - batch.valid.sum() * policy.logits.grad[:, [0, 1, 3, 5]]


def test_two_step_targets_and_their_cross_entropy():
    loss, traces, targets = evaluate(behaviour_over_peak=2)
    th.testing.assert_close(traces, th.tensor([[0.5], [0.25]]))
    # Rewards count (1 - gamma) times.           task 0                           task 1
    # State 1:                                   0.5 + 0.5 * 0.6                  0 + 0.5 * 0.8
    # State 0, r + 0.5 * (V + c * (G - Q)):      0 + 0.5 * (0.4 + 0.5 * 0.6)      0.5 + 0.5 * (0.2 + 0.25 * -0.2)
    # State 3, terminated:                       0.5                              0
    # State 5, cut off:                          0 + 0.5 * 0.4                    0.5 + 0.5 * 0.2
    th.testing.assert_close(targets, th.tensor([[0.35, 0.8, 0.5, 0.2], [0.575, 0.4, 0, 0.6]]))
    # The mean target is 0.428125, so the loss is 0.428125 * ln 4 + 0.571875 * ln(4 / 3).
    assert loss == pytest.approx(0.758025, abs=1e-5)


def test_an_action_that_the_behaviour_seldom_took_counts_once_at_most():
    _, traces, targets = evaluate(behaviour_over_peak=0.1)
    assert traces.tolist() == [[1], [1]]
    # 0.5 * (0.4 + 0.6), and 0.5 + 0.5 * (0.2 - 0.2)
    th.testing.assert_close(targets[:, 0], th.tensor([0.5, 0.5]))


def test_one_step_targets():
    loss, traces, targets = evaluate(behaviour_over_peak=2, length=1)
    assert traces.numel() == 0
    th.testing.assert_close(targets[:, [0, 2, 3]], th.tensor([[0.2, 0.5, 0.2], [0.6, 0, 0.6]]))
    # 0.35 * ln 4 + 0.65 * ln(4 / 3)
    assert loss == pytest.approx(0.672196, abs=1e-5)
