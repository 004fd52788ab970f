"""What holds for every env, single and batched."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_goalgan import ActionRepeat
from sb3_goalgan.envs import make_batched

ENV_IDS = [env_id for env_id in gym.registry if env_id.startswith("sb3_goalgan/")]
every_env = pytest.mark.parametrize("env_id", ENV_IDS)
pytestmark = pytest.mark.filterwarnings("ignore:.*Box observation space")


def assert_same(a, b):
    for key in a if isinstance(a, dict) else [slice(None)]:
        np.testing.assert_allclose(a[key], b[key], atol=1e-6)


def test_all_eleven_are_registered():
    assert len(ENV_IDS) == 11


@every_env
def test_passes_both_checkers(env_id):
    gymnasium_check(gym.make(env_id).unwrapped, skip_render_check=True)
    sb3_check(gym.make(env_id).unwrapped)


@pytest.mark.parametrize(
    ("env_id", "repeat"),
    [*((env_id, 1) for env_id in ENV_IDS), ("sb3_goalgan/AntUMaze-v0", 4), ("sb3_goalgan/PointMaze-v0", 4)],
)
def test_batched_equals_single(env_id, repeat):
    batched = make_batched(env_id, 3, seed=7, max_episode_steps=25, action_repeat=repeat)
    singles = DummyVecEnv([lambda: ActionRepeat(gym.make(env_id, max_episode_steps=25), repeat)] * 3)
    singles.seed(7)
    assert_same(batched.reset(), singles.reset())
    n_ended = 0
    for actions in np.random.default_rng(0).uniform(-1, 1, (60, 3, *batched.action_space.shape)).astype(np.float32):
        ours, theirs = batched.step(actions), singles.step(actions)
        for part in range(3):
            assert_same(ours[part], theirs[part])
        for row in np.flatnonzero(ours[2]):
            n_ended += 1
            assert_same(ours[3][row]["terminal_observation"], theirs[3][row]["terminal_observation"])
            for key in ("TimeLimit.truncated", "is_success"):
                assert ours[3][row][key] == theirs[3][row][key]
    assert n_ended >= 6


@every_env
def test_an_action_that_is_not_finite_ends_the_episode_without_a_score(env_id):
    env = gym.make(env_id)
    env.reset(seed=0, options={"goal": np.zeros(2)})
    obs, reward, terminated, _, info = env.step(np.full(env.action_space.shape, np.nan, dtype=np.float32))
    assert (reward, terminated, info["is_success"]) == (0, True, False)
    assert obs in env.observation_space


@pytest.mark.slow
@every_env
def test_renders_a_picture_that_follows_the_state(env_id):
    with gym.make(env_id, render_mode="rgb_array") as env:
        env.reset(seed=0)
        before = env.render()
        for _ in range(20):
            env.step(np.ones(env.action_space.shape, dtype=np.float32))
        assert before.dtype == np.uint8
        assert before.shape[2] == 3
        assert (before != env.render()).any()


def test_batched_observations_are_new_arrays():
    env = make_batched("sb3_goalgan/PointSpiral-v0", 2, seed=0)
    first = env.reset()
    env.step(np.ones((2, 2)))
    assert not first["achieved_goal"].any()


@pytest.mark.parametrize(
    ("args", "message"), [(("CartPole-v1", 2), "make_vec_env"), (("sb3_goalgan/PointMaze-v0", 0), "n_envs")]
)
def test_make_batched_explains_bad_arguments(args, message):
    with pytest.raises(ValueError, match=message):
        make_batched(*args)
