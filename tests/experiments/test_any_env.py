"""Runs on a user's env: train, extend, export and compare."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DDPG
from stable_baselines3.common.env_util import make_vec_env

from sb3_goalgan import GoalWrapper, SuccessCallback
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.cli import main
from sb3_goalgan.experiments.run_folder import RunFolder
from sb3_goalgan.experiments.trail import read_trail

WALKER = "tests.toys:Walker-v0"
pytestmark = pytest.mark.slow


def cli(*args):
    main(list(map(str, args)))


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    cli("train", WALKER, "--out", folder := tmp_path_factory.mktemp("solved"), "--no-progress-bar")
    return folder


def test_an_id_alone_trains_until_the_env_is_solved(solved):
    result = result_of(solved)
    assert (result["name"], result["sampler"]) == ("Walker-v0, DDPG", "goal-gan")
    assert result["score"] >= 0.95 and result["env_steps"] < 20_000


def test_a_finished_run_is_extended_and_keeps_its_curve_and_its_goals(solved, tmp_path):
    folder, before = shutil.copytree(solved, tmp_path / "run"), result_of(solved)
    with pytest.raises(SystemExit, match=f"give --steps {before['env_steps'] + 2000}"):
        cli("resume", folder, "--steps", 2000)
    cli("resume", folder, "--steps", total := before["env_steps"] + 2000, "--no-progress-bar")
    after = result_of(folder)
    assert after["env_steps"] >= total and after["score"] >= 0.9
    assert after["curve"][: len(before["curve"])] == before["curve"] and after["wall_seconds"] > before["wall_seconds"]
    first, later = (read_trail(run / "goals.npz") for run in (solved, folder))
    np.testing.assert_equal(later["goal_frames"][0], first["goal_frames"][0])
    assert len(later["visits"]) > len(first["visits"])


def test_an_extension_that_was_stopped_is_finished_by_a_plain_resume(solved, tmp_path, monkeypatch):
    folder, total = shutil.copytree(solved, tmp_path / "run"), result_of(solved)["env_steps"] + 200
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("sb3_goalgan.experiments.train._save_outputs", lambda *_: 1 / 0)
        cli("resume", folder, "--steps", total, "--no-progress-bar")
    assert result_of(folder) == result_of(solved)
    cli("resume", folder, "--no-progress-bar")
    assert result_of(folder)["env_steps"] >= total


@pytest.mark.parametrize("n_envs", [4, 8])
def test_a_model_trains_on_from_its_zip_and_stays_good(n_envs, solved):
    model = DDPG.load(solved / "model.zip", make_vec_env(WALKER, n_envs, wrapper_class=GoalWrapper))
    model.learn(1500, reset_num_timesteps=False)
    recipe, _ = RunFolder(solved).read()
    assert SuccessCallback(build.make_env(recipe, 10, is_test=True)).score(model) >= 0.9


@pytest.mark.parametrize(
    ("env_id", "algorithm", "changes"),
    [
        ("tests.toys:PuckPush-v0", "ddpg", ["learner.learning_starts=200", 'learner.effector=["robot",0,2]']),
        (WALKER, "sac", ["learner.learning_starts=200", "env.unit=1000"]),
        (WALKER, "dqn", ["learner.learning_starts=200", "env.discrete=true"]),
        (WALKER, "ppo", []),
        (WALKER, "sacx", ["learner.learning_starts=200"]),
        ("Pendulum-v1", "sacx", ["learner.learning_starts=200"]),
    ],
)
def test_the_exported_policy_acts_as_the_model_on_raw_observations(env_id, algorithm, changes, tmp_path, monkeypatch):
    onnxruntime = pytest.importorskip("onnxruntime")
    monkeypatch.setattr("sb3_goalgan.experiments.figures.save_run_figures", lambda *_: None)
    changes = ["--set", "test_horizon=2", *changes, "--no-progress-bar"]
    cli("train", env_id, "--algorithm", algorithm, "--steps", 400, "--out", tmp_path, *changes)
    cli("export", tmp_path)
    recipe, _ = RunFolder(tmp_path).read()
    obs, _ = gym.make(env_id, **recipe.env).reset(seed=5)
    expected, _ = build.algorithm_class(recipe).load(tmp_path / "model.zip").predict(obs, deterministic=True)
    inputs = {key: part[None] for key, part in (obs if isinstance(obs, dict) else {"observation": obs}).items()}
    (actions,) = onnxruntime.InferenceSession(tmp_path / "policy.onnx").run(None, inputs)
    np.testing.assert_allclose(actions[0], expected, atol=1e-5)


def test_an_export_that_differs_from_predict_is_not_written(solved, tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.setattr(DDPG, "predict", lambda self, obs, deterministic: (np.zeros((4, 2)), None))
    with pytest.raises(SystemExit, match="differs from `predict`"):
        cli("export", solved, "--out", tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_an_env_that_cannot_be_drawn_is_not_filmed(solved, tmp_path):
    with pytest.raises(SystemExit, match="cannot be filmed"):
        cli("evaluate", solved, "--gif", tmp_path / "film.gif")
