import gymnasium as gym
import numpy as np
import pytest
import torch as th
from sb3_contrib import TQC, TRPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

from sb3_goalgan import GoalGANCallback, GoalWrapper, HindsightReplayBuffer, SuccessCallback, recommended
from sb3_goalgan.envs import make_batched
from tests.shapes import Cells, Dial, Filmed, Gyro, Mover
from tests.toys import Pusher, Walker


class Tiles(Cells):
    def __init__(self):
        super().__init__(moved=lambda action: (self.at + np.round(action)).clip(0, 6))
        tiles = gym.spaces.MultiDiscrete([10, 10], np.int32)
        self.observation_space = gym.spaces.Dict(achieved_goal=tiles, desired_goal=tiles)


def envs(make=Walker, n=2, **kwargs):
    return make_vec_env(make, n, wrapper_class=GoalWrapper, env_kwargs=kwargs)


def briefly(algorithm, env, **overrides):
    short = {"n_steps": 64} if algorithm in (PPO, TRPO) else {"learning_starts": 100, "gradient_steps": 2}
    model = algorithm(env=env, **recommended(algorithm, env, seed=0, **short | overrides))
    before = model.policy.parameters_to_vector()
    model.learn(160, GoalGANCallback(round_episodes=2, round_steps=0, gan_steps=2))
    after = model.policy.parameters_to_vector()
    assert np.isfinite(after).all() and (after != before).any()
    return model


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [DDPG, TD3, SAC, TQC, DQN, PPO, TRPO])
def test_each_stock_class_trains_acts_without_an_env_and_goes_on_with_another_number(algorithm, tmp_path):
    kwargs = {"discrete": algorithm is DQN, "unit": 50.0}
    model, obs = briefly(algorithm, envs(**kwargs)), Walker(**kwargs).reset(seed=0)[0]
    assert type(model) is algorithm
    model.save(tmp_path / "model.zip")
    loaded = algorithm.load(tmp_path / "model.zip")
    np.testing.assert_array_equal(loaded.predict(obs, deterministic=True)[0], model.predict(obs, deterministic=True)[0])
    loaded = algorithm.load(tmp_path / "model.zip", envs(n=3, **kwargs))
    loaded.learn(30, GoalGANCallback(), reset_num_timesteps=False)
    assert loaded._n_updates > model._n_updates


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        Mover,
        lambda: GoalWrapper(Dial()),
        lambda: GoalWrapper(Gyro()),
        lambda: GoalWrapper(Cells()),
        lambda: GoalWrapper(Tiles()),
        lambda: gym.wrappers.FrameStackObservation(GoalWrapper(Pusher()), 2),
        lambda: GoalWrapper(Filmed()),
        lambda: GoalWrapper(Walker(dense=True), tolerance=0.25),
        lambda: VecFrameStack(envs(Pusher), 2),
        lambda: VecNormalize(envs(Pusher), norm_obs_keys=["robot"], norm_reward=False),
        lambda: make_batched("sb3_goalgan/PointMaze-v0", 2, action_repeat=4),
        lambda: make_vec_env(
            Pusher, 2, wrapper_class=GoalWrapper, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
        ),
    ],
    ids=[
        "unwrapped",
        "angle",
        "quaternion",
        "cells",
        "tiles",
        "frames",
        "image",
        "dense",
        "stack",
        "normalised",
        "batched",
        "workers",
    ],
)
def test_any_kind_of_goal_env_trains(make):
    env = make()
    if isinstance(env, Mover):
        assert recommended(DDPG, env)["gamma"] == pytest.approx(1 - 2 / 12)
    else:
        briefly(DDPG, env, batch_size=16).env.close()


@pytest.mark.parametrize(
    ("horizon", "gamma", "stride"), [(2, 0.5, 3), (50, 0.96, 3), (400, 0.995, 10), (2000, 0.999, 15)]
)
@pytest.mark.parametrize("declared", [True, False])
def test_worked_rules(horizon, gamma, stride, declared):
    env = gym.wrappers.TimeLimit(Walker(horizon=10**6), horizon) if declared else Walker(horizon=horizon)
    settings = recommended(DDPG, GoalWrapper(env))
    assert (settings["gamma"], settings["train_freq"]) == (pytest.approx(gamma), stride + 1)
    assert (settings["replay_buffer_kwargs"]["n_steps"], settings["action_noise"].theta) == (stride, 1 / stride)


def test_on_policy_scales_are_the_mean_over_the_first_batch_of_each_update():
    env = envs()
    policy = PPO(env=env, **recommended(PPO, env)).policy
    features, obs = policy.features_extractor, policy.obs_to_tensor(env.reset())[0]

    def show(centre, spread):
        rows = th.tensor([[centre - spread], [centre + spread]])
        features(obs | {"observation": rows.expand_as(obs["observation"])})

    show(50.0, 50.0)  # A model that has just been built or loaded is in training mode, but in no update.
    for centre, spread in ((1.0, 1.0), (5.0, 3.0)):
        policy.set_training_mode(True)
        show(centre, spread)
        show(50.0, 50.0)
        policy.set_training_mode(False)
        show(50.0, 50.0)
    assert (features.typical == 3).all() and (features.gain == 0.5).all()


@pytest.mark.parametrize("algorithm", [PPO, DDPG])
def test_only_an_on_policy_learner_waits_for_mastery(algorithm):
    env, callback = envs(), GoalGANCallback()
    algorithm(env=env, **recommended(algorithm, env)).learn(0, callback)
    assert callback.state.waits_for_mastery == (algorithm is PPO)


def test_a_new_discount_reaches_the_returns_and_the_range_of_values():
    model = briefly(DDPG, envs(Mover), gamma=0.75)
    assert model.replay_buffer.sample(300).rewards.min() == -(1 + 0.75 + 0.75**2)
    assert model.critic.value_range.tolist() == pytest.approx([-4, 0])


def test_nested_overrides_keep_the_rest():
    model = briefly(DDPG, envs(), policy_kwargs={"net_arch": [7]}, replay_buffer_kwargs={"future_share": 0.5})
    assert (model.actor.mu[0].out_features, model.actor.features_extractor.is_measured) == (7, True)
    assert (model.replay_buffer.future_share, model.replay_buffer.n_steps) == (0.5, 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        {"policy": "MultiInputPolicy"},
        {"replay_buffer_class": HerReplayBuffer},
        {"replay_buffer_class": HindsightReplayBuffer},
        {"replay_buffer_class": None},
        {"action_noise": None, "n_steps": 2},
        {"policy_kwargs": {"features_extractor_class": CombinedExtractor, "optimizer_class": th.optim.SGD}},
    ],
    ids=str,
)
def test_any_of_our_parts_can_be_replaced(overrides):
    briefly(DDPG, envs(), **overrides)


def test_the_buffer_stays_under_two_gigabytes():
    env = GoalWrapper(Mover(extras=lambda: {"lidar": np.zeros(5000)}))
    size = recommended(DDPG, env)["buffer_size"]
    assert 1.5e9 < size * DDPG(env=env, **recommended(DDPG, env, buffer_size=99)).replay_buffer._store.row_bytes < 2e9


@pytest.mark.parametrize(
    ("algorithm", "make", "overrides", "message"),
    [
        (DDPG, lambda: gym.make("Pendulum-v1"), {}, "no goals.*AsGoalEnv"),
        (SAC, lambda: envs(discrete=True), {}, "continuous actions.*DQN"),
        (DQN, envs, {}, "Discrete actions.*DDPG"),
        (A2C, envs, {}, "no recommended settings.*DDPG, TD3"),
        ("ddpg", envs, {}, "Give one of the classes"),
        (DDPG, lambda: "FetchPush-v4", {}, "Give the env itself"),
        (DDPG, envs, {"gama": 0.9}, "Did you mean 'gamma'"),
        (PPO, envs, {"effector": False}, "override of PPO"),
        (DDPG, envs, {"gait": "no"}, "`gait` is 'no'. Give False"),
        (DDPG, envs, {"gamma": 1.5}, "`gamma` is 1.5"),
        (DDPG, lambda: envs(Pusher), {"effector": ("robot", slice(1, 3))}, "slice of 2 entries.*'robot': 2"),
        (DDPG, lambda: envs(horizon=10**9), {}, "no time limit.*max_episode_steps"),
    ],
)
def test_bad_input_names_cause_and_remedy(algorithm, make, overrides, message):
    with pytest.raises((ValueError, TypeError), match=message):
        recommended(algorithm, make(), **overrides)


def measured(make, steps=1300, **overrides):
    env = envs(make, 4)
    return DDPG(env=env, **recommended(DDPG, env, seed=0, gradient_steps=1, **overrides)).learn(steps)


def test_the_effector_its_actions_and_the_scales_are_measured():
    model = measured(Pusher)
    features, servo = model.critic_target.features_extractor, model.replay_buffer.scene().servo
    assert features.contact.effector == slice(2, 4)
    assert servo.idle.tolist() == [False, False, True]
    np.testing.assert_allclose(servo.inverse, [[10, 0, 0], [0, 10, 0]], atol=1e-3)
    assert servo.closest == pytest.approx(0.15, abs=1e-3)
    np.testing.assert_allclose(1 / features.gain[:2].cpu(), 300, rtol=0.1)  # Of a uniform spread of 900.


@pytest.mark.parametrize(
    ("make", "effector", "found"),
    [(Walker, True, None), (Pusher, False, None), (Pusher, ("fan", slice(0, 2)), slice(0, 2))],
)
def test_there_is_an_effector_only_for_an_object_and_the_user_has_the_last_word(make, effector, found):
    contact = measured(make, effector=effector).actor.features_extractor.contact
    assert (contact and contact.effector) == found


@pytest.mark.slow
def test_play_moves_the_object_far_more_often_than_noise_does():
    moved = {}
    for effector in (True, False):
        store = measured(Pusher, 3600, effector=effector, learning_rate=0.0).replay_buffer._store
        rings, _, last = store.latest(2000)
        ends = store.take("achieved_goal", np.unique(store.locate(rings, last)))
        moved[effector] = np.mean(ends[:, 0] > 0.5)
    assert moved[True] > max(3 * moved[False], 0.1)


def test_features_made_once_for_all_networks_are_those_that_each_would_make():
    model = measured(Pusher)
    batch = model.replay_buffer.sample(model.batch_size)
    for obs in (batch.observations, batch.next_observations):
        assert obs.features is not None
        th.testing.assert_close(model.critic(obs, batch.actions), model.critic(dict(obs), batch.actions))


@pytest.mark.slow
@pytest.mark.parametrize(("make", "steps"), [(Pusher, 6000), (lambda: Walker(ends=True, unit=300.0, offset=1e4), 3000)])
def test_three_lines_learn(make, steps):
    env = envs(make, 8)
    model = DDPG(env=env, **recommended(DDPG, env, seed=0)).learn(steps, GoalGANCallback())
    assert SuccessCallback(envs(make, 10), n_episodes=50).score(model) >= 0.8
