"""Wall time to a success of 0.9, beside SAC with `HerReplayBuffer`. It needs `pip install sbx-rl`.

taskset --cpu-list 0 python benchmarks/peers.py FetchPush

Each setting runs in whichever of SB3 and SBX is faster at it, and is scored at each multiple of our time.
"""

import time

import sbx
import stable_baselines3 as sb3
import tyro
from any_env import recipe_for
from in_process import last_evaluation
from stable_baselines3.common.env_util import make_vec_env

from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.cpu import use_cpu_well

#: Each is the layers' width, the batch size, and the steps for each update.
SETTINGS = {"SB3's sizes": (256, 256, 1), "medium": (256, 256, 4), "our sizes": (128, 128, 4)}
N_ENVS, PILOT_SECONDS = 8, 5


def our_time(recipe, seed):
    steps, seconds, _, score = last_evaluation(recipe, seed)
    print(f"ours: {score:.2f} after {steps} steps and {seconds:.0f} s", flush=True)
    return seconds


def warm_peer(library, recipe, setting, seed):
    """Its random steps and its compilation are not timed."""
    env = make_vec_env(lambda: build.make_wrapped(recipe), N_ENVS)
    horizon, (width, batch_size, steps_per_update) = env.get_attr("spec")[0].max_episode_steps, setting
    model = library.SAC(
        "MultiInputPolicy",
        env,
        replay_buffer_class=sb3.HerReplayBuffer,
        learning_starts=N_ENVS * (horizon + 1),
        policy_kwargs={"net_arch": [width, width]},
        batch_size=batch_size,
        gradient_steps=N_ENVS // steps_per_update,
        gamma=1 - 2.5 / horizon,  # RL Zoo's 0.95 on Fetch, as are the next two.
        learning_rate=1e-3,
        tau=0.05,
        seed=seed,
    )
    return model.learn(model.learning_starts + 10 * N_ENVS)


def train_for(model, seconds):
    """Return the steps taken."""
    before, deadline = model.num_timesteps, time.perf_counter() + seconds
    model.learn(10**9, lambda *_: time.perf_counter() < deadline, reset_num_timesteps=False)
    return model.num_timesteps - before


def main(task: str, /, seed: int = 21000, multiples: int = 10) -> None:
    use_cpu_well()
    recipe = recipe_for(task)
    seconds, scorer = our_time(recipe, seed), build.make_scorer(recipe, 1)
    for name, setting in SETTINGS.items():
        pace = {library: train_for(warm_peer(library, recipe, setting, seed), PILOT_SECONDS) for library in (sb3, sbx)}
        library = max(pace, key=pace.get)
        print(f"{name}: {library.__name__}, with {pace[library]} steps against {min(pace.values())}", flush=True)
        model = warm_peer(library, recipe, setting, seed)
        for multiple in range(1, multiples + 1):
            train_for(model, seconds)
            score = scorer.score(model)
            print(f"  {multiple} times as long: {score:.2f} after {model.num_timesteps} steps", flush=True)
            if score >= recipe.stop_at:
                break


if __name__ == "__main__":
    tyro.cli(main)
