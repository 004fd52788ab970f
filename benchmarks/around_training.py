"""Start-up, env steps, evaluation, checkpoints and figures, each small and large, beside what SB3 offers."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import torch as th
from stable_baselines3 import DDPG, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from timing import in_turns, seconds

from sb3_goalgan import CoverageCallback, GoalSpace, HindsightReplayBuffer
from sb3_goalgan.callbacks import AtomicCheckpointCallback
from sb3_goalgan.envs import make_batched
from sb3_goalgan.pictures.plots import LabelledGoals, plot_goals, to_pixels

MAZE = "sb3_goalgan/PointSpiral-v0"


def wall_seconds(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def start_up():
    for arguments in (
        ["-m", "sb3_goalgan", "--help"],
        ["-c", "import stable_baselines3"],
        ["-c", "from sb3_goalgan import GoalGANCallback"],
    ):
        run = partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)
        print(f"python {' '.join(arguments)}: {wall_seconds(run):.1f} s")


def env_steps(n_envs):
    envs, actions = (make_batched(MAZE, n_envs), make_vec_env(MAZE, n_envs)), np.ones((n_envs, 2))
    for env in envs:
        env.reset()
    ours, stock = in_turns(*(partial(env.step, actions) for env in envs), n_turns=5, repeats=20)
    print(f"a step of {n_envs} batched envs: {ours / stock:.2f}x make_vec_env's {1000 * stock:.1f} ms")


def evaluation(n_envs, n_episodes):
    env = make_batched(MAZE, n_envs, seed=0)
    model, goals = PPO("MultiInputPolicy", env, device="cpu"), env.get_attr("test_goals", 0)[0][-n_episodes:]
    score = partial(CoverageCallback(env, goals=goals).score, model)
    score()  # The first call also surveys the env.
    ours, stock = in_turns(score, partial(evaluate_policy, model, env, n_episodes), n_turns=2)
    print(f"coverage of {n_episodes} goals in {n_envs} envs: {ours / stock:.2f}x evaluate_policy's {stock:.2f} s")


def checkpoint(size, n_envs):
    options = {"replay_buffer_class": HindsightReplayBuffer, "buffer_size": size, "learning_starts": 2 * size}
    model = DDPG("MultiInputPolicy", make_batched(MAZE, n_envs), device="cpu", **options).learn(size)
    with tempfile.TemporaryDirectory() as folder:
        saver = AtomicCheckpointCallback(folder, every_seconds=0)
        saver.init_callback(model)

        def save():
            model.num_timesteps += 1  # A checkpoint is named by its steps.
            saver.on_rollout_start()

        ours = wall_seconds(save)
        stock = wall_seconds(
            lambda: (model.save(Path(folder, "model")), model.save_replay_buffer(Path(folder, "data")))
        )
    print(f"a checkpoint with {size:.0e} steps: {ours / stock:.2f}x SB3's unflushed saves, {1000 * stock:.0f} ms")


def figure(n_goals, n_dims):
    goals = LabelledGoals(0, *np.random.default_rng(0).random((3, n_goals // 3, n_dims)))

    def draw():
        return to_pixels(plot_goals([goals], GoalSpace.of(n_dims, 0, 1, 0.1), np.empty((0, 4))))

    draw()  # The first call also imports matplotlib.
    print(f"a picture of {n_goals} goals with {n_dims} axes: {1000 * seconds(draw, 3):.0f} ms")


th.set_num_threads(1)
start_up()
for benchmark, cases in (
    (env_steps, [(1,), (256,)]),
    (evaluation, [(1, 5), (256, 768)]),
    (checkpoint, [(10**4, 16), (10**6, 256)]),
    (figure, [(300, 2), (30_000, 30)]),
):
    for case in cases:
        benchmark(*case)
