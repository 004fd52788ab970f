"""The command line, and the run folders that it leaves."""

import io
import json
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict, replace

import gymnasium as gym
import imageio.v3 as iio
import numpy as np
import pytest
from stable_baselines3 import DDPG, PPO

from sb3_goalgan.callbacks import list_checkpoints
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.cli import main
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.run_folder import RunFolder

COMMAND = [sys.executable, "-m", "sb3_goalgan"]
QUIET = ["--threads", "1", "--no-progress-bar"]
#: The spiral's recipe in a small U-maze, with few updates.
SMALL = [
    "point-spiral-ddpg",
    "--set",
    "env_id=sb3_goalgan/PointMaze-v0",
    "eval_every=5000",
    "n_envs=32",
    "learner.train_freq=4",
    "learner.gradient_steps=8",
    "learner.learning_starts=1000",
    "curriculum.round_steps=1000",
]


def cli(*args):
    """Run the command in this process, and return what a shell would see."""
    with redirect_stdout(io.StringIO()) as stdout, redirect_stderr(io.StringIO()) as stderr:
        try:
            main(list(map(str, args)))
            status = 0
        except SystemExit as stop:
            status = stop.code
            if isinstance(status, str):
                status = 1
                stderr.write(stop.code)
    return subprocess.CompletedProcess(args, status, stdout.getvalue(), stderr.getvalue())


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "run 0.5"
    process = cli("train", *SMALL, "--steps", 25_600, "--out", folder)
    assert process.returncode == 0, process.stderr
    return folder


@pytest.mark.slow
def test_a_run_learns_and_leaves_a_whole_folder(run):
    result = result_of(run)
    assert result["score"] >= 0.9
    assert (result["env_steps"], result["action_repeat"]) == (25_600, 1)
    assert result["threads"] == 1
    assert result["wall_seconds"] > 0
    assert {"recipe.json", "versions.json", "progress.csv", "goals.png", "coverage.png", "curve.png"} <= {
        path.name for path in run.iterdir()
    }
    assert list(run.glob("events.out.tfevents.*"))


@pytest.mark.slow
def test_the_model_loads_with_the_stock_class_and_acts_on_the_registered_env(run):
    model, env = DDPG.load(run / "model.zip"), gym.make("sb3_goalgan/PointMaze-v0")
    obs, _ = env.reset(options={"goal": [0.5, 2]})
    terminated = truncated = False
    while not (terminated or truncated):
        obs, _, terminated, truncated, _ = env.step(model.predict(obs, deterministic=True)[0])
    assert terminated


@pytest.mark.slow
def test_evaluate_repeats_the_score_and_films(run, tmp_path):
    assert cli("evaluate", run, "--gif", tmp_path / "film.gif").stdout == f"score {result_of(run)['score']:.3f}\n"
    assert len(iio.imread(tmp_path / "film.gif")) > 5


@pytest.mark.slow
def test_evaluate_scores_the_intention_that_it_is_given(tmp_path):
    changes = ["env.max_episode_steps=2", 'learner.auxiliary_rewards={"paid": "tests.toys:always_paid"}']
    assert cli("train", "lift-sacx", "--set", *changes, "--steps", 16, "--out", tmp_path, *QUIET).returncode == 0
    assert result_of(tmp_path)["score"] == 0
    assert cli("evaluate", tmp_path, "--task", "paid").stdout == "score 1.000\n"


@pytest.mark.slow
def test_train_never_overwrites_a_run(run):
    before = (run / "result.json").read_bytes()
    process = cli("train", *SMALL, "--out", run)
    assert process.returncode == 1
    assert "not empty" in process.stderr and "sb3-goalgan resume" in process.stderr
    assert (run / "result.json").read_bytes() == before


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["train", "ant"], "Choose one of: point-spiral-ppo"),
        (["train", "point-spiral-ppo", "--steps", "0"], "`steps` is 0"),
        (["train", "point-spiral-ppo", "--sampler", "best"], "Choose one of: goal-gan"),
        (["train", "point-spiral-ppo", "--set", "learner.gama=1"], "gama"),
        (["train", "point-spiral-ppo", "--set", "test_task=reach"], "'reach'. Choose one of: main"),
        (["train", "point-2d-ppo", "--set", "learner.normalize_advantage=nope"], "'nope'. Give true or false"),
        (["train", "point-2d-ppo", "--set", "learner.n_epochs=2.5"], "`learner.n_epochs` is 2.5"),
        (["train", "point-2d-ppo", "--set", "learner.gae_lambda=NaN"], "`learner.gae_lambda` is nan"),
        (["train", "point-2d-ppo", "--set", "learner.learning_rate=[1e-3]"], "as a pair"),
        (["train", "point-2d-ppo", "--set", "learner.policy_kwargs.ortho_init=nah"], "policy_kwargs.ortho_init"),
        (["train", "point-2d-ppo", "--set", "curriculum.explore_after_goal=never"], "explore_after_goal"),
        (["train", "point-2d-ppo", "--set", "learner.batch_size=1", "learner.normalize_advantage=1"], "batch"),
        (["train", "point-2d-ppo", "--set", "learner.n_steps.x=1"], "`n_steps` is 20, with no parts"),
        (["train", "point-2d-ppo", "--set", "test_rollouts=0"], "`test_rollouts` is 0"),
        (["train", "point-2d-ppo", "--set", "env=3"], "`env` is 3"),
        (["train", "point-2d-ppo", "--set", "env_id=Pendulum-v1", "env={}"], "AsGoalEnv"),
        (["train", "point-2d-ppo", "--device", "abacus"], "'abacus' cannot be used"),
        (["train", "point-2d-ppo", "--device", "cuda:99"], "'cuda:99' cannot be used"),
        (["sweep", "point-2d-ppo", "point-spiral-ppo", "--set", "name=a/b"], "would share the folder"),
        (["train", "tests.toys:Walker-v9"], "Walker"),
        (["train", "no_such_module:Walker-v0"], "no_such_module"),
        (["train", "tests.toys:Walker-v0", "--algorithm", "dpg"], "'dpg'. Choose one of: ddpg"),
        (["train", "tests.toys:Walker-v0", "--algorithm", "dqn"], "DQN needs Discrete actions"),
        (["train", "tests.toys:Walker-v0", "--set", "env.horizon=1000000"], "no time limit"),
        (["train", "CartPole-v1"], "--algorithm ppo"),
        (["train", "absent.yml"], "--config"),
        (["compare", "CartPole-v1", "--algorithm", "ppo"], "nothing to compare"),
        (["compare", "tests.toys:Walker-v0", "--set", "learner.gama=1"], "Did you mean 'gamma'"),
        (["evaluate", ".", "--gif", "film.mp4"], "Give film.gif"),
        (["export", ".", "--out", "model.zip"], "ends in .onnx"),
        (["resume", "nowhere"], "not a run folder"),
        (["report", "."], "no finished run"),
        (["check", "CartPole-v1"], "AsGoalEnv"),
    ],
)
def test_bad_commands_get_one_clear_line_and_leave_nothing(args, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(PPO, "learn", lambda *_, **__: pytest.fail("The mistake was accepted."))
    process = cli(*args)
    assert process.returncode == 1
    assert message in process.stderr + process.stdout
    assert not list(tmp_path.iterdir())


def test_help_does_not_import_torch():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True, check=True
    )
    assert "train" in process.stdout
    assert "torch" not in process.stderr


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_with_its_logs(stop, tmp_path):
    args = ["train", *SMALL, "--steps", "9600", "--out", str(tmp_path), "--checkpoint-seconds", "0", *QUIET]
    with subprocess.Popen(
        [*COMMAND, *args], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    ) as process:
        while process.poll() is None and not any(
            int(path.name[-12:]) > 6000 for path in list_checkpoints(tmp_path / "checkpoints")
        ):
            time.sleep(0.01)
        with pytest.raises(FileExistsError, match="Another process"), RunFolder(tmp_path).locked():
            pass
        process.send_signal(stop)
    assert process.returncode != 0
    first_log = (tmp_path / "progress.csv").read_text()
    assert cli("resume", tmp_path, *QUIET).returncode == 0
    assert [point[0] for point in result_of(tmp_path)["curve"]] == [1920, 3840, 5760, 7680, 9600]
    assert (tmp_path / "progress.csv").read_text() == first_log
    assert "coverage/mean" in first_log
    assert not (tmp_path / "checkpoints").exists()


@pytest.mark.slow
def test_labelling_and_repeated_actions_count_against_the_budget(tmp_path):
    changes = ["n_label_envs=16", "action_repeat=2", "learner.gradient_steps=1"]
    assert cli("train", *SMALL, *changes, "--steps", 40_000, "--out", tmp_path, *QUIET).returncode == 0
    result = result_of(tmp_path)
    assert result["labelling_steps"] > 0
    assert (
        result["env_steps"] == 2 * DDPG.load(tmp_path / "model.zip").num_timesteps + result["labelling_steps"] < 50_000
    )


@pytest.mark.slow
def test_a_sweep_survives_a_failure_skips_what_is_done_and_is_reported(tmp_path):
    grid = ["--samplers", "uniform", "broken", "--seeds", 0, "--seeds", 100]
    args = ["sweep", *SMALL, *grid, "--steps", 640, "--out", tmp_path]
    first = cli(*args)
    assert (
        first.returncode,
        first.stdout.count("finished"),
        first.stdout.count("FAILED: error: `sampler` is 'broken'"),
    ) == (1, 2, 2)
    done = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")}
    assert cli(*(arg for arg in args if arg != "broken")).returncode == 0
    assert done == {path: path.stat().st_mtime_ns for path in done}
    assert "other settings" in cli(*args, "--steps", 1280).stderr
    row = "| PointMaze-v0, as point-spiral-ddpg, uniform | 2 | 640 |"
    assert row in cli("report", tmp_path, "--out", tmp_path / "report").stdout
    assert (tmp_path / "report/curves.png").exists()


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_is_plain_data_and_trains(name):
    recipe = RECIPES[name]
    if "robotics" in recipe.env_id:
        pytest.importorskip("gymnasium_robotics")
    assert Recipe(**json.loads(json.dumps(asdict(recipe)))) == recipe
    short = (
        {"learner.n_steps": 32, "learner.batch_size": 32}
        if recipe.algorithm in ("ppo", "trpo")
        else {"learner.learning_starts": 0}
    )
    model = build.make_model(replace(recipe.changed(short), n_envs=2), build.make_env(recipe, 2), 0, "cpu")
    before = model.policy.parameters_to_vector()
    after = model.learn(16, build.make_curriculum(recipe, 1)).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()
