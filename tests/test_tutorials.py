"""The tutorials, followed as they are written. Only the last command of each has its budget cut."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
pytestmark = pytest.mark.slow


def follow(page, folder, last_options):
    """Save the page's files, run its commands, and return what each printed."""
    text = (DOCS / page).read_text(encoding="utf-8")
    for name, content in re.findall(r"as `(\w+\.(?:py|yml))`.*?```\w+\n(.*?)```", text, re.DOTALL):
        (folder / name).write_text(content)
    *commands, last = re.findall(r"^\$ (.*)", text, re.MULTILINE)
    printed = []
    for program, *arguments in map(str.split, [*commands, f"{last} {last_options}"]):
        command = [Path(sys.executable).with_name(program), *arguments]
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        printed.append(process.stdout)
    return printed


def test_from_a_goal_env_to_a_report(tmp_path):
    pytest.importorskip("onnxruntime")
    checked, _, exported, compared = follow(
        "tutorial_goal_env.md", tmp_path, "--steps 3200 --seeds 0 --set test_horizon=9"
    )
    assert "works with GoalGANCallback" in checked and "agrees with `predict`" in exported
    assert json.loads((tmp_path / "runs/first/result.json").read_text())["score"] >= 0.95
    page = (tmp_path / "runs/compare/report.html").read_text()
    assert "<td>Detour-v0, DDPG, goal-gan</td>" in page and "<td>Detour-v0, DDPG, no curriculum</td>" in page
    assert "cannot tell" in compared and "cannot tell" in page
    assert page.count("data:image/png") == 3


def test_sacx_on_a_scene(tmp_path):
    script, _ = follow("tutorial_sacx.md", tmp_path, "--steps 160 --set test_horizon=2")
    assert float(script.split()[-1]) >= 0.9
    (log,) = tmp_path.glob("runs/*/progress.csv")
    assert "sacx/hold_crate_success" in log.read_text()
