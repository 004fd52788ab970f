import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DDPG, SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from sb3_goalgan import ActionRepeat, AsGoalEnv, GoalGANCallback, GoalWrapper, SuccessCallback, recommended
from sb3_goalgan.envs import make_batched
from tests.shapes import Mover


class Worm(Mover):
    """Each change of its first action carries it 0.05 units, forwards if its second is positive."""

    horizon, unit, leg = 200, 1.0, 0.0

    def own_goal(self, rng):
        return self.unit * np.array([rng.choice([-1, 1]) * rng.uniform(2, 3), 0])

    def moved(self, action):
        stepped, self.leg = action[0] != self.leg, action[0]
        return self.at + np.array([0.05 * self.unit * stepped * np.sign(action[1]), 0])

    def hits(self, achieved, desired):
        return super().hits(achieved / self.unit, desired / self.unit)


class Crawler(Worm):
    """It must swing its leg, and goes further the wider the swing."""

    def extras(self):
        return {"leg": np.array([self.leg])}

    def moved(self, action):
        swing, self.leg = abs(action[0] - self.leg), action[0]
        return self.at + np.array([0.1 * swing * action[1], 0])


class Servo(Mover):
    """It comes to rest under a held action, but as far away as under changing ones."""

    def moved(self, action):
        return self.at + 0.5 * (3 * action - self.at)


class Car(Mover):
    """Held actions drive it in small circles, and changing ones far away."""

    heading = 0.0

    def moved(self, action):
        self.heading += 0.5 * np.sign(action[0])
        return self.at + 0.2 * np.array([np.cos(self.heading), np.sin(self.heading)])


class Faller(Worm):
    def step(self, action):
        obs, reward, _, truncated, info = super().step(action)
        return obs, reward, self.steps > 5, truncated, info


def progress_weight(env, algorithm=DDPG, **overrides):
    return recommended(algorithm, env, **overrides)["replay_buffer_kwargs"].get("progress_weight", 0)


@pytest.mark.parametrize(("unit", "repeat", "weight"), [(1, 1, 15), (100, 1, 0.15), (1, 2, 7.5)])
@pytest.mark.parametrize("algorithm", [DDPG, SAC])
def test_a_random_step_is_worth_the_same_in_any_unit(algorithm, unit, repeat, weight):
    env = ActionRepeat(GoalWrapper(Worm(unit=unit, horizon=400)), repeat)
    assert progress_weight(env, algorithm) == pytest.approx(weight)


@pytest.mark.parametrize(
    "make",
    [Mover, Servo, Car, lambda horizon: Mover(horizon=horizon, moved=lambda action: np.zeros(2))],
    ids=["point", "servo", "car", "object"],
)
def test_other_bodies_have_no_gait(make):
    assert progress_weight(GoalWrapper(make(horizon=200))) == 0


def test_a_body_that_falls_at_once_shows_no_gait():
    assert progress_weight(GoalWrapper(gym.wrappers.TimeLimit(Faller(), 200))) == 0


@pytest.mark.parametrize(
    ("horizon", "overrides"), [(199, {}), (200, {"gait": False}), (200, {"replay_buffer_class": HerReplayBuffer})]
)
def test_the_usual_settings_hold_where_a_gait_is_not_sought(horizon, overrides):
    settings = recommended(DDPG, GoalWrapper(Worm(horizon=horizon)), **overrides)
    assert "progress_weight" not in settings["replay_buffer_kwargs"]
    assert settings["policy_kwargs"]["action_penalty"] == 0.01


def test_overrides_hold_over_the_settings_for_a_gait():
    settings = recommended(DDPG, GoalWrapper(Worm()), gamma=0.9, n_steps=2, policy_kwargs={"action_penalty": 1})
    assert (settings["gamma"], settings["policy_kwargs"]["action_penalty"]) == (0.9, 1)
    assert settings["replay_buffer_kwargs"]["n_steps"] == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda: make_batched("sb3_goalgan/AntUMaze-v0", 2),
        lambda: AsGoalEnv(Worm(), achieved_goal=lambda obs: obs["achieved_goal"], low=-9, high=9, tolerance=0.25),
        lambda: make_vec_env(
            Worm, 2, wrapper_class=GoalWrapper, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
        ),
    ],
    ids=["batched", "plain", "workers"],
)
def test_a_gait_is_found_in_any_kind_of_env(make):
    env = make()
    assert progress_weight(env) > 0
    env.close()


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_batched("sb3_goalgan/AntUMaze-v0", 2, seed=0),
        lambda: make_vec_env(Worm, 2, seed=0, wrapper_class=GoalWrapper),
    ],
)
def test_the_trials_leave_no_trace(make):
    def first_steps(gait):
        env = make()
        recommended(DDPG, env, gait=gait)
        env.action_space.seed(0)
        return [env.reset(), *(env.step(np.array([env.action_space.sample()] * 2))[0] for _ in range(5))]

    np.testing.assert_equal(first_steps(gait=True), first_steps(gait=False))


@pytest.mark.slow
def test_three_lines_learn_a_gait():
    env = make_vec_env(Crawler, 8, wrapper_class=GoalWrapper)
    model = DDPG(env=env, **recommended(DDPG, env, seed=0)).learn(24_000, GoalGANCallback())
    test_env = make_vec_env(Crawler, 10, wrapper_class=GoalWrapper, env_kwargs={"ends": True})
    assert SuccessCallback(test_env, n_episodes=20).score(model) >= 0.8
