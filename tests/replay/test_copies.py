"""A goal that the observation shows in several places is replaced in all of them, or refused."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

from sb3_goalgan import GoalGANCallback, GoalWrapper
from tests.shapes import Mover, batch_of, collected
from tests.toys import QUICK


class Showing(Mover):
    """Its `state` is its position, a spare hand, and `show(position, goal, hand)`."""

    def extras(self):
        hand = np.sin(7 * self.at[::-1]) + self.np_random.random(2)
        return {"state": np.r_[self.at, hand, self.show(self.at, self.goal, hand)]}


def assert_consistent(obs, show):
    expected = [show(*row) for row in zip(obs["achieved_goal"], obs["desired_goal"], obs["state"][:, 2:4], strict=True)]
    np.testing.assert_allclose(obs["state"][:, 4:], expected, atol=1e-3)
    np.testing.assert_allclose(obs["state"][:, :2], obs["achieved_goal"], atol=1e-5)
    assert (obs["desired_goal"] < 4).all(1).mean() > 0.5


SHOWS = {
    "copy": lambda at, goal, hand: goal,
    "offset": lambda at, goal, hand: at - goal,
    "scaled": lambda at, goal, hand: (goal[::-1] - 5) / 10,
    "distance": lambda at, goal, hand: [np.linalg.norm(goal - at)],
    "direction": lambda at, goal, hand: (goal - at) / max(np.linalg.norm(goal - at), 1e-12),
}


@pytest.mark.parametrize("name", SHOWS)
def test_copies_are_relabelled_without_a_wrapper(name):
    obs, _, next_obs, _, _ = batch_of(collected(Showing(show=SHOWS[name])))
    for part in (obs, next_obs):
        assert_consistent(part, SHOWS[name])


@pytest.mark.parametrize("name", ["copy", "offset"])
def test_exact_copies_are_known_from_the_first_episode(name):
    assert_consistent(batch_of(collected(Showing(show=SHOWS[name]), steps=8))[0], SHOWS[name])


def from_the_hand(at, goal, hand):
    return goal - hand


@pytest.mark.parametrize("show", [*SHOWS.values(), from_the_hand])
def test_with_a_wrapper_every_observation_shows_the_curriculums_goal(show):
    model = collected(GoalWrapper(Showing(show=show)), steps=0).learn(60, GoalGANCallback(**QUICK, task_share=0))
    assert_consistent(batch_of(model)[0], show)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Showing(show=from_the_hand),
        lambda: GoalWrapper(Showing(show=lambda at, goal, hand: np.cos(goal - at))),
    ],
)
def test_a_leak_that_cannot_be_worked_out_is_refused_by_name(make):
    with pytest.raises(ValueError, match=r"leaks into the observation's \['state'\].*`desired_goal` only"):
        batch_of(collected(make()))


def test_entries_that_only_resemble_the_goal_are_left_alone():
    env = Showing(show=lambda at, goal, hand: [7, -at[0], -at[1]], own_goal=lambda rng: np.array([7.0, 0]))
    obs = batch_of(collected(env))[0]
    np.testing.assert_allclose(obs["state"][:, 4:], np.c_[np.full(1500, 7), -obs["achieved_goal"]], atol=1e-5)


@pytest.mark.parametrize(
    "stack",
    [lambda env: VecFrameStack(DummyVecEnv([lambda: env]), 3), lambda env: gym.wrappers.FrameStackObservation(env, 3)],
    ids=["VecFrameStack", "FrameStackObservation"],
)
def test_every_frame_of_a_stack_shows_the_new_goal_and_the_newest_earns_the_reward(stack):
    model = collected(stack(GoalWrapper(Showing(show=SHOWS["offset"]))), steps=0).learn(200, GoalGANCallback(**QUICK))
    obs, _, next_obs, _, rewards = batch_of(model)
    frames, next_frames = ({key: rows.reshape(1500, 3, -1) for key, rows in part.items()} for part in (obs, next_obs))
    goals, shown = frames["desired_goal"], frames["state"].any(2)
    assert ((goals == goals[:, -1:]).all(2) | ~shown).all() and not goals[~shown].any()
    assert_consistent({key: rows[shown] for key, rows in frames.items()}, SHOWS["offset"])
    np.testing.assert_array_equal(rewards + 1, Mover().hits(next_frames["achieved_goal"][:, -1], goals[:, -1]))


class Remembering(Mover):
    """Keeps its goal a second time."""

    def reset(self, **kwargs):
        super().reset(**kwargs)
        self.kept = self.goal.copy()
        return self.observe(), {}


class PaysForTheOld(Remembering):
    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, self.compute_reward(self.at, self.kept, {}) - np.abs(action).sum(), *rest


class ShowsTheOld(Remembering):
    kept = np.zeros(2)

    def extras(self):
        return {"state": self.kept - self.at}


def set_both(env, goal):
    env.goal = env.kept = goal


@pytest.mark.parametrize(
    ("env", "message"), [(PaysForTheOld, "reward did not follow"), (ShowsTheOld, "'state' repeats")]
)
def test_a_cached_target_is_refused_until_set_goal_covers_it(env, message):
    with pytest.raises(ValueError, match=f"{message}.*set_goal="):
        GoalWrapper(env()).survey_goals()
    assert GoalWrapper(env(), set_goal=set_both).survey_goals().echoes is not None
