"""Evaluation acts as the model does in training."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from sb3_goalgan import CoverageCallback, GoalGANCallback, GoalWrapper, SuccessCallback
from tests.shapes import Filmed, Mover
from tests.toys import QUICK, Walker, small


class Actions(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.taken = []

    def step(self, action):
        self.taken.append(np.copy(action))
        return self.env.step(action)


def test_memory_builds_up_within_an_episode_and_is_cleared_between_two():
    still = {"moved": lambda action: np.zeros(2)}
    model = RecurrentPPO("MultiInputLstmPolicy", GoalWrapper(Mover(**still)), policy_kwargs={"lstm_hidden_size": 4})
    CoverageCallback(env := Actions(GoalWrapper(Mover(**still))), goals=[[2, 2]] * 2).score(model)
    first, second = np.reshape(env.taken, (2, 12, 2))
    np.testing.assert_array_equal(first, second)
    assert (first[0] != first[1]).all()


class Masked(Walker):
    def action_masks(self):
        return np.arange(4) == self.steps % 4


def test_only_allowed_actions_are_taken():
    model = MaskablePPO("MultiInputPolicy", GoalWrapper(Masked(discrete=True)))
    SuccessCallback(env := Actions(Masked(discrete=True)), n_episodes=1, deterministic=False).score(model)
    assert np.array(env.taken).tolist() == [0, 1, 2, 3] * 5


@pytest.mark.parametrize(
    "make", [lambda: GoalWrapper(Filmed()), lambda: VecFrameStack(DummyVecEnv([lambda: GoalWrapper(Mover())]), 2)]
)
def test_images_and_frame_stacks_are_labelled_and_scored(make):
    coverage = CoverageCallback(make(), goals=[[0, 0], [9, 9]])
    model = small(PPO, make()).learn(128, [GoalGANCallback(make(), **QUICK, n_label_goals=1), coverage])
    assert model.goal_curriculum["counters"]["labelling_steps"] == 3 * 12
    assert coverage.success_rates.tolist() == [1, 0]


def test_a_loaded_model_acts_on_the_statistics_that_come_with_the_env_and_leaves_them_alone(tmp_path):
    training = VecNormalize(DummyVecEnv([Walker]))
    small(PPO, training).learn(128).save(tmp_path / "model.zip")
    training.save(tmp_path / "statistics.pkl")
    raw, inner = Actions(Walker()), Actions(Walker())
    SuccessCallback(raw, n_episodes=2).score(PPO.load(tmp_path / "model.zip", training))
    loaded = VecNormalize.load(tmp_path / "statistics.pkl", DummyVecEnv([lambda: inner]))
    SuccessCallback(loaded, n_episodes=2).score(PPO.load(tmp_path / "model.zip"))
    np.testing.assert_array_equal(inner.taken, raw.taken)
    assert loaded.training and loaded.obs_rms["observation"].count == training.obs_rms["observation"].count


@pytest.mark.parametrize("flag", ["success", "is_success"])
def test_a_reported_verdict_counts_for_more_than_the_sign_of_the_reward(flag):
    env = Walker(flag=flag, miss=5.0, horizon=2)
    assert SuccessCallback(env, n_episodes=3).score(small(PPO, Walker())) == 0
