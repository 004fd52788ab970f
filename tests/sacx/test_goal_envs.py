"""SAC-X on envs with goals."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env

from sb3_goalgan import SACX, GoalGANCallback, GoalWrapper, SuccessCallback
from tests.toys import QUICK, Walker, always_paid


class AtGoal(gym.Wrapper):
    def reset(self, **kwargs):
        self.env.reset(**kwargs)
        walker = self.unwrapped
        walker.x = walker.goal.copy()
        return walker.observe(), {}


def sacx(n_envs=4, env_kwargs=None, **kwargs):
    env = make_vec_env(Walker, n_envs, seed=0, wrapper_class=GoalWrapper, env_kwargs=env_kwargs)
    defaults = {"auxiliary_rewards": {"always": always_paid}, "policy_kwargs": {"net_arch": [32, 32]}, "seed": 0}
    return SACX("MultiInputPolicy", env, **defaults | {"buffer_size": 20_000, "learning_starts": 400} | kwargs)


@pytest.mark.parametrize("ends", [False, True])
def test_only_the_main_task_is_relabelled_and_its_rewards_are_those_of_the_goals_shown(ends):
    buffer = sacx(env_kwargs={"ends": ends}).learn(480).replay_buffer
    batch = buffer.sample_windows(np.repeat([0, 1], 300), 2, 0)
    achieved, desired = (batch.observations[key].reshape(600, 3, 2) for key in ("achieved_goal", "desired_goal"))
    hits, valid = np.linalg.norm(achieved - desired, axis=2)[:300, 1:] < 0.25, batch.valid[:300]
    assert hits[valid].mean() > 0.1
    np.testing.assert_array_equal(batch.rewards[:300][valid], hits[valid])
    np.testing.assert_array_equal(batch.terminated[:300][valid], hits[valid] & ends)
    assert (desired[300:] >= 1).all() and (batch.rewards[300:] == 1).all()


def test_an_episode_that_begins_at_its_goal_is_no_discovery():
    def n_discoveries(hindsight):
        env = gym.wrappers.TransformAction(Walker(horizon=5), np.zeros_like, None)
        model = SACX("MultiInputPolicy", AtGoal(env), auxiliary_rewards={}, hindsight=hindsight, buffer_size=400)
        return model.learn(200).replay_buffer.discoveries.counts[0]

    assert n_discoveries(True) == 0 and n_discoveries(False) > 30


def test_episodes_in_which_an_auxiliary_acted_label_no_goals():
    def labelled(scheduler):
        curriculum = GoalGANCallback(**QUICK)
        sacx(scheduler=scheduler, learning_starts=0, gradient_steps=0).learn(400, curriculum)
        return curriculum.labelled is not None

    assert labelled("main") and not labelled({"always": 1})


@pytest.mark.slow
@pytest.mark.parametrize("with_curriculum", [False, True])
def test_learns_a_goal_env_from_its_sensors(with_curriculum):
    model = sacx(8, {"ends": True}, auxiliary_rewards="sensors", batch_size=128)
    model.learn(10_000, GoalGANCallback() if with_curriculum else None)
    assert SuccessCallback(make_vec_env(Walker, 10, env_kwargs={"ends": True}), n_episodes=30).score(model) > 0.7
