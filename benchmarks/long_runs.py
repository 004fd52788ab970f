"""A curriculum round and the curriculum's memory after a run of the usual length, and after ten times that.

The agent is a random walk that gets further as the run goes on, so the memory of visited states is never done.
"""

import pickle

import numpy as np
import torch as th
from timing import in_turns

from sb3_goalgan import Episodes, GoalSpace
from sb3_goalgan.samplers import GoalGANSampler

USUAL_ROUNDS, N_EPISODES, N_POINTS = 30, 100, 48


class Run:
    def __init__(self, n_dims, n_rounds):
        self.sampler, self.rng, self.n_rounds = GoalGANSampler(gan_steps=1), np.random.default_rng(0), 0
        self.sampler.setup(GoalSpace.of(n_dims, -50, 50, 0.3), np.zeros((1, n_dims)), self.rng)
        for _ in range(n_rounds):
            self.play_round()
        # These cost the same in every round, so only the timed rounds need them all.
        self.sampler.gan_steps = GoalGANSampler().gan_steps

    def play_round(self):
        self.n_rounds += 1
        goals, rates = self.sampler.propose()[:N_EPISODES], self.rng.random(N_EPISODES)
        moves = self.rng.normal(0, 0.1 * self.n_rounds**0.5, (N_EPISODES, N_POINTS, self.sampler.space.n_dims))
        episodes = Episodes(goals, rates > 0.5, np.ones(N_EPISODES), moves.cumsum(1), np.full(N_EPISODES, N_POINTS))
        self.sampler.update(episodes, rates)


th.set_num_threads(1)
for n_dims in (2, 30):
    runs = [Run(n_dims, factor * USUAL_ROUNDS) for factor in (1, 10)]
    usual, long = in_turns(*(run.play_round for run in runs), n_turns=8)
    usual_bytes, long_bytes = (len(pickle.dumps(run.sampler.state_dict())) for run in runs)
    print(
        f"{n_dims} goal axes: a round takes {long / usual:.2f}x the usual {1000 * usual:.0f} ms, "
        f"and the state is {long_bytes / usual_bytes:.2f}x the usual {usual_bytes / 1e6:.1f} MB"
    )
