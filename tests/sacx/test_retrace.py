import numpy as np
import pytest
import torch as th
from hypothesis import given
from hypothesis import strategies as st

from sb3_goalgan.sacx.networks import Gaussians, log_tanh_slope
from sb3_goalgan.sacx.retrace import retrace, trace_coefficients
from sb3_goalgan.sacx.scales import RewardScales


@given(st.integers(0, 1000), st.integers(1, 7))
def test_equals_the_sum_of_weighted_td_errors_in_a_naive_loop(seed, length):
    rng = np.random.default_rng(seed)
    rewards, values, q, traces = rng.random((4, 3, length))
    discounts = 0.9 * (rng.random((3, length)) < 0.8)
    expected = q.copy()
    for row in range(3):
        for start in range(length):
            weight = 1.0
            for t in range(start, length):
                weight *= discounts[row, t - 1] * traces[row, t] if t > start else 1
                expected[row, start] += weight * (rewards[row, t] + discounts[row, t] * values[row, t] - q[row, t])
    arrays = (rewards, discounts, values, q[:, 1:], traces[:, 1:])
    np.testing.assert_allclose(retrace(*map(th.tensor, arrays)), expected)


def test_converges_to_the_true_values_of_a_small_mdp_from_off_policy_data():
    rng, gamma = np.random.default_rng(0), 0.8
    moves, rewards = rng.dirichlet(np.ones(3), (3, 2)), np.array([[0, 1], [0.5, 0], [0, 2]])
    target, behaviour = np.array([[0.1, 0.9], [0.8, 0.2], [0.1, 0.9]]), np.array([0.7, 0.3])
    truth = np.linalg.solve(np.eye(6) - gamma * (moves[..., None] * target).reshape(6, 6), rewards.ravel()).reshape(
        3, 2
    )

    actions, states = rng.choice(2, (30_000, 5), p=behaviour), np.zeros((30_000, 6), dtype=int)
    states[:, 0] = rng.integers(3, size=30_000)
    for t in range(5):
        states[:, t + 1] = (rng.random((30_000, 1)) > moves[states[:, t], actions[:, t]].cumsum(1)).sum(1)
    taken, q = (states[:, :-1], actions), np.zeros((3, 2))
    traces = trace_coefficients(th.tensor(target[taken]).log(), th.tensor(behaviour[actions]).log())
    for _ in range(25):
        arrays = (rewards[taken], np.full(actions.shape, gamma), (target * q).sum(1)[states[:, 1:]], q[taken][:, 1:])
        returns, first = retrace(*map(th.tensor, arrays), traces[:, 1:])[:, 0], 2 * states[:, 0] + actions[:, 0]
        q = (np.bincount(first, returns) / np.bincount(first)).reshape(3, 2)
    np.testing.assert_allclose(q, truth, atol=0.05)


def test_traces_are_truncated_ratios_of_densities():
    traces = trace_coefficients(th.tensor([0.2, 0.9]).log(), th.tensor([0.8, 0.3]).log())
    np.testing.assert_allclose(traces, [0.25, 1])


def test_densities_agree_with_torch_and_stay_finite_when_tanh_saturates():
    gaussians = Gaussians(th.randn(2, 5, 6))
    samples, normal = gaussians.sample(), th.distributions.Normal(gaussians.mean, gaussians.log_std.exp())
    th.testing.assert_close(gaussians.log_density(samples), normal.log_prob(samples).sum(-1))
    assert log_tanh_slope(th.tensor([0.5])).item() == pytest.approx(np.log(1 - np.tanh(0.5) ** 2), abs=1e-6)
    assert log_tanh_slope(th.tensor([50.0])).item() == pytest.approx(np.log(4) - 100)


def test_reward_scaling_keeps_the_value_of_finishing():
    scales = RewardScales(np.zeros(3, dtype=bool))
    for _ in range(5):
        paid = scales.update(np.array([[-1, 0, 0], [0, 500, 0]], dtype=np.float32), memory=100)
    assert paid.tolist() == [[False, False, False], [True, True, False]]
    rewards = np.float32([[-1, 0], [0, 500], [0, 0]])
    scaled = scales.scale(rewards, np.array([False, True]), gamma=0.9, tasks=np.arange(3)[:, None])
    np.testing.assert_allclose(scaled, [[0, 10], [0, 1], [0, 0]], rtol=1e-6)
