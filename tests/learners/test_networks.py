import gymnasium as gym
import numpy as np
import pytest
import torch as th
from scipy.spatial.transform import Rotation
from stable_baselines3 import DDPG, PPO, TD3

from sb3_goalgan import GoalFeatures, GoalGANCallback, GoalWrapper, HindsightReplayBuffer, StablePolicy
from sb3_goalgan.hindsight import AntFeatures, BatchedNoise
from tests.toys import Walker, record_logs


def tensors(**parts):
    return {key: th.tensor(np.array([value]), dtype=th.float32) for key, value in parts.items()}


def test_worked_features():
    features = GoalFeatures(Walker().observation_space, low=[0, 100], high=[8, 108], tolerance=1)
    far = features(tensors(observation=[7, 9], achieved_goal=[0, 100], desired_goal=[6, 108]))
    near = features(tensors(observation=[7, 9], achieved_goal=[0, 100], desired_goal=[0.5, 100]))
    np.testing.assert_allclose(far, [[7, 9, -2, -2, 1, 2, 0.6, 0.8, 3, 3]])
    np.testing.assert_allclose(near[0, -4:], [0.5, 0, 1, 0])


def test_the_callback_supplies_the_scale_and_it_is_saved(tmp_path):
    model = PPO(
        "MultiInputPolicy",
        GoalWrapper(Walker(unit=1000)),
        n_steps=64,
        policy_kwargs={"features_extractor_class": GoalFeatures},
    )
    model.learn(64, GoalGANCallback()).save(tmp_path / "model.zip")
    np.testing.assert_allclose(PPO.load(tmp_path / "model.zip").policy.features_extractor.tolerance, 250, rtol=0.05)


def test_the_ants_own_frame_does_not_change_when_the_whole_world_turns():
    space = gym.make("sb3_goalgan/AntFree-v0").observation_space
    features, rng = AntFeatures(space, low=-5, high=5, tolerance=0.5), np.random.default_rng(0)
    state, position, goal, pose = (
        rng.normal(size=41),
        rng.normal(size=3),
        rng.normal(size=3),
        Rotation.from_rotvec([0.2, 0.1, 1]),
    )

    def turned(angle):
        turn, entries = Rotation.from_rotvec([0, 0, angle]), state.copy()
        entries[15:18], entries[29:38] = turn.apply(state[15:18]), (turn * pose).as_matrix().ravel()
        return features(
            tensors(observation=entries, achieved_goal=turn.apply(position)[:2], desired_goal=turn.apply(goal)[:2])
        )[0]

    assert len(turned(0)) == features.features_dim
    changed = np.flatnonzero((turned(0) - turned(2)).abs() > 1e-4)
    assert len(changed) == 6  # The heading, the position and the goal.


def stable(algorithm=DDPG, env=None, **policy_kwargs):
    return algorithm(
        StablePolicy,
        GoalWrapper(env or Walker()),
        replay_buffer_class=HindsightReplayBuffer,
        gamma=0.9,
        policy_kwargs=policy_kwargs,
        seed=0,
    )


@pytest.mark.parametrize("algorithm", [DDPG, TD3])
def test_values_stay_in_the_range_of_returns_and_the_range_is_saved(algorithm, tmp_path):
    model = stable(algorithm, Walker(miss=-1.0, hit=0.0)).learn(120, GoalGANCallback())
    model.policy.save(tmp_path / "policy.pth")
    critic, batch = StablePolicy.load(tmp_path / "policy.pth").critic_target, model.replay_buffer.sample(50)
    for bias, bound in ((-100, -10), (100, 0)):
        for network in critic.q_networks:
            network[-1].bias.data.fill_(bias)
        for values in critic(batch.observations, batch.actions):
            np.testing.assert_allclose(values.detach(), bound, atol=1e-4)


@pytest.mark.slow
def test_the_penalty_keeps_actions_off_their_limits_and_saturation_is_logged():
    saturated = {}
    for penalty in (0, 0.02):
        model = stable(action_penalty=penalty, net_arch=[32, 32])
        model.learning_rate, logs = 3e-3, record_logs(model)
        model._setup_lr_schedule()
        model.learn(1200, GoalGANCallback(round_episodes=2, round_steps=0, gan_steps=2))
        saturated[penalty] = np.mean(logs["curriculum/saturated_actions"][-15:])
    assert saturated[0] > 0.3
    assert saturated[0.02] < 0.05


@pytest.mark.parametrize("theta", [1, 0.15])
def test_noise_has_its_spread_and_its_correlation(theta):
    noise = BatchedNoise(2000, 2, sigma=0.3, theta=theta)
    *_, before, after = (noise().ravel() for _ in range(40))
    assert after.std() == pytest.approx(0.3, abs=0.02)
    assert np.corrcoef(before, after)[0, 1] == pytest.approx(1 - theta, abs=0.08)
