import gymnasium as gym
import numpy as np
import pytest
import torch as th
from hypothesis import given
from hypothesis import strategies as st

from sb3_goalgan.sacx import rewards
from sb3_goalgan.sacx.buffers import SACXBuffer, Step
from sb3_goalgan.sacx.pushes import Pushes
from sb3_goalgan.sacx.schedule import Schedules
from sb3_goalgan.sacx.schedulers import LearnedScheduler, RareScheduler, make_scheduler
from sb3_goalgan.sacx.updates import draw_heads

TASKS = ["main", "a", "b"]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [("uniform", [1 / 3] * 3), ("learned", [1 / 3] * 3), ("main", [1, 0, 0]), ({"main": 1, "b": 3}, [0.25, 0, 0.75])],
)
def test_first_choices(choice, expected):
    np.testing.assert_allclose(make_scheduler(choice, TASKS, {}).probabilities(0, ()), expected)


@pytest.mark.parametrize("scale", [1, 1000])
def test_sac_q_is_a_boltzmann_policy_over_the_latest_returns_of_a_prefix(scale):
    scheduler = LearnedScheduler(2, temperature=1, window=2, uniform_share=0)
    for schedule, value in (((1, 0), 50), ((1, 0), 2), ((1, 0), 4), ((1, 1), 1)):
        scheduler.learn(0, schedule, scale * np.array([0, value]))
    np.testing.assert_allclose(scheduler.values(0, (1,)), [3 * scale, scale])
    # The values differ by 2, with a typical standard error of 0.5, so eta is 2 + 2 * 0.5.
    odds = np.exp(2 / 3)
    np.testing.assert_allclose(scheduler.probabilities(0, (1,)), np.array([odds, 1]) / (odds + 1))
    np.testing.assert_allclose(scheduler.probabilities(0, (0,)), 0.5)


@pytest.mark.parametrize(("advantage", "least", "most"), [(0, 0.2, 0.35), (5, 0.6, 0.84)])
def test_sac_q_follows_a_real_difference_but_not_luck(advantage, least, most):
    rng, greatest_chances = np.random.default_rng(0), []
    for _ in range(20):
        scheduler = LearnedScheduler(5)
        for task in list(range(5)) * 50:
            scheduler.learn(0, (task,), rng.normal([advantage * (task == 0)]))
        greatest_chances.append(scheduler.probabilities(0, ()).max())
    assert least < np.mean(greatest_chances) < most


def test_only_sac_q_passes_over_tasks_that_were_never_paid():
    learned, uniform = LearnedScheduler(3, uniform_share=0.3), make_scheduler("uniform", TASKS, {})
    learned.paid[1] = uniform.paid[1] = True
    np.testing.assert_allclose(learned.probabilities(0, ()), [0.1, 0.8, 0.1])
    np.testing.assert_allclose(uniform.probabilities(0, ()), 1 / 3)


def test_the_rare_scheduler_prefers_what_is_seldom_paid_and_starves_nothing():
    scheduler = RareScheduler(5)
    scheduler.hear(np.array([0, 0, 1, 30, 2000]))
    _, never, fluke, seldom, often = scheduler.probabilities(0, (2,))
    assert seldom > 0.5 > fluke > often > never > 0.015
    assert scheduler.learning_shares([0]).min() > 0.01


def test_once_it_is_paid_the_main_task_gets_most_of_the_acting_and_of_the_learning():
    scheduler = RareScheduler(80)
    scheduler.hear(np.full(80, 300))
    schedules = Schedules(scheduler, [0], 200, switch_every=1, gamma=0.9, rng=np.random.default_rng(0))
    acted = []
    for _ in range(4):
        acted.append(schedules.acting().copy())
        schedules.record(np.zeros((200, 80)), np.zeros(200, dtype=bool))
    assert 0.5 < np.mean(np.equal(acted, 0)) < 0.8
    assert 0.5 < scheduler.learning_shares([0])[0] < 0.8


def test_each_update_has_as_many_heads_whatever_the_tasks_and_gives_each_its_share():
    shares = np.r_[0.5, np.full(100, 0.005)]
    heads = draw_heads(shares, 4000, 16, np.random.default_rng(0))
    assert heads.shape == (4000, 16) and ((heads == 0).sum(1) == 8).all()
    np.testing.assert_allclose(np.bincount(heads.ravel()) / heads.size, shares, rtol=0.2)


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_push_holds_one_axis_for_a_few_steps(share):
    pushes = Pushes(share, n_envs=20, n_actions=3, rng=np.random.default_rng(0))
    means = th.stack([pushes.apply(th.full((20, 3), 9.0)) for _ in range(1000)])
    pushed = means != 9
    assert pushed.sum(2).max() == (share > 0)
    assert pushed.float().mean((0, 1)).tolist() == pytest.approx([share / 3] * 3, abs=0.025)
    kept = (pushed[1:] & (means[1:] == means[:-1])).sum()
    assert kept.item() == pytest.approx(0.75 * pushed.sum().item(), rel=0.03)


def test_schedules_switch_within_an_episode_and_discount_from_each_slot():
    schedules = Schedules(LearnedScheduler(3), [0, 2], 1, switch_every=2, gamma=0.5, rng=np.random.default_rng(1))
    acted = []
    for step in range(5):
        acted.append(int(schedules.acting()[0]))
        finished = schedules.record(np.array([[step == 3, 0, step == 4]], dtype=float), np.array([step == 4]))
    first, second, third = acted[::2]
    assert acted == [first, first, second, second, third]
    assert finished[0].tasks == (first, second, third)
    assert finished[0].returns.T.tolist() == [[0.125, 0.5, 0], [0, 0, 0], [0.0625, 0.25, 1]]


def filled_buffer(n_envs, rows, n_adds, paying):
    """A state is (episode, step); episodes last 10 steps. `paying(episode, step)` is the second task's reward."""
    np.random.seed(0)  # noqa: NPY002
    box = gym.spaces.Box(-np.inf, np.inf, (2,))
    buffer = SACXBuffer(rows * n_envs, box, box, "cpu", n_envs, tasks=TASKS[:2])
    for number in range(n_adds):
        state = np.stack([number // 10 * n_envs + np.arange(n_envs), np.full(n_envs, number % 10)], axis=1).astype(
            np.float32
        )
        paid = np.stack([np.zeros(n_envs, dtype=bool), paying(*state.T)], axis=1)
        dones = np.full(n_envs, number % 10 == 9)
        step = Step(state, state + np.float32([0, 1]), state, state[:, 1], paid.astype(float), dones, dones, [])
        buffer.discoveries.add(*buffer.add_step(step), step.rewards, paid, margins=np.ones(2))
    return buffer


@given(st.integers(1, 4), st.integers(5, 40), st.integers(1, 100), st.integers(1, 6))
def test_windows_stay_inside_their_trajectory(n_envs, rows, n_adds, length):
    buffer = filled_buffer(n_envs, rows, n_adds, lambda episode, step: step >= 2)
    batch = buffer.sample_windows(np.ones(50, dtype=int), length, 0.5)
    states, valid = batch.observations.reshape(50, length + 1, 2), batch.valid
    assert valid[:, 0].all()
    assert (states[..., 0] == states[:, :1, 0]).all()
    np.testing.assert_array_equal(np.diff(states[..., 1]), valid)
    np.testing.assert_array_equal(batch.unsquashed[valid], states[:, :-1][valid])
    np.testing.assert_array_equal(batch.rewards[valid], states[:, :-1, 1][valid] >= 2)
    np.testing.assert_array_equal(batch.terminated[valid], states[:, :-1, 1][valid] == 9)


# The task has 5 discoveries, which earn it half of its share. They cover 35 of 1,000 steps.
@pytest.mark.parametrize(("task", "share", "expected"), [(1, 0, 0.035), (1, 0.8, 0.421), (0, 0.8, 0.035)])
def test_replay_favours_the_steps_before_a_tasks_own_rare_reward(task, share, expected):
    buffer = filled_buffer(2, 1000, 500, lambda episode, step: (episode % 20 == 11) & (step >= 6))
    first = buffer.sample_windows(np.full(20_000, task), 1, share).observations[::2]
    assert ((first[:, 0] % 20 == 11) & (first[:, 1] <= 6)).mean() == pytest.approx(expected, abs=0.01)


def test_the_thirteen_auxiliaries_for_two_objects():
    auxiliaries = rewards.two_object_set([0, 1], slice(2, 5), slice(5, 8), size=0.04, near=0.1, moved=0.01)
    before = np.array([[0, 0, 0, 0, 0, 0, 0, 0], [0, 0, -0.3, 0, 0, 0, 0, 0.1]])
    after = np.array([[0, 1, 0, 0, 0.05, 0, 0, 0], [0, 0, -0.3, 0, 0, 0, 0, 0]])
    paid = [{name for name, reward in auxiliaries.items() if reward(before, None, after)[row]} for row in range(2)]
    assert len(auxiliaries) == 13
    assert paid == [{"touch", "move_1", "close", "above", "above_close"}, {"no_touch", "move_2", "left"}]


def test_generic_auxiliaries_read_dict_observations():
    before, after, sensor = {"x": np.array([[1.0], [3.0]])}, {"x": np.array([[2.0], [1.0]])}, ("x", 0)
    built = (
        rewards.increase(sensor),
        rewards.decrease(sensor, by=1),
        rewards.high(sensor, 1.5),
        rewards.low(sensor, 1.5),
    )
    assert [reward(before, None, after).tolist() for reward in built] == [[True, False], [False, True]] * 2
