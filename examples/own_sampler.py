"""A curriculum of your own: goals at the ends of the latest episodes, moved a little."""

from stable_baselines3 import PPO

from sb3_goalgan import CoverageCallback, CurriculumCallback, GoalSampler
from sb3_goalgan.envs import make_batched


class NearLastStates(GoalSampler):
    def setup(self, space, starts, rng):
        super().setup(space, starts, rng)
        self.centres = starts

    def propose(self):
        return self.space.sample_around(self.centres, radius=3, rng=self.rng)

    def update(self, episodes, success_rates):
        self.centres = episodes.paths[:, -1]
        return {}


coverage = CoverageCallback(make_batched("sb3_goalgan/PointMaze-v0", 112))
model = PPO("MultiInputPolicy", make_batched("sb3_goalgan/PointMaze-v0", 32), n_steps=64, batch_size=512)
model.learn(20_000, callback=[CurriculumCallback(NearLastStates()), coverage])
print(f"coverage {coverage.history[-1].value:.2f}")
