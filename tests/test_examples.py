"""The examples, and the snippets of the README and the manual, with their step budgets cut short."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan.experiments import build

ROOT = Path(__file__).parents[1]
STUDIES = runpy.run_path(str(ROOT / "examples/benchmarks/variants.py"))["STUDIES"]


def snippets(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def short_learning(monkeypatch, tmp_path):
    learn = OffPolicyAlgorithm.learn
    monkeypatch.setattr(
        OffPolicyAlgorithm, "learn", lambda self, total_timesteps, *args, **kwargs: learn(self, 320, *args, **kwargs)
    )
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("snippet", [*snippets("README.md"), snippets("docs/sacx.md")[0]])
def test_snippets_train(snippet, short_learning):
    if "PointMaze" in snippet:
        pytest.importorskip("gymnasium_robotics")
    exec(snippet, scope := {})
    model = scope["model"]
    assert model.num_timesteps >= 320
    assert hasattr(model, "goal_curriculum") or len(model.tasks) > 1


def test_the_readmes_ddpg_snippet_is_the_example_that_is_benchmarked():
    example = (ROOT / "examples/ddpg_point_maze.py").read_text()
    assert example in snippets("README.md")
    assert len(example.splitlines()) <= 12


def test_own_env(short_learning):
    scope = runpy.run_path(str(ROOT / "examples/own_env.py"))
    assert scope["coverage"].success_rates.max() > 0


def test_own_sampler_learns():
    assert runpy.run_path(str(ROOT / "examples/own_sampler.py"))["coverage"].history[-1].value > 0.15


def test_own_body_learns_by_its_own_command_and_is_a_single_env_too(tmp_path):
    example = ROOT / "examples/own_body.py"
    program, *arguments = re.search(r"&& (sb3-goalgan .*)", example.read_text())[1].split()
    command = [Path(sys.executable).with_name(program), *arguments, "--threads", "1", "--out", tmp_path]
    subprocess.run(command, cwd=example.parent, check=True)
    curve = json.loads((tmp_path / "result.json").read_text())["curve"]
    assert curve[-1][-1] > 0.8
    script = "import gymnasium; env = gymnasium.make('own_body:Boat-v0'); env.reset(); print(env.step([1, 0])[0])"
    assert "0.04" in subprocess.check_output([sys.executable, "-c", script], cwd=example.parent, text=True)


@pytest.mark.parametrize(
    ("command", "proof"),
    [
        (
            [
                "-m",
                "rl_zoo3.train",
                "--algo",
                "sac",
                "--env",
                "PointMaze_UMaze-v3",
                "--gym-packages",
                "gymnasium_robotics",
            ],
            "task_share",
        ),
        ([ROOT / "examples/zoo/train_sacx.py", "--algo", "sacx", "--env", "sb3_goalgan/Lift-v0"], "share_grasp"),
    ],
)
def test_the_zoo_files_work_with_the_real_zoo(command, proof, tmp_path):
    pytest.importorskip("rl_zoo3")
    if "gymnasium_robotics" in command:
        pytest.importorskip("gymnasium_robotics")
    conf = ROOT / "examples/zoo" / f"{command[command.index('--algo') + 1]}.yml"
    options = ["--conf-file", conf, "-n", "500", "--eval-freq", "400", "--eval-episodes", "1"]
    process = subprocess.run([sys.executable, *command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert proof in process.stdout
    assert list(tmp_path.glob("logs/*/*/best_model.zip"))


@pytest.mark.parametrize("study", STUDIES)
def test_the_benchmarks_variants_all_build(study):
    if study in ("maze-peer", "push-peer"):
        pytest.importorskip("gymnasium_robotics")
    recipes = list(STUDIES[study]())
    assert len({recipe.name for recipe in recipes}) == len(recipes)
    for recipe in recipes:
        build.check(recipe)


@pytest.mark.parametrize("page", ["results.md", "off_policy.md"])
def test_the_manuals_tables_are_those_of_the_committed_results(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert "<!-- report " in text
    assert runpy.run_path(str(ROOT / "docs/update_results.py"))["with_current_tables"](text) == text
