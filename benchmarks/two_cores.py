"""The wall time of `sb3-goalgan train` on one thread and on two, start-up included. Keep the machine idle.

python benchmarks/two_cores.py ant-umaze-ppo 1000000
"""

import subprocess
import sys
import tempfile
import time


def wall_seconds(n_threads):
    with tempfile.TemporaryDirectory() as out:
        options = ["--steps", sys.argv[2], "--threads", str(n_threads), "--out", out, "--no-progress-bar"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "sb3_goalgan", "train", sys.argv[1], *options], check=True)
        return time.perf_counter() - started


one, two = wall_seconds(1), wall_seconds(2)
print(f"Two threads are {one / two:.2f}x as fast as one, which takes {one:.0f} s")
