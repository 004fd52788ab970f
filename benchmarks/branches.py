"""Coverage of each branch of the multi-path maze: the parts that are left when the start's corridor is taken out.

python benchmarks/branches.py runs/sweep/point-multipath-ddpg-*
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage
from stable_baselines3 import DDPG

from sb3_goalgan import CoverageCallback
from sb3_goalgan.envs import make_batched

scorer = CoverageCallback(make_batched("sb3_goalgan/PointMultiPath-v0", 200))
cells = np.rint(scorer.goals).astype(int)
places = tuple((cells - cells.min(0)).T)
free = np.zeros(np.ptp(cells, axis=0) + 1, dtype=bool)
free[places] = cells[:, 1] != 0
parts, n_branches = ndimage.label(free)

for run in sys.argv[1:]:
    scorer.score(DDPG.load(Path(run, "model.zip")))
    print(run, ndimage.mean(scorer.success_rates, parts[places], range(1, n_branches + 1)).round(2))
