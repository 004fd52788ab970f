"""Load a finished run's model.zip with its stock class, as a script would, and train on with an empty buffer.

python benchmarks/training_on.py runs/Park-v0-DDPG-seed0
"""

import sys

from sb3_goalgan import GoalGANCallback
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.evaluate import load_run

STEPS = 20_000

for folder in sys.argv[1:]:
    recipe, saved = load_run(folder, None)
    scorer = build.make_scorer(recipe, n_threads=1)
    print(f"{folder}: {scorer.score(saved):.2f} as saved", flush=True)
    # The careful way, and the shortest to type.
    for callback, reset in ((GoalGANCallback() if recipe.sampler else None, False), (None, True)):
        model = type(saved).load(f"{folder}/model.zip", build.make_env(recipe, recipe.n_envs), device="cpu")
        model.learn(STEPS, callback, reset_num_timesteps=reset)
        print(f"  {scorer.score(model):.2f} with callback={bool(callback)}, reset_num_timesteps={reset}", flush=True)
