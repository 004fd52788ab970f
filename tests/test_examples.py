"""The examples, and the snippets of the README and the manual, with their step budgets cut short."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from stable_baselines3 import DDPG
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan import SACX, recommended

ROOT = Path(__file__).parents[1]


def snippets(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def short_learning(monkeypatch, tmp_path):
    """Cut `learn` short, and make it mostly a warm-up, but leave room for the first rounds of a curriculum."""
    learn = OffPolicyAlgorithm.learn

    def short(self, total_timesteps, *args, **kwargs):
        steps = 320 if isinstance(self, SACX) else 2200
        self.learning_starts = steps - 100
        return learn(self, steps, *args, **kwargs)

    monkeypatch.setattr(OffPolicyAlgorithm, "learn", short)
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("example", ["three_lines.py", "ddpg_point_maze.py"])
def test_the_first_examples_train_on_the_curriculums_goals(example, short_learning):
    pytest.importorskip("gymnasium_robotics")
    scope = runpy.run_path(str(ROOT / "examples" / example))
    curriculum = scope["model"].goal_curriculum
    assert curriculum["counters"]["rounds"] >= 1 <= scope["model"]._n_updates
    assert len(curriculum["sampler"]["targets"]), "the GAN was never fitted"


@pytest.mark.slow
def test_the_sacx_snippet_trains(short_learning):
    exec(snippets("docs/sacx.md")[0], scope := {})
    assert scope["model"]._n_updates and len(scope["model"].tasks) > 1


def test_each_example_that_the_manual_shows_is_the_file():
    shown = 0
    for page in (ROOT / "docs").glob("*.md"):
        for name, code in re.findall(r"`(examples/\w+\.py)`:\n\n```python\n(.*?)```", page.read_text(), re.DOTALL):
            assert code == (ROOT / name).read_text(), page
            shown += 1
    assert shown == 4


def test_the_readmes_snippet_is_the_example_that_is_benchmarked():
    example = (ROOT / "examples/three_lines.py").read_text()
    assert example in snippets("README.md")
    assert len(example.splitlines()) <= 12


@pytest.mark.slow
def test_own_env_learns_to_climb_the_hills():
    scope = runpy.run_path(str(ROOT / "examples/own_env.py"))
    coverage, env = scope["coverage"], scope["make_env"]()
    assert coverage.history[-1].value > 0.8
    assert coverage.score(DDPG(env=env, **recommended(DDPG, env, seed=0))) < 0.3


@pytest.mark.slow
def test_own_sampler_learns():
    assert runpy.run_path(str(ROOT / "examples/own_sampler.py"))["coverage"].history[-1].value > 0.15


@pytest.mark.slow
def test_own_body_learns_by_its_own_command_and_is_a_single_env_too(tmp_path):
    example = ROOT / "examples/own_body.py"
    program, *arguments = re.search(r"&& (sb3-goalgan .*)", example.read_text())[1].split()
    command = [Path(sys.executable).with_name(program), *arguments, "--threads", "1", "--out", tmp_path]
    subprocess.run(command, cwd=example.parent, check=True)
    curve = json.loads((tmp_path / "result.json").read_text())["curve"]
    assert curve[-1][-1] > 0.8
    script = "import gymnasium; env = gymnasium.make('own_body:Boat-v0'); env.reset(); print(env.step([1, 0])[0])"
    assert "0.04" in subprocess.check_output([sys.executable, "-c", script], cwd=example.parent, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "proof"), [("sac", "task_share"), ("sacx", "share_hold_red")])
def test_the_zoo_trains_goes_on_and_plays_by_the_commands_in_its_files(algorithm, proof, tmp_path):
    pytest.importorskip("rl_zoo3")
    pytest.importorskip("gymnasium_robotics")
    (tmp_path / "examples").symlink_to(ROOT / "examples")

    def run(command, *options):
        process = subprocess.run(
            [sys.executable, *command.split(), *options], cwd=tmp_path, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    train, enjoy = re.findall("# python (.*)", (ROOT / f"examples/zoo/{algorithm}.yml").read_text())
    short = "-n", "500", "--eval-freq", "400", "--eval-episodes", "1"
    assert proof in run(train, *short)
    (best,) = tmp_path.glob("logs/*/*/best_model.zip")
    assert proof in run(train, *short, "--trained-agent", best)
    assert "Episode Length" in run(enjoy, "-n", "310", "--no-render")
