"""Wall seconds until each command's first line and until its end: on one tiny run, and on 200 copies of it."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENV_ID, N_RUNS = "sb3_goalgan/PointMaze-v0", 200


def timed(*arguments):
    command, started = [sys.executable, "-m", "sb3_goalgan", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        said = process.stdout.readline()
        first = time.perf_counter() - started
        said += process.stdout.read()
    assert process.returncode == 0, said
    shown = " ".join(Path(word).name for word in command[3:7])
    print(f"{shown:<50}{first:6.2f}{time.perf_counter() - started:7.2f}", flush=True)


def copy_with_seed(run, seed, out):
    copy = shutil.copytree(run, out / run.name.replace("seed0", f"seed{seed}"))
    for file in (copy / "recipe.json", copy / "result.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"seed": seed}))


with tempfile.TemporaryDirectory() as scratch:
    one, many, tiny = Path(scratch, "one"), Path(scratch, "many"), (ENV_ID, "--steps", 160)
    timed("--help")
    timed("train", "--help")
    timed("check", ENV_ID)
    timed("train", *tiny, "--out", run := one / "PointMaze-v0-DDPG-goal-gan-seed0")
    for seed in range(N_RUNS):
        copy_with_seed(run, seed, many)
    timed("evaluate", run)
    timed("export", run)
    timed("resume", run, "--steps", 320)
    timed("compare", *tiny, "--seeds", 0, "--out", Path(scratch, "compare"))
    timed("sweep", *tiny, "--seeds", *range(N_RUNS), "--out", many)
    for folder in (one, many):
        timed("report", folder)
        timed("report", folder, "--out", Path(scratch, "report"))
        timed("gather", folder, "--out", f"{folder}.jsonl")
