import numpy as np
import pytest

from sb3_goalgan.sacx.scales import RewardScales


def after(steps, memory=1000, is_reading=False):
    """A step is one reward, or a list with one for each env."""
    scales = RewardScales(np.array([is_reading]))
    for step in steps:
        scales.update(np.float32(step).reshape(-1, 1), memory)
    return scales


def scaled(scales, *rewards, terminated=False):
    return scales.scale(np.float32(rewards), np.array(terminated), 0.9, tasks=np.array(0)).tolist()


def test_a_sparse_reward_counts_in_full_from_its_first_payment_and_after_its_last():
    assert scaled(after([0] * 20 + [500]), 0, 500) == [0, 1]
    assert scaled(after([500] + [0] * 50, memory=10), 0, 500) == [0, 1]


def test_an_episode_that_ends_is_credited_with_the_zeros_after_it():
    # With costs of 1, a reward of 0 scales to 1, and 0.9 + 0.81 + ... is 9.
    assert scaled(after([-1] * 10), -1, 0, terminated=True) == pytest.approx([9, 10])


@pytest.mark.parametrize("n_envs", [1, 16])
def test_an_odd_penalty_counts_as_the_lowest_usual_reward(n_envs):
    assert scaled(after([[-1e4] * n_envs] + [-1, 3] * 10), -1e4, -1, 0, 3) == [0, 0, 0.25, 1]


def test_an_odd_bonus_stays_the_best_reward_and_leaves_the_others_a_third_of_the_scale():
    scales = after([1e4] + [-2, 0] * 10)
    assert scaled(scales, -2, 0, 1e4) == pytest.approx([0, 1 / 3, 1])
    assert scales.update(np.float32([[-1.5], [-0.5]]), 1000).tolist() == [[False], [True]]


def test_a_large_reward_that_recurs_counts_in_full():
    assert scaled(after([-100, 1, 1, 1] * 5), -100, 1) == [0, 1]
    assert scaled(after([-100, 1, 1, 1] * 5), 0) == pytest.approx([100 / 101])


@pytest.mark.parametrize("start", [0, 13, 29])
def test_rewards_count_while_they_can_be_replayed_and_not_for_ever(start):
    burst = [1] * start + [-9] * 5 + [1] * 5
    assert scaled(after(burst + [1] * 20, memory=30), 0) == pytest.approx([0.9])
    assert scaled(after(burst + [1] * 55, memory=30), 0) == [0]


def test_a_bonus_that_ends_the_episode_is_weighed_against_the_costs_that_it_saves():
    scales = after([])
    for reward, terminated in [(-1, False)] * 9 + [(30, True)]:
        scales.update(scales.rates(np.float32([[reward]]), np.array(terminated), gamma=0.9), 1000)
    # It is worth 3 a step for ever, which one payment stretches the scale by at most two usual ranges to show.
    assert scaled(scales, -1, 0) == pytest.approx([0, 1 / 3])
    assert scaled(scales, 30, terminated=True) == pytest.approx([10])


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (-500, 20), (3, 1e-3)])
def test_a_reading_pays_between_its_mean_and_its_record_at_any_scale(offset, unit):
    scales = after((offset + unit * np.tile([-1, 0, 1], 400)).tolist(), is_reading=True)
    levels = scaled(scales, *(offset + unit * np.array([-1, 0.1, 0.575, 1, 9])))
    assert levels == pytest.approx([0, 0, 0.5, 1, 1], abs=0.01)


def test_a_reading_that_never_changes_never_pays():
    scales = after([0.3] * 50, is_reading=True)
    assert scaled(scales, 0.3) == [0] and not scales.update(np.float32([[0.3]]), 1000).any()
