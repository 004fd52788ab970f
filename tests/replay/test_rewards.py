"""The learner gets what the env paid, and relabelling changes only the goal's part of it."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import DDPG, DQN
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.vec_env import SubprocVecEnv

from sb3_goalgan import GoalGANCallback, GoalWrapper, HindsightReplayBuffer, StablePolicy
from sb3_goalgan.goals.judge import Judge
from sb3_goalgan.replay.relabel import Steps, relabel
from tests.shapes import Mover, batch_of, collected
from tests.toys import QUICK


def effort(action):
    return 0.3 * np.abs(action).sum(-1)


def hits_in(obs, next_obs):
    hits = Mover().hits(next_obs["achieved_goal"], obs["desired_goal"])
    assert 0.1 < hits.mean() < 0.9
    return hits


def test_worked_window():
    """Three steps along a line to 1, 2 and 3. The real goal is 3, and the second step has a cost of 5."""
    judge = Judge({"compute_reward": Mover().compute_reward}.get, None, batched=True)
    window = (
        np.array([[1.0], [2], [3]]),
        np.full((3, 1), 3.0),
        np.array([-2, -7, 0]),
        np.array([False, False, True]),
        np.full(3, {}),
        np.ones(3, dtype=bool),
    )
    steps = Steps(*(np.stack([field] * 3) for field in window))
    rewards, counts, terminal = relabel(steps, np.array([[3.0], [2], [9]]), judge, gain=2, ends_at_goal=True)
    assert rewards.tolist() == [[-2, -7, 0], [-2, -5, -2], [-2, -7, -2]]
    assert (counts.sum(1).tolist(), terminal.tolist()) == ([3, 2, 3], [True, True, False])


@pytest.mark.parametrize("wrap", [lambda env: env, GoalWrapper], ids=["bare", "wrapped"])
def test_an_action_cost_is_kept_under_every_goal(wrap):
    obs, actions, next_obs, _, rewards = batch_of(collected(wrap(Mover(cost=effort))))
    np.testing.assert_allclose(rewards, hits_in(obs, next_obs) - 1 - effort(actions), atol=1e-5)


class Bonus(gym.Wrapper):
    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return obs, reward + 9 * (reward == 0), *rest


def tenfold(env):
    return gym.wrappers.TransformReward(env, lambda reward: 10 * reward)


@pytest.mark.parametrize(
    ("make", "miss", "hit"),
    [
        (lambda: tenfold(Mover()), -10, 0),
        (lambda: tenfold(GoalWrapper(Mover())), -10, 0),
        (lambda: gym.wrappers.TransformReward(Mover(), lambda reward: reward + 1), 0, 1),
        (lambda: GoalWrapper(Bonus(Mover())), -1, 9),
        (lambda: Bonus(Mover(own_goal=lambda rng: rng.uniform(-0.5, 0.5, 2))), -1, 9),
    ],
    ids=["scaled", "scaled outside", "shifted", "bonus, surveyed", "bonus, seen"],
)
def test_a_wrapper_that_changes_what_a_goal_pays_changes_it_for_relabelled_goals_too(make, miss, hit):
    obs, _, next_obs, _, rewards = batch_of(collected(make()))
    np.testing.assert_allclose(rewards, np.where(hits_in(obs, next_obs), hit, miss), atol=1e-4)


class Muddy(Mover):
    def report(self):
        return {"mud": float(self.at[1] > 0)}

    def compute_reward(self, achieved_goal, desired_goal, info):
        mud = info["mud"] if isinstance(info, dict) else np.array([one["mud"] for one in info])
        return super().compute_reward(achieved_goal, desired_goal, info) * (1 + mud) - mud


def in_a_worker(make):
    return SubprocVecEnv([make], start_method="fork")


@pytest.mark.parametrize(
    "make",
    [
        Muddy,
        lambda: GoalWrapper(Muddy()),
        lambda: in_a_worker(Muddy),
        lambda: in_a_worker(lambda: GoalWrapper(Muddy())),
    ],
)
def test_compute_reward_gets_the_info_of_its_step_also_after_saving(make):
    model = collected(make(), buffer={"end_at_goal": True})
    model.replay_buffer = pickle.loads(pickle.dumps(model.replay_buffer))
    model.replay_buffer.set_env(model.env)
    obs, _, next_obs, dones, rewards = batch_of(model)
    hits, mud = hits_in(obs, next_obs), next_obs["achieved_goal"][:, 1] > 0
    np.testing.assert_array_equal(rewards, np.where(hits, -1.0 * mud, -1 - 2.0 * mud))
    np.testing.assert_array_equal(dones, hits)
    model.env.close()


def test_infos_that_nothing_reads_are_not_kept():
    quiet, chatty = (collected(Mover(report=report)) for report in (dict, lambda: {"log": np.zeros(999)}))
    assert len(pickle.dumps(chatty.replay_buffer)) == len(pickle.dumps(quiet.replay_buffer))


class Dense(Mover):
    ends = True

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.linalg.norm(achieved_goal - desired_goal, axis=-1)


def one_pair_only(achieved, desired, info):
    return bool(np.linalg.norm(achieved - desired) < 0.25)


@pytest.mark.parametrize(
    "says",
    [
        {"compute_terminated": one_pair_only},
        {"_is_success": Mover().hits, "own_goal": lambda rng: rng.uniform(-0.5, 0.5, 2)},
        {"distance_threshold": 0.25, "own_goal": lambda rng: rng.uniform(-0.5, 0.5, 2)},
    ],
    ids=lambda says: next(iter(says)),
)
def test_under_a_dense_reward_the_env_still_says_what_ends_an_episode(says):
    obs, _, next_obs, dones, _ = batch_of(collected(Dense(**says)))
    np.testing.assert_array_equal(dones, hits_in(obs, next_obs))


def test_a_dense_reward_with_only_a_flag_is_judged_by_the_flags_so_far():
    env = Dense(own_goal=lambda rng: rng.uniform(-0.5, 0.5, 2))
    env.report = lambda: {"success": env.hits(env.at, env.goal)}
    obs, _, next_obs, dones, _ = batch_of(collected(env))
    hits = hits_in(obs, next_obs)
    assert not (dones & ~hits).any()
    assert dones[hits].mean() > 0.9


def test_bits_are_relabelled_as_bits():
    model = collected(GoalWrapper(BitFlippingEnv(5)), 0, algorithm=DQN).learn(200, GoalGANCallback(**QUICK))
    obs, _, next_obs, dones, rewards = batch_of(model)
    assert set(np.unique(obs["desired_goal"])) == {0, 1}
    np.testing.assert_array_equal(dones, (next_obs["achieved_goal"] == obs["desired_goal"]).all(1))
    np.testing.assert_array_equal(rewards, dones - 1.0)


def test_returns_follow_the_models_discount_whenever_it_changes(tmp_path):
    model = collected(Mover(), buffer={"n_steps": 2, "gamma": 0.1}, gamma=0.5)
    assert batch_of(model)[4].min() == -1.5
    model.save(tmp_path / "model.zip"), model.save_replay_buffer(tmp_path / "buffer.pkl")
    model = DDPG.load(tmp_path / "model.zip", Mover(), gamma=0.75)
    model.load_replay_buffer(tmp_path / "buffer.pkl")
    assert (batch_of(model)[4].min(), model.replay_buffer.sample(99).discounts.min()) == (-1.75, 0.75**2)


class Pit(Mover):
    def step(self, action):
        obs, reward, _, truncated, info = super().step(action)
        return obs, reward - 30 * (self.at[0] > 0.3), bool(self.at[0] > 0.3), truncated, info


def stable(env, **kwargs):
    options = {"gamma": 0.9, "buffer_size": 999, "learning_starts": 100, "train_freq": 50, "seed": 0}
    return DDPG(StablePolicy, env, replay_buffer_class=HindsightReplayBuffer, **options, **kwargs).learn(200)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (Mover(), [-10, 0]),
        (tenfold(Mover()), [-100, 0]),
        (Mover(cost=lambda action: 0.5), [-15, -5]),
        (Pit(), [-31, 0]),  # A crash is paid once, not for ever.
    ],
)
def test_the_range_of_values_is_that_of_the_rewards_really_paid(env, expected):
    model = stable(env)
    assert model.critic.value_range.tolist() == model.critic_target.value_range.tolist() == pytest.approx(expected)


def test_the_range_of_values_survives_a_load_but_follows_a_new_discount(tmp_path):
    stable(Pit()).save(tmp_path / "model.zip")
    for changes, expected in (({}, [-31, 0]), ({"gamma": 0.5}, [-2, 0]), ({"gamma": 0.99}, [-100, 0])):
        model = DDPG.load(tmp_path / "model.zip", Mover(), **changes).learn(50, reset_num_timesteps=False)
        assert model.critic.value_range.tolist() == pytest.approx(expected)


def test_a_range_that_the_user_gave_stays():
    assert stable(Mover(), policy_kwargs={"value_range": (-3, 1)}).critic.value_range.tolist() == [-3, 1]


def test_goals_far_from_the_origin_reach_the_policy_with_their_precision():
    actions = []
    for origin in (0, 4e7):
        env = GoalWrapper(
            Mover(start=lambda _, x=origin: np.full(2, x), own_goal=lambda rng, x=origin: x + rng.random(2))
        )
        model = DDPG(StablePolicy, env, replay_buffer_class=HindsightReplayBuffer, buffer_size=999, seed=0)
        batch = model.learn(60, GoalGANCallback(task_share=1)).replay_buffer.sample(64)
        with th.no_grad():
            actions.append(
                th.cat(
                    [
                        model.actor.extract_features(batch.observations, model.actor.features_extractor)[:, -4:],
                        batch.rewards,
                    ],
                    1,
                )
            )
    np.testing.assert_allclose(actions[0].cpu(), actions[1].cpu(), atol=1e-3)


def test_a_buffer_that_is_handed_to_another_model_follows_that_one():
    model = collected(Mover(), steps=0, gamma=0.75)
    model.replay_buffer = collected(Mover(), buffer={"n_steps": 2}, gamma=0.5).replay_buffer
    assert batch_of(model.learn(8))[4].min() == -1.75
