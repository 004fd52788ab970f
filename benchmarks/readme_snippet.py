"""Time the first snippet of the README, and score it on 100 of the env's own goals.

python benchmarks/readme_snippet.py SEED
"""

import runpy
import sys
import time
from pathlib import Path

import torch as th
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import set_random_seed

from sb3_goalgan import SuccessCallback

th.set_num_threads(1)
set_random_seed(seed := int(sys.argv[1]))
started = time.perf_counter()
model = runpy.run_path(str(Path(__file__).parents[1] / "examples/three_lines.py"))["model"]
seconds = time.perf_counter() - started
score = SuccessCallback(make_vec_env(model.env.get_attr("spec", 0)[0].id, 10), seed=seed).score(model)
print(f"{score:.2f} after {seconds:.0f} s")
