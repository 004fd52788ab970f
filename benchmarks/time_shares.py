"""Where the CPU time of `sb3-goalgan train` goes, on one thread, with its evaluations, checkpoints and figures.

python benchmarks/time_shares.py ant-free-ppo --seed 3000
"""

import signal
import sys
import time
import traceback
from collections import Counter

# Imported here, so that loading torch counts as start-up and not as a part of the run.
import sb3_goalgan.experiments.train  # noqa: F401
from sb3_goalgan.experiments.cli import main

OTHERS = {"mujoco": "MuJoCo", "stable_baselines3": "the stock learner", "sb3_contrib": "the stock learner"}
spent, last_sample = Counter(), time.process_time()


def owner(frame):
    """Return whose work a stack is: torch and NumPy count for whoever called them."""
    for caller, _ in traceback.walk_stack(frame):
        package, _, module = caller.f_globals.get("__name__", "").partition(".")
        if package in OTHERS or package == "sb3_goalgan":
            return OTHERS.get(package, module)
    return "the rest"


def take_sample(_, frame):
    global last_sample
    before, last_sample = last_sample, time.process_time()
    spent[owner(frame)] += last_sample - before


signal.signal(signal.SIGPROF, take_sample)
signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
main(["train", *sys.argv[1:], "--threads", "1", "--no-progress-bar"])
signal.setitimer(signal.ITIMER_PROF, 0)

for name, seconds in spent.most_common(14):
    print(f"{seconds / spent.total():6.1%} {name}")
ours = sum(seconds for name, seconds in spent.items() if name not in OTHERS.values())
print(f"Outside MuJoCo and the stock learner: {ours / spent.total():.1%} of {spent.total():.0f} s")
