"""The compatibility table of the manual: algorithms, wrapper stacks, loggers and other people's envs."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import TQC, TRPO
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from sb3_goalgan import (
    AsGoalEnv,
    CoverageCallback,
    GoalFeatures,
    GoalGANCallback,
    GoalWrapper,
    HindsightReplayBuffer,
    check_goal_env,
)
from sb3_goalgan.goals import GOAL_KEYS
from tests.toys import QUICK, HiddenGoalWalker, Walker, first_two, record_logs, small


def assert_curriculum_ran(model, steps=400, eval_env=None, **options):
    logs, callback = record_logs(model), GoalGANCallback(eval_env, **QUICK, n_label_goals=2, **options)
    model.learn(steps, callback)
    assert len(logs["gan/generator_loss"]) >= 2
    assert "curriculum/success" in logs
    assert np.isfinite(model.policy.parameters_to_vector()).all()
    return callback


@pytest.mark.slow
@pytest.mark.parametrize("dedicated", [False, True])
@pytest.mark.parametrize("algorithm", [A2C, DDPG, DQN, PPO, SAC, TD3, TQC, TRPO])
def test_stock_algorithms(algorithm, dedicated):
    envs = [GoalWrapper(Walker(discrete=algorithm is DQN)) for _ in range(2)]
    model = small(algorithm, envs[0], policy_kwargs={"net_arch": [16], "features_extractor_class": GoalFeatures})
    callback = assert_curriculum_ran(model, 260, envs[1] if dedicated else None)
    assert (callback.state.counters["labelling_steps"] > 0) == dedicated


@pytest.mark.parametrize("buffer", [HindsightReplayBuffer, HerReplayBuffer])
@pytest.mark.parametrize("algorithm", [DDPG, DQN, SAC, TD3, TQC])
def test_hindsight_buffers(algorithm, buffer):
    model = small(algorithm, GoalWrapper(Walker(discrete=algorithm is DQN)), replay_buffer_class=buffer)
    assert_curriculum_ran(model, 200)
    assert model.replay_buffer.sample(200).rewards.any()


def walker():
    return GoalWrapper(Walker())


STACKS = {
    "Monitor inside": lambda: make_vec_env(Walker, 2, wrapper_class=GoalWrapper),
    "Monitor outside": lambda: DummyVecEnv([lambda: Monitor(walker())] * 2),
    "VecMonitor": lambda: VecMonitor(DummyVecEnv([walker] * 2)),
    "VecNormalize": lambda: VecNormalize(make_vec_env(walker, 2), norm_obs_keys=["observation"], norm_reward=False),
    "SubprocVecEnv": lambda: make_vec_env(Walker, 2, wrapper_class=GoalWrapper, vec_env_cls=SubprocVecEnv),
    "AsGoalEnv": lambda: make_vec_env(
        lambda: AsGoalEnv(
            gym.make("Pendulum-v1", max_episode_steps=20), achieved_goal=first_two, low=-1, high=1, tolerance=0.2
        ),
        2,
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("error::sb3_goalgan.CurriculumWarning")
@pytest.mark.parametrize("stack", STACKS)
def test_wrapper_stacks(stack):
    env, eval_env = STACKS[stack](), STACKS[stack]()
    for model in (small(PPO, env), small(SAC, env, replay_buffer_class=HindsightReplayBuffer)):
        assert_curriculum_ran(model, 400, eval_env)
        assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= 18
    env.close()
    eval_env.close()


@pytest.mark.slow
def test_a_workers_problem_reaches_the_user_in_words():
    env = make_vec_env(HiddenGoalWalker, 1, wrapper_class=GoalWrapper, vec_env_cls=SubprocVecEnv)
    with pytest.raises(ValueError, match="set_goal="):
        small(PPO, env).learn(64, GoalGANCallback())
    env.close()


@pytest.mark.slow
def test_every_logger_format(tmp_path, capsys):
    model = small(PPO, walker())
    model.set_logger(configure(str(tmp_path), ["stdout", "log", "csv", "json", "tensorboard"]))
    model.learn(320, [GoalGANCallback(**QUICK), CoverageCallback(walker(), eval_freq=200)])
    for text in (
        capsys.readouterr().out,
        *((tmp_path / name).read_text() for name in ("log.txt", "progress.csv", "progress.json")),
    ):
        assert "intermediate" in text
        assert "coverage/" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    "kwargs",
    [
        {"unit": 1000.0, "offset": 5e4},
        {"miss": -1.0, "hit": 0.0, "flag": None},
        {"dense": True},
        {"ends": True},
        {"start_spread": 2.0},
    ],
    ids=str,
)
def test_a_users_own_env(kwargs):
    env = GoalWrapper(Walker(**kwargs), **({"tolerance": 0.25} if "dense" in kwargs else {}))
    model = small(SAC, env, replay_buffer_class=HindsightReplayBuffer)
    assert_curriculum_ran(model, 600)
    batch = model.replay_buffer.sample(200)
    due = env.compute_reward(*(batch.next_observations[key].cpu().numpy() for key in GOAL_KEYS), {})
    np.testing.assert_allclose(batch.rewards.cpu()[:, 0], due, atol=1e-6)
    assert np.ptp(due) > 0
    assert model.replay_buffer.ends_at_goal == ("ends" in kwargs)


ROBOTICS = [
    "PointMaze_UMaze-v3",
    "PointMaze_UMazeDense-v3",
    "AntMaze_UMaze-v5",
    "FetchReach-v4",
    "FetchPush-v4",
    "HandReach-v3",
]
#: With the package that registers each, and the runs of its goal that have length 1.
TURNING = {
    "gymnasium_robotics:HandManipulateBlockRotateZ-v1": (3, 7),
    "gymnasium_robotics:HandManipulatePenRotate-v1": (3, 7),
    "highway_env:parking-v0": (4, 6),
}


def make_third_party(env_id, **kwargs):
    pytest.importorskip("panda_gym" if env_id.startswith("Panda") else "gymnasium_robotics")
    return gym.make(env_id, max_episode_steps=15, **kwargs)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", [*ROBOTICS, "PandaReach-v3", "PandaPush-v3"])
def test_third_party_envs_need_no_configuration(env_id):
    env = GoalWrapper(make_third_party(env_id))
    assert check_goal_env(env).ok
    start = env.reset(seed=0)[0]["achieved_goal"]
    for goal, success in ((start, True), (start + 2, False)):
        env.reset(seed=0, options={"goal": goal})
        obs, reward, _, _, info = env.step(
            np.zeros(env.action_space.shape) if env_id != "HandReach-v3" else resting_hand(env)
        )
        assert (info["is_success"], reward) == (
            success,
            pytest.approx(env.compute_reward(obs["achieved_goal"], goal, info), abs=1e-5),
        )
    assert_curriculum_ran(small(SAC, env, replay_buffer_class=HindsightReplayBuffer), 200, task_share=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("env_id", TURNING)
def test_third_party_envs_with_orientations_get_valid_goals(env_id):
    pytest.importorskip(env_id.partition(":")[0])
    model = small(SAC, GoalWrapper(gym.make(env_id, max_episode_steps=8)), replay_buffer_class=HindsightReplayBuffer)
    goals = assert_curriculum_ran(model, 120, task_share=0).state.goals
    np.testing.assert_allclose(np.linalg.norm(goals[:, slice(*TURNING[env_id])], axis=1), 1)
    assert len(np.unique(goals.round(2), axis=0)) > 50


def resting_hand(env):
    """The hand's actions are absolute positions, so staying still takes its present ones."""
    base = env.unwrapped
    low, high = base.model.actuator_ctrlrange.T
    return np.clip(2 * (base.data.actuator_length - low) / (high - low) - 1, -1, 1)


def test_the_height_of_a_pushed_block_is_a_constant_axis():
    survey = GoalWrapper(make_third_party("FetchPush-v4")).survey_goals()
    assert survey.open_axes.tolist() == [True, True, False]
    assert survey.space.low[2] == survey.space.high[2] == pytest.approx(0.425, abs=1e-3)


def test_a_maze_that_moves_its_goal_is_refused():
    with pytest.raises(ValueError, match="reset_target=False"):
        GoalWrapper(make_third_party("PointMaze_UMaze-v3", reset_target=True))


def test_a_seed_fixes_all_of_pandas_episodes():
    runs = []
    for _ in range(2):
        env = GoalWrapper(make_third_party("PandaReach-v3"))
        runs.append([env.reset(seed=seed)[0]["desired_goal"] for seed in (0, None, None)])
    np.testing.assert_array_equal(*runs)
