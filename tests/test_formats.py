"""Files saved at format version 1 must open, whole, in every later release.

`formats_v1.zip` holds what `save_examples` wrote then, and a short run of point-2d-ppo.
Never write it again: add a new archive for a new version.
"""

import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import DDPG

from sb3_goalgan import SACX, GoalGANCallback, HindsightReplayBuffer, StablePolicy
from sb3_goalgan.callbacks import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
from sb3_goalgan.envs import make_batched
from sb3_goalgan.experiments.report import load_results
from sb3_goalgan.experiments.run_folder import RunFolder, read_json

OPTIONS = {"round_episodes": 4, "round_steps": 0, "gan_steps": 2, "gan_width": 8}


def maze():
    return make_batched("sb3_goalgan/PointMaze-v0", 2, max_episode_steps=10)


def table():
    return make_batched("sb3_goalgan/Lift-v0", 2, max_episode_steps=12)


def save_examples(folder):
    shared = {"buffer_size": 1000, "batch_size": 8, "train_freq": 10, "learning_starts": 20, "seed": 0}
    saver = AtomicCheckpointCallback(folder / "ddpg", every_seconds=0, keep=1)
    DDPG(
        StablePolicy, maze(), replay_buffer_class=HindsightReplayBuffer, policy_kwargs={"net_arch": [8]}, **shared
    ).learn(220, [GoalGANCallback(**OPTIONS), saver])
    SACX("MlpPolicy", table(), policy_kwargs={"net_arch": [8]}, **shared).learn(
        220, AtomicCheckpointCallback(folder / "sacx", every_seconds=0, keep=1)
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    with zipfile.ZipFile(Path(__file__).with_name("formats_v1.zip")) as archive:
        archive.extractall(folder)
    return folder


def test_a_goal_gan_checkpoint_continues(saved):
    model, _ = load_checkpoint(list_checkpoints(saved / "ddpg")[0], DDPG, maze())
    assert (model.replay_buffer.size(), model.goal_curriculum["counters"]["rounds"]) == (100, 5)
    assert model.critic.value_range.tolist() == [0, 1]
    visits = model.goal_curriculum["sampler"]["explored"]["visited"]["counts"].sum()
    callback = GoalGANCallback(round_episodes=4, round_steps=0)
    model.learn(60, callback, reset_num_timesteps=False)
    assert callback.state.counters["rounds"] == 6
    assert callback.sampler.explored.visited.counts.sum() > visits


def test_a_sacx_checkpoint_continues(saved):
    model, _ = load_checkpoint(list_checkpoints(saved / "sacx")[0], SACX, table())
    assert (model.tasks, sum(map(len, model.scheduler.table[0, ()]))) == (["main", "reach", "grasp", "raise"], 16)
    assert model.learn(40, reset_num_timesteps=False).replay_buffer.size() == 120
    assert np.isfinite(model.policy.parameters_to_vector()).all()


def test_a_run_folder_opens(saved):
    recipe, seed = RunFolder(saved / "run").read()
    assert (recipe.name, seed) == ("point-2d-ppo", 0)
    assert list(load_results([saved / "run"])) == ["point-2d-ppo, goal-gan"]
    printed = subprocess.check_output([sys.executable, "-m", "sb3_goalgan", "evaluate", saved / "run"], text=True)
    assert float(printed.split()[1]) == pytest.approx(read_json(saved / "run/result.json")["score"], abs=0.05)
