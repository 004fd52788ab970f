import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from sb3_goalgan.cluster import connect

#: New network and process namespaces: only loopback can be reached, and whatever Ray starts dies with the test.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture(scope="module")
def outcome():
    pytest.importorskip("ray")
    if sys.platform != "linux":
        pytest.skip("needs network namespaces")
    # Ray's socket paths must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory(prefix="r") as folder:
        script = [
            "sh",
            "-c",
            'ip link set lo up && "$@"',
            "sh",
            sys.executable,
            str(Path(__file__).with_name("scenario.py")),
            folder,
        ]
        process = subprocess.run(
            [*ISOLATED, *script], env=os.environ | {"TMPDIR": folder}, capture_output=True, text=True, timeout=240
        )
        assert process.returncode == 0, process.stderr[-3000:]
        yield Path(folder), json.loads(Path(folder, "report.json").read_text())


@pytest.mark.slow
def test_a_sweep_outlives_its_worker_and_brings_the_whole_folder_back(outcome):
    folder, report = outcome
    assert report["killed_mid_run"]
    assert "seed0: finished" in report["sweep"]
    (run,) = (folder / "sweep").iterdir()
    assert {"model.zip", "result.json", "progress.csv", "goals.png"} <= {path.name for path in run.iterdir()}


@pytest.mark.slow
def test_sacx_learns_from_actors_and_a_lost_one_costs_only_its_episode(outcome):
    report = outcome[1]["sacx"]
    assert (report["steps"], report["stored"], report["schedules"], report["dead_nodes"]) == (450, 450, 15, 2)
    assert report["updates"] == 13 * 4
    assert report["whole_windows"] > 0.8


@pytest.mark.parametrize("address", ["auto", "local", "host:port"])
def test_only_an_explicit_address_is_accepted(address):
    with pytest.raises(ValueError, match="HOST:PORT"):
        connect(address)
