import numpy as np
import pytest
import torch as th
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from sb3_goalgan import GoalSpace
from sb3_goalgan.samplers.archive import Archive
from sb3_goalgan.samplers.difficulty import Difficulty, success_rates
from sb3_goalgan.samplers.lsgan import LSGAN, discriminator_loss, generator_loss
from sb3_goalgan.samplers.neighbours import k_nearest


def test_losses_are_those_of_equation_4_5():
    real, labels, fake = th.tensor([0.5, 0.5]), th.tensor([1.0, 0.0]), th.tensor([0.0, -0.5])
    assert discriminator_loss(real, labels, fake).item() == pytest.approx((0.25 + 2.25) / 2 + (1 + 0.25) / 2)
    assert generator_loss(fake).item() == pytest.approx(0.125)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_the_gan_generates_positives_and_scores_negatives_low(optimizer):
    rng = np.random.default_rng(0)
    gan = LSGAN(2, rng, 64, 4e-3, optimizer)
    gan.fit(rng.normal(1, 0.2, (200, 2)), rng.normal(-1, 0.2, (200, 2)), 400)
    np.testing.assert_allclose(gan.sample(500).mean(0), 1, atol=0.25)
    assert gan.discriminator(-th.ones(1, 2)).item() < -0.8


def test_labels_are_those_of_equation_4_4():
    rates = np.array([0, 0.09, 0.1, 0.5, 0.9, 0.91, np.nan])
    assert Difficulty().is_intermediate(rates).tolist() == [False, False, True, True, True, False, False]
    assert Difficulty().is_hard(rates).sum() == 2
    assert Difficulty().is_easy(rates).sum() == 1


def test_enough_rollouts_of_one_goal_need_no_neighbours():
    goals = np.repeat([[0.0], [0.1]], 3, axis=0)
    np.testing.assert_allclose(success_rates(goals, np.array([1, 1, 0, 0, 0, 0]), 3), [2 / 3] * 3 + [0] * 3)


def test_a_deterministic_policy_has_intermediate_goals_at_its_edge():
    goals = np.arange(40.0)[:, None]
    intermediate = Difficulty().is_intermediate(success_rates(goals, goals[:, 0] < 20, 5))
    assert np.flatnonzero(intermediate).tolist() == [18, 19, 20, 21]


@given(st.integers(0, 100), st.integers(1, 30))
def test_the_archive_keeps_its_spacing_its_size_and_every_count(seed, n_dims):
    rng, tolerance = np.random.default_rng(seed), np.geomspace(0.01, 100, n_dims)
    archive = Archive(GoalSpace.of(n_dims, 0, 1, tolerance), spacing=0.5, capacity=60)
    for _ in range(4):
        archive.add(rng.uniform(0, 10, (100, n_dims)) * tolerance)
    assert 1 <= len(archive) <= 60
    assert (pdist(archive.points / tolerance) >= archive.spacing - 1e-9).all()
    assert archive.counts.sum() == 400


def test_a_seldom_visited_spot_beside_busy_ones_does_not_count_as_rare():
    archive = Archive(GoalSpace.of(1, 0, 1, 1), 0.5)
    archive.add(np.array([[0.0]] * 9 + [[1.0], [5.0], [6.0], [9.0]]))
    assert archive.densities(2).tolist() == [10, 10, 2, 2, 2 / 9]


def test_many_zeros_do_not_crash_when_denormals_are_flushed():
    archive = Archive(GoalSpace.of(2, 0, 1, 1), 0.5)
    th.set_flush_denormal(True)
    try:
        archive.add(np.vstack([np.zeros((200, 2)), np.ones((3, 2))]))
    finally:
        th.set_flush_denormal(False)
    assert archive.counts.tolist() == [200, 3]


@pytest.mark.parametrize("n_dims", [1, 8, 9, 30])
@pytest.mark.parametrize(("n_points", "k"), [(100, 1), (100, 5), (3, 5)])
def test_nearest_neighbours_are_exact_in_any_dimension_even_far_from_the_origin(n_dims, n_points, k):
    rng = np.random.default_rng(0)
    points, queries = (rng.normal(1e7, 1, (n, n_dims)) for n in (n_points, 300))
    distances, indices = k_nearest(points, queries, k)
    np.testing.assert_array_equal(indices, cdist(queries, points).argsort(1)[:, :k])
    np.testing.assert_allclose(distances, np.sort(cdist(queries, points))[:, :k], atol=1e-6)
