"""What `resume` keeps, remembers and refuses, and what a run's model can still do."""

import json
import os
import shutil

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DDPG, SAC
from stable_baselines3.common.env_util import make_vec_env

from sb3_goalgan.callbacks import list_checkpoints
from sb3_goalgan.experiments.cli import main

#: Checkpoints come every 400 steps.
TINY = ["point-2d-ppo", "--sampler", "uniform", "--steps", 1600, "--checkpoint-seconds", 0, "--set", "n_envs=2"]
TINY += ["--set", "learner.batch_size=40", "learner.policy_kwargs.net_arch=[8]"]


def cli(*args):
    main([*map(str, args), "--no-progress-bar"])


def read(path):
    return json.loads(path.read_text())


def edit_recipe(folder, old, new):
    text = (folder / "recipe.json").read_text()
    assert old in text
    (folder / "recipe.json").write_text(text.replace(old, new))


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    monkeypatch.setattr("sb3_goalgan.experiments.figures.save_run_figures", lambda *_: None)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    def interrupt(*_):
        raise KeyboardInterrupt

    folder = tmp_path_factory.mktemp("stopped")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr("sb3_goalgan.experiments.figures.save_run_figures", interrupt)
        cli("train", *TINY, "--threads", 3, "--out", folder)
    (folder / "model.zip").unlink()
    return folder


@pytest.fixture
def stopped(original, tmp_path):
    """A run with checkpoints at 800 and 1200 of its 1600 steps."""
    return shutil.copytree(original, tmp_path / "run")


@pytest.mark.slow
@pytest.mark.parametrize(("options", "threads"), [([], 3), (["--threads", 1], 1)])
def test_settings_are_remembered_unless_given(options, threads, stopped):
    cli("resume", stopped, *options)
    assert read(stopped / "result.json")["threads"] == threads
    assert read(stopped / "settings.json") == {"threads": threads, "device": "cpu", "checkpoint_seconds": 0}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"n_steps": 20', '"n_steps": 10', r"learner\.n_steps from 20 to 10"),
        ('"n_dims": 2', '"n_dims": 3', r"env\.n_dims from 2 to 3"),
        ('"n_envs": 2', '"n_envs": 4', "n_envs from 2 to 4"),
        ('"seed": 0', '"seed": 5', "seed from 0 to 5"),
        ('"action_repeat"', '"action_repat"', r"recipe\.json.*'action_repat'.*Did you mean 'action_repeat'"),
        ('"steps": 1600, ', "", r"recipe\.json.*no `steps`"),
        ('"stop_at": null', '"stop_at": "soon"', r"recipe\.json.*`stop_at` is 'soon'"),
    ],
)
def test_an_edited_recipe_is_refused_by_name_and_nothing_is_lost(old, new, said, stopped):
    edit_recipe(stopped, old, new)
    with pytest.raises(SystemExit, match=said):
        cli("resume", stopped)
    assert len(list_checkpoints(stopped / "checkpoints")) == 2


def test_the_budget_can_be_raised(stopped):
    edit_recipe(stopped, '"steps": 1600', '"steps": 2000')
    cli("resume", stopped, "--threads", 1)
    assert read(stopped / "result.json")["env_steps"] == 2000


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["model.zip", "state.pkl", "*"])
def test_a_damaged_checkpoint_is_passed_over_aloud(pattern, stopped, capsys):
    newest = list_checkpoints(stopped / "checkpoints")[-1]
    for file in newest.glob(pattern):
        os.truncate(file, file.stat().st_size // 2)
    cli("resume", stopped, "--threads", 1)
    assert f"{newest} is damaged" in capsys.readouterr().err
    assert read(stopped / "result.json")["env_steps"] == 1600
    assert not (stopped / "checkpoints").exists()


def test_a_run_with_only_damaged_checkpoints_does_not_start_again_by_itself(stopped):
    for file in stopped.glob("checkpoints/*/*"):
        file.write_bytes(b"")
    with pytest.raises(SystemExit, match="Every checkpoint"):
        cli("resume", stopped)


@pytest.mark.parametrize("content", ["{}", '{"score": 0.'])
def test_a_damaged_result_costs_no_checkpoint(content, stopped):
    (stopped / "result.json").write_text(content)
    with pytest.raises(SystemExit, match=r"result\.json is no whole result"):
        cli("resume", stopped)
    assert len(list_checkpoints(stopped / "checkpoints")) == 2


def test_a_lost_model_is_made_again_from_the_checkpoints_and_a_users_copy_outlives_them(original, stopped):
    cli("resume", stopped, "--threads", 1)
    (stopped / "model.zip").unlink()
    shutil.copytree(original / "checkpoints", stopped / "checkpoints")
    shutil.copytree(list_checkpoints(stopped / "checkpoints")[0], stopped / "checkpoints/checkpoint-mine")
    cli("resume", stopped, "--threads", 1)
    assert (stopped / "model.zip").exists()
    assert [path.name for path in (stopped / "checkpoints").iterdir()] == ["checkpoint-mine"]


@pytest.mark.parametrize("n_envs", [1, 3])
def test_a_model_keeps_its_noise_for_any_number_of_envs(n_envs, tmp_path):
    changes = ["env_id=sb3_goalgan/PointMaze-v0", "test_horizon=2", 'learner.action_noise={"sigma":0.3,"theta":0.5}']
    cli("train", "point-spiral-ddpg", "--sampler", "none", "--steps", 128, "--out", tmp_path, "--set", *changes)
    model = DDPG.load(tmp_path / "model.zip", make_vec_env("sb3_goalgan/PointMaze-v0", n_envs)).learn(12)
    noise = np.array([model.action_noise().flat[0] for _ in range(5000)])
    assert noise.std() == pytest.approx(0.3, abs=0.02)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.5, abs=0.05)


def test_an_env_without_goals_trains_and_its_model_keeps_its_buffer(tmp_path):
    changes = ["env_id=Pendulum-v1", "env.max_episode_steps=3", "algorithm=sac", "learner.buffer_size=64"]
    changes += ["learner.replay_buffer_kwargs.handle_timeout_termination=False"]
    cli("train", "lift-sacx", "--steps", 32, "--out", tmp_path, "--set", *changes)
    assert SAC.load(tmp_path / "model.zip").predict(np.zeros(3))[0].shape == (1,)
    buffer = SAC.load(tmp_path / "model.zip", gym.make("Pendulum-v1")).replay_buffer
    assert (buffer.buffer_size, buffer.handle_timeout_termination) == (64, False)
