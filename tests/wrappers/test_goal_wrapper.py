import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_goalgan import AsGoalEnv, GoalWrapper
from sb3_goalgan.goals import Source
from sb3_goalgan.goals.tracker import GoalPool
from tests.toys import HiddenGoalWalker, Walker, first_two, set_target

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(Box observation space|different from the unwrapped|not having a spec|symmetric and normalized)"
)
RIGHT = np.array([1.0, 0.0])


def pendulum(**kwargs):
    return AsGoalEnv(
        gym.make("Pendulum-v1"), **{"achieved_goal": first_two, "low": -1, "high": 1, "tolerance": 0.1, **kwargs}
    )


@pytest.mark.parametrize("make", [lambda: GoalWrapper(Walker()), pendulum, lambda: GoalWrapper(pendulum())])
def test_passes_both_checkers_with_a_pool(make):
    env = make()
    env.set_goal_pool(GoalPool(np.random.default_rng(0).uniform(-1, 1, (9, 2))))
    gymnasium_check(env, skip_render_check=True)
    sb3_check(env)


def test_the_envs_own_goals_pass_through_until_a_pool_arrives():
    wrapped, bare = GoalWrapper(Walker()), Walker()
    for seed in (5, None, None):
        np.testing.assert_array_equal(
            wrapped.reset(seed=seed)[0]["desired_goal"], bare.reset(seed=seed)[0]["desired_goal"]
        )


@pytest.mark.parametrize("monitor_inside", [True, False])
def test_reward_termination_success_and_monitor_all_mean_the_written_goal(monitor_inside):
    env = GoalWrapper(Monitor(Walker(ends=True))) if monitor_inside else Monitor(GoalWrapper(Walker(ends=True)))
    assert env.reset(seed=0, options={"goal": [0.6, 0]})[0]["desired_goal"].tolist() == [0.6, 0]
    assert env.step(RIGHT)[1:3] == (0, False)
    _, reward, terminated, _, info = env.step(RIGHT)
    assert (reward, terminated, info["is_success"], info["success"], info["episode"]["r"]) == (1, True, True, True, 1)


@pytest.mark.parametrize(
    "kwargs", [{"flag": "success"}, {"flag": None}, {"flag": None, "miss": -1.0, "hit": 0.0}, {"dense": True}]
)
def test_success_is_read_whatever_the_key_or_the_reward(kwargs):
    env = GoalWrapper(Walker(**kwargs))
    env.reset(options={"goal": [0.6, 0]})
    assert [env.step(RIGHT)[4]["is_success"] for _ in range(5)] == [False, True, True, True, False]


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1000, 5e4), (0.01, 1.4), (np.array([1000, 0.01]), 0)])
def test_the_survey_finds_bounds_and_tolerance_in_any_unit(unit, offset):
    survey = GoalWrapper(Walker(unit=unit, offset=offset, miss=-1.0, hit=0.0)).survey_goals()
    np.testing.assert_allclose(survey.space.tolerance / unit, 0.25, rtol=0.05)
    np.testing.assert_allclose((survey.space.low - offset) / unit, 0, atol=1e-6)
    np.testing.assert_allclose((survey.space.high - offset) / unit, 2, atol=0.1)
    assert survey.reward_range == (-1, 0)
    assert survey.open_axes.all()


def test_the_survey_leaves_the_envs_random_stream_alone():
    surveyed, untouched = GoalWrapper(Walker()), GoalWrapper(Walker())
    for env in (surveyed, untouched):
        env.reset(seed=1)
    surveyed.survey_goals()
    np.testing.assert_array_equal(surveyed.reset()[0]["desired_goal"], untouched.reset()[0]["desired_goal"])


def test_a_dense_reward_needs_a_tolerance():
    with pytest.raises(ValueError, match="tolerance="):
        GoalWrapper(Walker(dense=True)).survey_goals()
    survey = GoalWrapper(Walker(dense=True), tolerance=0.25).survey_goals()
    assert (survey.reward_range, survey.space.tolerance.tolist()) == (None, [0.25, 0.25])


def test_a_goal_that_does_not_hold_is_an_error_with_a_remedy():
    env = GoalWrapper(HiddenGoalWalker())
    with pytest.raises(ValueError, match="set_goal="):
        env.survey_goals()
    env.reset(options={"goal": [0.2, 0]})
    with pytest.raises(ValueError, match="set_goal="):
        env.step(RIGHT)


@pytest.mark.parametrize("hook", [set_target, "tests.toys:set_target"])
def test_set_goal_covers_any_other_env(hook):
    env = GoalWrapper(HiddenGoalWalker(), set_goal=hook)
    env.reset(options={"goal": [0.2, 0]})
    assert env.step(RIGHT)[1] == 1


def test_infeasible_goals_are_dropped():
    env = GoalWrapper(Walker(), is_feasible=lambda goal: goal[0] > 0)
    env.set_goal_pool(GoalPool(np.array([[-1.0, 0], [0.5, 0]])))
    assert {env.reset()[0]["desired_goal"][0] for _ in range(20)} == {0.5}
    env.set_goal_pool(GoalPool(np.array([[-1.0, 0]])))
    assert env.reset()[0]["desired_goal"][0] >= 1


def test_an_episode_is_filed_under_its_own_goal_even_if_an_outer_wrapper_ends_it():
    env = DummyVecEnv([lambda: gym.wrappers.TimeLimit(GoalWrapper(Walker()), 5)])
    env.env_method("set_goal_pool", GoalPool(np.array([[0.4, 0.0]])))
    env.reset()
    env.env_method("set_goal_pool", GoalPool(np.array([[-1.0, 0.0]])))
    infos = [env.step(RIGHT[None])[3][0] for _ in range(10)]
    assert infos[4]["terminal_observation"]["desired_goal"].tolist() == [0.4, 0]
    (episodes,) = env.env_method("collect_episodes")
    assert (episodes.goals[:, 0].tolist(), episodes.successes.tolist()) == ([0.4, -1], [True, False])
    assert (episodes.sources == Source.CURRICULUM).all()
    np.testing.assert_allclose(episodes.paths[0, [0, -1]], [[0, 0], [1, 0]])


def test_a_wrapped_env_can_be_rebuilt_from_its_spec():
    env = GoalWrapper(gym.make("sb3_goalgan/PointMaze-v0"), low=np.zeros(2), high=np.ones(2))
    rebuilt = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert rebuilt.survey_goals().space.high.tolist() == [1, 1]


def test_as_goal_env_pays_the_indicator_and_ends_at_the_goal():
    env = pendulum(tolerance=0.3)
    start = env.reset(seed=0)[0]["achieved_goal"]
    for goal, expected in ((start, (1, True)), (-start, (0, False))):
        env.reset(seed=0, options={"goal": goal})
        assert env.step(np.zeros(1))[1:3] == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: GoalWrapper(gym.make("Pendulum-v1")), "no goals.*AsGoalEnv"),
        (lambda: GoalWrapper(DummyVecEnv([Walker])), "wrapper_class=GoalWrapper"),
        (lambda: GoalWrapper(Walker(), low=[0, 0, 0], high=[1, 1, 1]), r"`low` has shape \(3,\).*2 goal axes"),
        (lambda: GoalWrapper(Walker(), low=[0, 0]), "Give both"),
        (lambda: GoalWrapper(Walker()).reset(options={"goal": [1, 2, 3]}), "each with 2 numbers"),
        (lambda: pendulum(high=[1, 1, 1]), r"`high` has shape \(3,\)"),
        (
            lambda: AsGoalEnv(Monitor(gym.make("Pendulum-v1")), achieved_goal=first_two, low=0, high=1, tolerance=1),
            "Monitor outside",
        ),
    ],
)
def test_bad_input_names_cause_and_remedy(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
