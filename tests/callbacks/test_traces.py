"""A curriculum leaves the env, its logs and its evaluations as they would be without one."""

import csv
import random
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from sb3_goalgan import AsGoalEnv, CoverageCallback, CurriculumCallback, GoalGANCallback, GoalSampler, GoalWrapper
from sb3_goalgan.envs import make_batched
from tests.shapes import Mover
from tests.toys import QUICK, first_two, small


class AtTheStart(GoalSampler):
    """A goal that every episode of a `Mover` reaches, where the env's own never are."""

    def propose(self):
        return np.full((1, self.space.n_dims), 0.01)


def easy():
    return CurriculumCallback(AtTheStart(), task_share=0, round_episodes=3, round_steps=0)


class Log(BaseCallback):
    def __init__(self, fail_at=None):
        super().__init__()
        self.fail_at, self.achieved, self.goals = fail_at, [], []

    def _on_step(self):
        self.achieved.append(self.model._last_obs["achieved_goal"].copy())
        self.goals.append(self.model._last_obs["desired_goal"].copy())
        if self.n_calls == self.fail_at:
            raise KeyboardInterrupt
        return True

    @property
    def share_of_ours(self):
        return np.isclose(self.goals, 0.01).mean()


STARTS = {
    "own stream": lambda rng: rng.random(2),
    "global streams": lambda _: np.array([np.random.random(), random.random()]),  # noqa: NPY002
}


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("seed", [None, 5])
def test_every_start_is_the_one_without_a_curriculum(start, seed):
    starts = []
    for callbacks in ([], [easy()]):
        model = small(PPO, make_vec_env(lambda: GoalWrapper(Mover(start=STARTS[start], horizon=1)), 2))
        model.env.reset()  # Uses up the model's seed.
        if seed is not None:
            model.env.seed(seed), model.env.set_options([{}, {"at": np.array([3.0, 4])}])
        model.learn(64, [*callbacks, log := Log()])
        starts.append(log.achieved)
    np.testing.assert_array_equal(*starts)
    assert log.share_of_ours == 1


def test_as_goal_env_keeps_its_first_start_too():
    starts = []
    for callbacks in ([], [easy()]):
        env = AsGoalEnv(gym.make("Pendulum-v1"), achieved_goal=first_two, low=-1, high=1, tolerance=0.1)
        small(PPO, env).learn(64, [*callbacks, log := Log()])
        starts.append(log.achieved[0])
    np.testing.assert_array_equal(*starts)


def test_recorders_and_running_statistics_see_only_training():
    statistics = gym.wrappers.NormalizeReward(Mover(horizon=1))
    monitor = Monitor(episodes := gym.wrappers.RecordEpisodeStatistics(statistics, stats_key="mine"))
    env = VecNormalize(DummyVecEnv([lambda: GoalWrapper(monitor)]), norm_obs_keys=["achieved_goal"])
    with pytest.warns(UserWarning, match="VecNormalize"):
        small(PPO, env).learn(64, easy())
    assert monitor.get_total_steps() == episodes.episode_count == round(statistics.return_rms.count) == 64
    assert round(env.obs_rms["achieved_goal"].count) == 65


def test_given_bounds_and_tolerance_spare_the_resets():
    small(PPO, GoalWrapper(env := Mover(horizon=64), low=-9, high=9, tolerance=0.25)).learn(64, easy())
    assert env.n_resets <= 2 + 4


@pytest.mark.parametrize("set_goal", [None, lambda env, goal: setattr(env, "goal", goal)])
def test_a_goal_that_reset_never_draws_comes_back(set_goal):
    env = Mover()
    env.goal, env.own_goal = np.array([7.1, 8]), lambda _: env.goal
    model = small(PPO, GoalWrapper(env, set_goal=set_goal)).learn(64, [easy(), log := Log()])
    assert log.share_of_ours == 1
    assert model.env.reset()["desired_goal"].tolist() == [[7.1, 8]]


def limited_outside():
    return gym.wrappers.TimeLimit(GoalWrapper(Mover(horizon=99)), 12)


ENVS = {
    "one env": lambda: make_vec_env(lambda: GoalWrapper(Mover())),
    "time limit outside": lambda: make_vec_env(limited_outside, 2),
    "workers": lambda: make_vec_env(
        Mover, 2, wrapper_class=GoalWrapper, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}
    ),
    "batched": lambda: make_batched("sb3_goalgan/PointSpiral-v0", 2, max_episode_steps=12),
}


@pytest.mark.parametrize("fail_at", [29, 36], ids=["in an episode", "at its end"])
@pytest.mark.parametrize("name", ENVS)
def test_after_an_interruption_the_env_has_its_own_goals_and_a_new_learn_goes_on(name, fail_at):
    model, log = small(PPO, env := ENVS[name]()), Log(fail_at)
    with pytest.raises(KeyboardInterrupt):
        model.learn(640, [easy(), log])
    assert log.share_of_ours == 1
    goals = [env.reset()["desired_goal"]] + [
        env.step(np.zeros((env.num_envs, 2)))[0]["desired_goal"] for _ in range(40)
    ]
    assert not np.isclose(goals, 0.01).any()
    model.learn(64, [easy(), log := Log()])
    assert log.share_of_ours == 1
    env.close()


class Trapdoor(gym.Wrapper):
    def step(self, action):
        obs, reward, _, truncated, info = self.env.step(action)
        return obs, reward, bool(action[0] > 1 - 1e-6), truncated, info


def test_episodes_that_an_outer_wrapper_ends_at_any_time_get_curriculum_goals():
    small(PPO, Trapdoor(GoalWrapper(Mover()))).learn(320, [easy(), log := Log()])
    assert log.share_of_ours > 0.85


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("separate", [True, False])
def test_eval_callback_never_scores_the_curriculums_goals(separate, first):
    model, log = small(PPO, ENVS["one env"]()), Log()
    evaluation = EvalCallback(ENVS["one env"]() if separate else model.env, eval_freq=120, n_eval_episodes=3, verbose=0)
    model.learn(384, [evaluation, easy(), log] if first else [easy(), evaluation, log])
    assert evaluation.best_mean_reward == -12 == evaluate_policy(model, model.env, 3)[0]
    assert log.share_of_ours > 0.7
    assert max(episode["r"] for episode in model.ep_info_buffer) > -12


def test_the_algorithms_rows_are_whole_beside_the_curriculum_and_coverage(tmp_path):
    tables = []
    for callbacks in (
        [],
        [GoalGANCallback(**QUICK), CoverageCallback(GoalWrapper(Mover()), goals=[[1, 1]], eval_freq=99)],
    ):
        model = small(PPO, GoalWrapper(Mover()))
        model.set_logger(configure(str(folder := tmp_path / str(len(callbacks))), ["csv"]))
        model.learn(256, callbacks).logger.close()
        tables.append(list(csv.DictReader((folder / "progress.csv").read_text().splitlines())))
    plain, ours = tables[0], [row for row in tables[1] if not row["coverage/mean"]]
    assert [[key for key in plain[0] if row[key]] for row in ours] == [
        [key for key in row if row[key]] for row in plain
    ]
    assert all(row["curriculum/success"] for row in ours[1:])
    assert [row["time/total_timesteps"] for row in tables[1] if row["coverage/mean"]] == ["128", "256"]


@pytest.mark.slow
@pytest.mark.parametrize(("old", "new"), [(0.3, 6), (6, 0.3)])
@pytest.mark.parametrize("sampler", ["goal-gan", "oracle", "sagg-riac", "mega"])
def test_new_bounds_hold_after_a_load(sampler, old, new, tmp_path):
    options = {"round_episodes": 5, "round_steps": 0, "task_share": 0}
    model = small(PPO, GoalWrapper(Mover(), low=-old, high=old)).learn(192, CurriculumCallback(sampler, **options))
    model.save(tmp_path / "model.zip")
    model = PPO.load(tmp_path / "model.zip", GoalWrapper(Mover(), low=-new, high=new))
    model.learn(192, [CurriculumCallback(sampler, **options), log := Log()], reset_num_timesteps=False)
    assert (new > old) * old < np.abs(log.goals).max() <= new


@pytest.mark.parametrize("inside", [True, False])
def test_a_monitor_that_forbids_early_resets_sees_none(inside):
    strict = partial(Monitor, allow_early_resets=False)
    env = GoalWrapper(strict(Mover())) if inside else strict(GoalWrapper(Mover()))
    assert [episode["l"] for episode in small(PPO, env).learn(64, easy()).ep_info_buffer] == [12] * 5
