import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import DDPG, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sb3_goalgan import HindsightReplayBuffer
from sb3_goalgan.envs import make_batched
from tests.toys import Walker


def make_buffer(n_envs=1, rows=100, env_kwargs=(), **kwargs):
    np.random.seed(0)  # noqa: NPY002
    env = DummyVecEnv([lambda: Walker(**dict(env_kwargs))] * n_envs)
    return HindsightReplayBuffer(rows * n_envs, env.observation_space, env.action_space, env, "cpu", n_envs, **kwargs)


def observation(positions, goals):
    positions = np.array(positions, dtype=float)
    return {
        "observation": positions,
        "achieved_goal": positions,
        "desired_goal": np.broadcast_to(goals, positions.shape).astype(float),
    }


def add_walk(buffer, n_steps, goal, ending=None):
    """Walk from (0, 0) along x, one unit a step."""
    for x in range(n_steps):
        done = ending is not None and x == n_steps - 1
        infos = [{"TimeLimit.truncated": done and ending == "timeout"}]
        buffer.add(
            observation([[x, 0]], goal),
            observation([[x + 1, 0]], goal),
            np.zeros((1, 2)),
            buffer.env.env_method("compute_reward", np.array([[x + 1, 0]]), np.array([goal]), infos)[0],
            np.array([done]),
            infos,
        )


def rows_of(buffer, n=400):
    """The distinct (x, next x, goal x, reward, done, discount) in a sample."""
    batch = buffer.sample(n)
    discounts = np.zeros((n, 1)) if batch.discounts is None else batch.discounts
    columns = [
        batch.observations["achieved_goal"],
        batch.next_observations["achieved_goal"],
        batch.observations["desired_goal"],
        batch.rewards,
        batch.dones,
        discounts,
    ]
    return {tuple(row) for row in np.stack([np.asarray(column)[:, 0] for column in columns], axis=1).tolist()}


def test_worked_two_step_returns_with_recomputed_termination():
    buffer = make_buffer(
        env_kwargs={"miss": -1.0, "hit": 0.0}, n_steps=2, gamma=0.5, future_share=0.9, end_at_goal=True
    )
    add_walk(buffer, 3, [9, 0], "timeout")
    assert rows_of(buffer) == {
        (0, 1, 1, 0, 1, 0.5), (0, 2, 2, -1, 1, 0.25), (0, 2, 3, -1.5, 0, 0.25),
        (1, 2, 2, 0, 1, 0.5), (1, 3, 3, -1, 1, 0.25),
        (2, 3, 3, 0, 1, 0.5),
    }  # fmt: skip


@pytest.mark.parametrize(("ending", "goal", "done"), [("terminated", 9, 1), ("terminated", 2, 0), ("timeout", 9, 0)])
def test_only_terminations_that_have_nothing_to_do_with_the_goal_survive_relabelling(ending, goal, done):
    buffer = make_buffer(future_share=0, curriculum_share=1)
    add_walk(buffer, 2, [goal, 0], ending)
    buffer.curriculum_goals = np.array([[7.0, 0.0]])
    assert rows_of(buffer) == {(0, 1, 7, 0, 0, 0), (1, 2, 7, 0, done, 0)}


@pytest.mark.parametrize(("n_steps", "ending", "ends"), [(2, "terminated", True), (4, "timeout", False)])
def test_whether_goals_end_episodes_is_learned_from_the_episodes(n_steps, ending, ends):
    buffer = make_buffer(future_share=1, curriculum_share=0)
    add_walk(buffer, n_steps, [2, 0], ending)
    assert (0, 1, 1, 1, ends, 0) in rows_of(buffer)


def test_real_future_and_curriculum_goals_mix_as_asked():
    buffer = make_buffer(future_share=0.5, curriculum_share=0.2)
    add_walk(buffer, 10, [-5, 0])
    buffer.curriculum_goals = np.array([[-7.0, 0.0]])
    goals = buffer.sample(4000).observations["desired_goal"][:, 0].numpy()
    assert [(goals > 0).mean(), (goals == -7).mean(), (goals == -5).mean()] == pytest.approx([0.5, 0.2, 0.3], abs=0.03)


@pytest.mark.parametrize(("end_at_goal", "share"), [(True, 0), (False, 0.25)])
def test_goals_already_reached_are_skipped_but_for_what_a_continuing_task_needs(end_at_goal, share):
    buffer = make_buffer(future_share=0.5, curriculum_share=0, end_at_goal=end_at_goal)
    still = observation([[0, 0]], [3, 0])
    for _ in range(10):
        buffer.add(still, still, np.zeros((1, 2)), np.zeros(1), np.array([False]), [{}])
    assert (buffer.sample(400).observations["desired_goal"][:, 0] == 0).float().mean() == share


def test_progress_is_added_to_the_reward():
    buffer = make_buffer(future_share=0, curriculum_share=0, progress_weight=0.5, n_steps=2, gamma=0.5)
    add_walk(buffer, 2, [9, 0])
    assert rows_of(buffer) == {(0, 2, 9, 0.75, 0, 0.25), (1, 2, 9, 0.5, 0, 0.5)}


@given(
    n_envs=st.integers(1, 5),
    rows=st.integers(8, 30),
    n_adds=st.integers(1, 120),
    n_steps=st.integers(1, 5),
    seed=st.integers(0, 99),
)
def test_no_sample_crosses_an_episode_a_reset_or_the_write_position(n_envs, rows, n_adds, n_steps, seed):
    """A state is (number of its episode, step in it), so a sample shows where each of its parts came from."""
    rng = np.random.default_rng(seed)
    buffer = make_buffer(
        n_envs, rows, n_steps=n_steps, gamma=0.5, future_share=0.8, curriculum_share=0, end_at_goal=False
    )
    state = np.stack([np.arange(n_envs), np.zeros(n_envs)], axis=1)
    lengths = {}
    for number in range(n_adds):
        following = state + np.array([0, 1])
        lengths.update(following.tolist())
        dones = (rng.random(n_envs) < 0.15) | (following[:, 1] == 7)
        buffer.add(
            observation(state, -1),
            observation(following, -1),
            state.copy(),
            np.zeros(n_envs),
            dones,
            [{"TimeLimit.truncated": True}] * n_envs,
        )
        restarted = dones | (rng.random() < 0.1)  # Some resets come with no done flag.
        state = np.where(restarted[:, None], following * [1, 0] + [n_envs, 0], following)
        if number == n_adds // 2:
            env, buffer = buffer.env, pickle.loads(pickle.dumps(buffer))
            buffer.set_env(env)

    batch = buffer.sample(200)
    first, last, goals = (
        part.numpy()
        for part in (
            batch.observations["observation"],
            batch.next_observations["observation"],
            batch.observations["desired_goal"],
        )
    )
    ends = np.array([lengths[episode] for episode in first[:, 0]])
    assert first.dtype == np.float32
    np.testing.assert_array_equal(batch.actions, first)
    np.testing.assert_array_equal(last, np.stack([first[:, 0], np.minimum(first[:, 1] + n_steps, ends)], axis=1))
    future = goals[:, 0] >= 0
    assert ((goals[:, 0] == first[:, 0]) & (goals[:, 1] > first[:, 1]) & (goals[:, 1] <= ends))[future].all()
    assert not batch.dones.any()


def test_samples_are_normalised_but_judged_raw():
    env = VecNormalize(make_batched("sb3_goalgan/PointMaze-v0", 2, seed=0), norm_reward=False)
    model = SAC(
        "MultiInputPolicy", env, replay_buffer_class=HindsightReplayBuffer, learning_starts=10**6, buffer_size=1000
    ).learn(300)
    batch = model.replay_buffer.sample(300, env)
    raw = env.unnormalize_obs({key: value.numpy() for key, value in batch.next_observations.items()})
    unclipped = (batch.next_observations["desired_goal"].abs() < 10).all(1).numpy()
    hits = np.linalg.norm(raw["achieved_goal"] - raw["desired_goal"], axis=1) <= 0.3
    assert hits.any()
    np.testing.assert_array_equal(batch.rewards[unclipped, 0], hits[unclipped])
    np.testing.assert_array_equal(batch.dones, batch.rewards)


def ddpg(env, **kwargs):
    return DDPG(
        "MultiInputPolicy", env, replay_buffer_class=HindsightReplayBuffer, policy_kwargs={"net_arch": [8]}, **kwargs
    )


class WithoutReward(Walker):
    compute_reward = property()


class Unbatched(Walker):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return float(np.linalg.norm(achieved_goal - desired_goal) < 0.25)


class Branching(Walker):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return 1.0 if np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.25 else 0.0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: ddpg(gym.make("sb3_goalgan/PointMaze-v0"), buffer_size=199),
            "shorter than an episode.*Raise `buffer_size`",
        ),
        (lambda: ddpg(make_batched("sb3_goalgan/PointMaze-v0", 8), buffer_size=1000), "125 steps for each of 8 envs"),
        (lambda: ddpg(Walker(), buffer_size=10).learn(30), "shorter than an episode"),
        (lambda: ddpg(WithoutReward()), "needs the env's `compute_reward`"),
        (lambda: ddpg(Unbatched()), "not batched.*axis=-1"),
        (lambda: ddpg(Branching()), "failed on a batch.*axis=-1"),
        (lambda: make_buffer(n_steps=3).gamma, "needs the discount"),
        (lambda: ddpg(Walker(), replay_buffer_kwargs={"future_share": 0.95}), "more than 1"),
    ],
)
def test_bad_input_names_cause_and_remedy(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_saved_buffer_is_small_loads_whole_and_refuses_other_n_envs(tmp_path):
    path = tmp_path / "buffer.pkl"
    ddpg(DummyVecEnv([Walker] * 2)).learn(60).save_replay_buffer(path)
    assert path.stat().st_size < 20_000
    model = ddpg(DummyVecEnv([Walker] * 2))
    model.load_replay_buffer(path)
    assert model.replay_buffer.size() == 30
    assert model.learn(120).replay_buffer.size() == 90
    with pytest.raises(ValueError, match=r"made for n_envs=2.*has n_envs=3"):
        ddpg(DummyVecEnv([Walker] * 3)).load_replay_buffer(path)
