import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.seeding import make_rng


def test_a_constant_axis_is_safe_to_scale_by():
    space = GoalSpace.of(2, [1000, 0.4], [3000, 0.4], 0.05)
    assert (space.centre.tolist(), space.half_width.tolist()) == ([2000, 0.4], [1000, 0.05])


def test_distance_is_in_tolerances_of_each_axis():
    assert GoalSpace.of(2, 0, 100, [10, 0.5]).distance(np.zeros(2), np.array([30, 2])) == pytest.approx(5)


def test_folding_mirrors_goals_at_the_faces():
    np.testing.assert_allclose(
        GoalSpace.of(1, 0, 1, 0.1).fold(np.array([[1.2], [-0.3], [0.5], [9]])), [[0.8], [0.3], [0.5], [0]]
    )


@given(st.integers(1, 6), st.floats(0.1, 20))
def test_goals_around_a_centre_are_within_the_radius_and_the_box(n_dims, radius):
    space = GoalSpace.of(n_dims, -1, 1, 0.1)
    goals = space.sample_around(np.zeros((50, n_dims)), radius, np.random.default_rng(0))
    assert (space.distance(goals, 0) <= radius + 1e-9).all()
    assert (np.abs(goals) <= 1).all()


@pytest.mark.parametrize(
    ("low", "high", "tolerance", "message"),
    [
        ([0, 0, 0], 1, 1, r"`low` has shape \(3,\)"),
        (0, np.inf, 1, "`high`.*not finite"),
        (2, 1, 1, "exceeds"),
        (0, 1, 0, "tolerance"),
    ],
)
def test_bad_bounds_are_named(low, high, tolerance, message):
    with pytest.raises(ValueError, match=message):
        GoalSpace.of(2, low, high, tolerance)


def test_streams_differ_from_the_agents_and_from_each_other():
    draws = [
        rng.random()
        for rng in (np.random.default_rng(3), make_rng(3, "env"), make_rng(3, "goal pool"), make_rng(4, "env"))
    ]
    assert len(set(draws)) == 4
    assert make_rng(3, "env").random() == draws[1]
