import os
import sys

import torch as th
from hypothesis import settings

if sys.platform == "linux" and "DISPLAY" not in os.environ:
    os.environ.setdefault("MUJOCO_GL", "egl")
# The suite runs one process on each core.
os.environ["OMP_NUM_THREADS"] = "1"
th.set_num_threads(1)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
