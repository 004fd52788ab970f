"""The curriculum with no learning library: a scripted agent in a plain Gymnasium loop."""

from collections import Counter

import numpy as np
import pytest
from stable_baselines3.common.monitor import Monitor

from sb3_goalgan import CurriculumWarning, GoalSpace, GoalWrapper
from sb3_goalgan.curriculum import Curriculum, RoundOptions
from sb3_goalgan.curriculum.onward import plan_exploration
from sb3_goalgan.curriculum.options import Pace
from sb3_goalgan.curriculum.steering import Steering
from sb3_goalgan.goals.exploration import Exploration
from sb3_goalgan.goals.tracker import GoalPool
from sb3_goalgan.samplers import make_sampler
from tests.shapes import Mover

SPACE = GoalSpace.of(2, -9, 9, 0.25)


def play(env, curriculum, n_rounds, act):
    curriculum.offer()
    obs, history = env.reset(seed=0)[0], []
    while len(history) < n_rounds:
        obs, _, terminated, truncated, _ = env.step(act(obs))
        curriculum.count(1, terminated or truncated)
        if terminated or truncated:
            obs = env.reset()[0]
        if curriculum.round_is_over:
            history.append(curriculum.finish_round())
    return history


def towards_the_goal(obs):
    return (5 * (obs["desired_goal"] - obs["achieved_goal"])).clip(-1, 1)


def curriculum_for(env, sampler="goal-gan", **options):
    sampler = make_sampler(sampler, **({"gan_steps": 5} if sampler == "goal-gan" else {}))
    return Curriculum(sampler, env, np.random.default_rng(0), RoundOptions(round_steps=0, **options))


def test_goals_spread_to_the_envs_own_and_the_distance_to_those_falls_to_zero():
    env = GoalWrapper(Mover(horizon=20, ends=True, own_goal=lambda rng: rng.uniform(1.5, 2, 2)))
    history = play(env, curriculum_for(env, round_episodes=20), 6, towards_the_goal)
    distances = [metrics["curriculum/task_distance"] for metrics in history]
    assert distances == sorted(distances, reverse=True)
    assert distances[-1] == 0 < distances[0]
    assert history[-1]["curriculum/task_share"] == pytest.approx(0.9)


@pytest.mark.parametrize(("n_reached", "share"), [(0, 0.1), (25, 0.1), (40, 0.388), (50, 0.9)])
def test_a_learner_that_waits_for_mastery_gets_the_envs_own_goals_by_its_success_alone(n_reached, share):
    all_visited = Steering(np.zeros((4, 2)), np.zeros(4), np.arange(50) < n_reached)
    assert all_visited.task_share(waits_for_mastery=True) == pytest.approx(share)
    assert all_visited.task_share(waits_for_mastery=False) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("act", "cause"), [(towards_the_goal, "finds no new states"), (lambda obs: np.ones(2), "the learner")]
)
def test_a_stall_is_reported_once_with_its_cause(act, cause):
    env = GoalWrapper(Mover(horizon=3), low=-0.6, high=0.6)
    with pytest.warns(CurriculumWarning) as caught:
        play(env, curriculum_for(env, "uniform", round_episodes=8, task_share=0), 70, act)
    (message,) = (str(warning.message) for warning in caught if "stalled" in str(warning.message))
    assert cause in message


@pytest.mark.parametrize(("act", "n_stalls"), [(towards_the_goal, 0), (lambda obs: np.ones(2), 1)])
def test_a_stall_is_reported_where_the_starts_alone_cover_the_envs_own_goals(act, n_stalls, recwarn):
    def anywhere(rng):
        return rng.uniform(-3, 3, 2)

    env = GoalWrapper(Mover(start=anywhere, own_goal=anywhere))
    history = play(env, curriculum_for(env, "uniform", round_episodes=8), 40, act)
    assert history[-1]["curriculum/task_distance"] < 0.1
    stalls = [str(warning.message) for warning in recwarn if "stalled" in str(warning.message)]
    assert ["the learner" in message for message in stalls] == [True] * n_stalls


def test_the_env_judges_which_episodes_began_solved():
    env = GoalWrapper(Mover(hits=lambda a, b: np.abs(a - b).max(-1) < 1, horizon=1))
    env.set_goal_pool(GoalPool(np.array([[0.9, 0.9], [1.1, 0]])))
    for _ in range(12):
        env.reset()
        env.step(np.zeros(2))
    episodes = env.collect_episodes()
    assert episodes.solved_at_start.tolist() == (episodes.goals[:, 0] == 0.9).tolist()


class Echoing(Mover):
    def extras(self):
        return {"way": self.goal - self.at}


@pytest.mark.parametrize("monitor_inside", [True, False])
def test_an_env_that_ends_at_its_goal_explores_on_and_is_never_stepped_past_its_end(monitor_inside):
    inner = Echoing(ends=True, cost=lambda action: 0.5)
    wrapper = GoalWrapper(Monitor(inner) if monitor_inside else inner)
    env = wrapper if monitor_inside else Monitor(wrapper)
    wrapper.set_goal_pool(GoalPool(np.array([[0.6, 0]]), exploration=Exploration(wrapper.survey_goals().space)))
    obs, steps = env.reset(seed=0)[0], []
    while not steps or not any(steps[-1][2:4]):
        steps.append(env.step(towards_the_goal(obs)))
        obs = steps[-1][0]
        np.testing.assert_allclose(obs["way"], obs["desired_goal"] - obs["achieved_goal"], atol=1e-9)
        assert steps[-1][1] == inner.compute_reward(obs["achieved_goal"], obs["desired_goal"], {}) - 0.5
    assert (len(steps), steps[1][1], steps[-1][2]) == (12, -0.5, False)
    assert steps[1][0]["desired_goal"].tolist() == [0.6, 0] != steps[2][0]["desired_goal"].tolist()
    env.reset()
    assert wrapper.collect_episodes().successes.tolist() == [True]


def test_coming_upon_the_envs_own_goal_while_exploring_only_cuts_the_episode_short():
    env = GoalWrapper(Mover(ends=True, own_goal=lambda rng: np.array([0.6, 0])))
    env.set_goal_pool(GoalPool(np.array([[2.0, 0]]), exploration=Exploration(env.survey_goals().space)))
    env.reset()
    env.step(np.array([1.0, 0]))
    _, reward, terminated, truncated, info = env.step(np.array([1.0, 0]))
    assert (reward, terminated, truncated, info["is_success"]) == (-1, False, True, False)


def goals_shown(rules, act, n_steps, goal=(0.6, 0)):
    env = GoalWrapper(Mover(horizon=n_steps))
    env.set_goal_pool(GoalPool(np.array([goal]), exploration=rules))
    obs, shown = env.reset(seed=0)[0], []
    for _ in range(n_steps):
        obs = env.step(act(obs))[0]
        shown.append(obs["desired_goal"])
    env.reset()
    return np.array(shown), env.collect_episodes()


def test_an_agent_on_known_ground_gives_up_and_its_first_goal_stays_failed():
    rules = Exploration(SPACE, patience=3, task_goals=np.array([[0.1, 0]]), task_share=1, task_steps=99)
    shown, episodes = goals_shown(rules, lambda obs: np.zeros(2), 8)
    assert shown[:, 0].tolist() == [0.6] * 5 + [0.1] * 3
    assert episodes.successes.tolist() == [False]


def test_onward_goals_lead_away_from_where_the_agent_has_been():
    shown, _ = goals_shown(Exploration(SPACE, n_directions=30), towards_the_goal, 15, goal=(3, 0.1))
    assert np.linalg.norm(shown[-1] - [2.8, 0.1]) == pytest.approx(10 * 0.25)
    assert shown[-1, 0] > 0.7  # Not back along the way that it came.


def test_onward_goals_may_leave_an_inferred_box_but_not_the_declared_bounds():
    facts = GoalWrapper(Mover(bounds=(-1, 10))).survey_goals()
    space = plan_exploration(facts.space, facts, Pace(3, goal_is_object=False), 0.1, Counter()).space
    assert (facts.space.low.tolist(), space.low.tolist(), space.high.tolist()) == ([0, 0], [-1, -1], [10, 10])


def test_onward_goals_are_feasible_too():
    env = GoalWrapper(Mover(horizon=99), is_feasible=lambda goal: goal[1] >= 0)
    env.set_goal_pool(GoalPool(np.array([[0.1, 0]]), exploration=Exploration(SPACE, steps=0)))
    env.reset(seed=0)
    shown = np.array([env.step(np.zeros(2))[0]["desired_goal"] for _ in range(40)])
    assert shown[:, 1].min() >= 0 < np.ptp(shown[:, 1])
