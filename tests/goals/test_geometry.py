"""Axes that are not linear: in a space, as the survey finds them, and in every sampler's goals."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_goalgan import Episodes, GoalSpace, GoalWrapper
from sb3_goalgan.samplers import SAMPLERS, make_sampler
from tests.shapes import Cells, Dial, Gyro, Mover, unit

#: An angle, a whole number, a heading, a quaternion of either sign, and an axis that success ignores.
MIXED = GoalSpace(
    low=np.array([-np.pi, 0, -1, -1, -1, -1, -1, -1, 3]),
    high=np.array([np.pi, 5, 1, 1, 1, 1, 1, 1, 3]),
    tolerance=np.array([0.2, 0.5, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1, np.inf]),
    angles=((0, 2 * np.pi),),
    integers=(1,),
    spheres=((2, 4),),
    antipodal=((4, 8),),
)


def assert_valid(goals):
    assert ((MIXED.low <= goals) & (goals <= MIXED.high)).all()
    np.testing.assert_array_equal(goals[:, 1], goals[:, 1].round())
    for run in (goals[:, 2:4], goals[:, 4:8]):
        np.testing.assert_allclose(np.linalg.norm(run, axis=1), 1)


def test_worked_distances():
    a = np.array([3.1, 2, 1, 0, 1, 0, 0, 0, 3])
    assert MIXED.distance(a, np.array([-3.1, 2, 1, 0, 1, 0, 0, 0, 99])) == pytest.approx((2 * np.pi - 6.2) / 0.2)
    assert MIXED.distance(a, np.array([3.1, 2, 1, 0, -1, 0, 0, 0, 3])) == 0
    assert MIXED.distance(a, np.array([3.1, 3, -1, 0, 1, 0, 0, 0, 3])) == pytest.approx(np.hypot(2, 20))


@given(st.integers(0, 1000))
def test_embedding_keeps_near_distances_and_can_be_undone(seed):
    rng = np.random.default_rng(seed)
    goals = MIXED.sample(50, rng)
    near = MIXED.sample_around(goals, 1, rng)
    for valid in (goals, near, MIXED.lift(rng.normal(size=MIXED.embed(goals).shape)).clip(MIXED.low, MIXED.high)):
        assert_valid(valid)
    embedded = np.linalg.norm(MIXED.embed(goals) - MIXED.embed(near), axis=1)
    np.testing.assert_allclose(embedded, MIXED.distance(goals, near), rtol=0.01)
    np.testing.assert_allclose(MIXED.distance(MIXED.lift(MIXED.embed(goals)), goals), 0, atol=1e-6)


def test_whole_numbers_are_drawn_evenly_and_stay_within_bounds_that_are_not_whole():
    space = replace(GoalSpace.of(1, 0, 3, 0.5), integers=(0,))
    shares = np.bincount(space.sample(8000, np.random.default_rng(0))[:, 0].astype(int)) / 8000
    np.testing.assert_allclose(shares, 0.25, atol=0.02)
    assert replace(space, high=np.array([2.6])).fold(np.array([[2.55]])) <= 2


@pytest.mark.parametrize("name", SAMPLERS)
def test_every_sampler_proposes_valid_goals(name):
    rng, sampler = np.random.default_rng(0), make_sampler(name, **({"gan_steps": 2} if "gan" in name else {}))
    sampler.setup(MIXED, start := MIXED.sample(1, rng), rng)
    for _ in range(3):
        assert_valid(goals := sampler.propose()[:40])
        paths = MIXED.sample_around(start.repeat(160, axis=0), 5, rng).reshape(40, 4, -1)
        sampler.update(Episodes(goals, rng.random(40) < 0.5, np.ones(40), paths, np.full(40, 4)), rng.random(40))


def test_goals_cross_the_seam_of_an_angle_without_scattering_round_the_circle():
    space, rng = replace(GoalSpace.of(1, -np.pi, np.pi, 0.05), angles=((0, 2 * np.pi),)), np.random.default_rng(0)
    sampler, seam = make_sampler("paper-gan", start="radius", gan_steps=10), np.array([[np.pi]])
    sampler.setup(space, seam, rng)
    goals = sampler.propose()
    sampler.update(Episodes(goals, np.ones(300, bool), np.ones(300), goals[:, None], np.ones(300)), np.full(300, 0.5))
    goals = sampler.propose()
    assert np.abs(goals).min() > 2.6
    assert 0.2 < np.mean(goals > 0) < 0.8


def test_the_survey_finds_an_angle_and_its_tolerance():
    space = GoalWrapper(Dial()).survey_goals().space
    assert (space.angles, space.low[0], space.high[0]) == (((0, 360.0),), 0, 360)
    np.testing.assert_allclose(space.tolerance, [10, 0.5], rtol=0.01)


class SignedGyro(Gyro):
    def hits(self, achieved, desired):
        return (achieved * desired).sum(-1) > np.cos(0.2)


@pytest.mark.parametrize(("env", "spheres", "antipodal"), [(Gyro, (), ((0, 4),)), (SignedGyro, ((0, 4),), ())])
def test_the_survey_finds_a_quaternion_and_whether_its_sign_matters(env, spheres, antipodal):
    space = GoalWrapper(env()).survey_goals().space
    assert (space.spheres, space.antipodal, space.angles) == (spheres, antipodal, ())
    np.testing.assert_allclose(space.tolerance, 2 * np.sin(0.1), rtol=0.01)
    assert space.distance(np.array([1.0, 0, 0, 0]), unit(np.array([1, np.tan(0.2), 0, 0]))) == pytest.approx(1, 0.01)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_the_survey_finds_whole_numbers_in_any_type(dtype):
    space = GoalWrapper(Cells(dtype=dtype)).survey_goals().space
    assert (space.integers, space.tolerance.tolist()) == ((0, 1), [0.5, 0.5])


def test_a_forced_goal_is_rounded_to_a_whole_one():
    assert GoalWrapper(Cells()).reset(options={"goal": [-1.8, 2.6]})[0]["desired_goal"].tolist() == [-2, 3]


def test_an_axis_that_success_ignores_is_left_alone():
    facts = GoalWrapper(Mover(n_dims=3, hits=lambda a, b: np.abs(a - b)[..., :2].max(-1) < 0.3)).survey_goals()
    np.testing.assert_allclose(facts.space.tolerance, [0.3, 0.3, np.inf], rtol=0.01)
    assert facts.open_axes.tolist() == [True, True, False]


def test_a_plain_env_has_only_linear_axes():
    space = GoalWrapper(Mover(bounds=(-10, 10))).survey_goals().space
    assert not (space.angles or space.integers or space.spheres or space.antipodal)


def test_goals_that_are_not_vectors_are_refused():
    with pytest.raises(ValueError, match="frame stack outside GoalWrapper"):
        GoalWrapper(gym.wrappers.FrameStackObservation(Mover(), 2))


class DenseDial(Dial):
    distance_threshold = (10, 0.5)

    def compute_reward(self, achieved_goal, desired_goal, info):
        gap = np.abs(achieved_goal - desired_goal)
        return -np.minimum(gap[..., 0], 360 - gap[..., 0]) / 10 - gap[..., 1]


def test_a_dense_reward_shows_an_angle_too_and_success_then_crosses_its_seam():
    env = GoalWrapper(DenseDial())
    assert env.survey_goals().space.angles == ((0, 360.0),)
    env.reset(options={"goal": [355, 0]})
    assert env.step(np.zeros(2))[4]["is_success"]
