"""What our parts cost, each beside its stock counterpart in the same process, in CPU time on one thread."""

import time
import tracemalloc

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3 import PPO, SAC, HerReplayBuffer

from sb3_goalgan import SACX, GoalGANCallback, GoalWrapper, HindsightReplayBuffer
from sb3_goalgan.envs import make_batched
from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.sacx import rewards
from sb3_goalgan.samplers import GoalGANSampler

MAZE = "gymnasium_robotics:PointMaze_UMaze-v3"


def seconds(work, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def curriculum_overhead():
    for algorithm, steps, kwargs in ((PPO, 24_000, {}), (SAC, 15_000, {"train_freq": 8})):
        stock = algorithm("MultiInputPolicy", gym.make(MAZE), seed=0, **kwargs)
        ours = algorithm("MultiInputPolicy", GoalWrapper(gym.make(MAZE)), seed=0, **kwargs)
        ratio = seconds(lambda: ours.learn(steps, GoalGANCallback())) / seconds(lambda: stock.learn(steps))
        print(f"{algorithm.__name__} with wrapper and callback, {steps} steps: {ratio:.2f}x the stock run")


def replay_buffers(n_envs=500, horizon=100):
    env = make_batched("sb3_goalgan/AntUMaze-v0", n_envs, max_episode_steps=5)
    obs, infos, zeros = env.reset(), [{"TimeLimit.truncated": True}] * n_envs, np.zeros(n_envs)
    for size in (10**4, 10**6):
        costs = []
        for buffer_class in (HindsightReplayBuffer, HerReplayBuffer):
            tracemalloc.start()
            buffer = buffer_class(size, env.observation_space, env.action_space, env, "cpu", n_envs)
            memory = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
            length = min(horizon, size // n_envs // 2)
            for step in range(size // n_envs):
                buffer.add(obs, obs, np.zeros((n_envs, 8)), zeros, np.full(n_envs, step % length == length - 1), infos)
            costs.append((seconds(lambda: buffer.sample(256), 300), memory))
        time_ratio, memory_ratio = np.divide(*costs)
        print(
            f"HindsightReplayBuffer, full at {size} ant steps: "
            f"{time_ratio:.2f}x HER's sampling time, {memory_ratio:.2f}x its memory"
        )


def sacx_update():
    shared = {"batch_size": 128, "learning_starts": 10**6}
    sac = SAC("MlpPolicy", make_batched("sb3_goalgan/Stack-v0", 8), **shared).learn(400)
    for n_tasks in (3, 6, 30):
        auxiliaries = {str(index): rewards.increase(index) for index in range(n_tasks - 1)}
        sacx = SACX(
            "MlpPolicy", make_batched("sb3_goalgan/Stack-v0", 8), auxiliary_rewards=auxiliaries, **shared
        ).learn(400)
        ratio = seconds(lambda: sacx.train(60, 128)) / seconds(lambda: sac.train(60, 128))
        print(f"A SAC-X update with {n_tasks} intentions: {ratio:.2f}x a stock SAC update on as many states")


def curriculum_rounds():
    for n_dims in (2, 30):
        sampler, rng = GoalGANSampler(gan_steps=1), np.random.default_rng(0)
        sampler.setup(GoalSpace.of(n_dims, -50, 50, 0.3), np.zeros((1, n_dims)), rng)

        def play_round():
            paths = rng.normal(0, 1, (100, 48, n_dims)).cumsum(1)
            episodes = Episodes(sampler.propose()[:100], rng.random(100) < 0.5, np.ones(100), paths, np.full(100, 48))
            sampler.update(episodes, rng.random(100))

        early, _, late = seconds(play_round, 5), seconds(play_round, 40), seconds(play_round, 5)
        print(
            f"A round without its GAN steps, {n_dims} axes: "
            f"{1000 * early:.0f} ms in rounds 1-5, {1000 * late:.0f} ms in 46-50"
        )


th.set_num_threads(1)
for benchmark in (replay_buffers, sacx_update, curriculum_rounds, curriculum_overhead):
    benchmark()
