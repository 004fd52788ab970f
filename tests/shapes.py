"""Goal envs whose goals are not points in a plane, or which pay and show more than the goal."""

import gymnasium as gym
import numpy as np
from stable_baselines3 import DDPG

from sb3_goalgan import HindsightReplayBuffer
from tests.toys import small


class Mover(gym.Env):
    """Pays -1 for a miss and 0 for a hit, and reports no success. Its own goals cannot be reached in an episode."""

    n_dims, dtype, bounds, horizon, ends = 2, np.float64, (-np.inf, np.inf), 12, False

    def __init__(self, **settings):
        vars(self).update(settings)
        self.action_space = gym.spaces.Box(-1, 1, (self.n_dims,), np.float32)
        self.at = self.goal = self.start(np.random.default_rng(0))
        goals = gym.spaces.Box(*self.bounds, (self.n_dims,), self.dtype)
        others = {key: gym.spaces.Box(-np.inf, np.inf, value.shape, np.float64) for key, value in self.extras().items()}
        self.observation_space = gym.spaces.Dict(achieved_goal=goals, desired_goal=goals, **others)
        self.n_resets = 0

    def start(self, rng):
        return np.zeros(self.n_dims)

    def own_goal(self, rng):
        return rng.uniform(5, 9, self.n_dims)

    def moved(self, action):
        return self.at + 0.2 * action

    def hits(self, achieved, desired):
        return np.linalg.norm(achieved - desired, axis=-1) < 0.25

    def extras(self):
        return {}

    def cost(self, action):
        return 0.0

    def report(self):
        return {}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return self.hits(achieved_goal, desired_goal) - 1.0

    def observe(self):
        goals = {"achieved_goal": self.at, "desired_goal": self.goal}
        return {key: np.array(value, self.dtype) for key, value in goals.items()} | self.extras()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.n_resets, self.steps = self.n_resets + 1, 0
        self.at, self.goal = (options or {}).get("at", self.start(self.np_random)), self.own_goal(self.np_random)
        return self.observe(), {}

    def step(self, action):
        self.at, self.steps = self.moved(action.astype(float)), self.steps + 1
        obs, info = self.observe(), self.report()
        pair = obs["achieved_goal"], obs["desired_goal"]
        reward = float(self.compute_reward(*pair, info)) - self.cost(action)
        return obs, reward, self.ends and bool(self.hits(*pair)), self.steps >= self.horizon, info


class Dial(Mover):
    """An angle in degrees, within 10 of its goal, beside a length within 0.5."""

    bounds = (np.array([0, -20]), np.array([360, 20]))

    def own_goal(self, rng):
        return rng.uniform([0, 5], [360, 9])

    def moved(self, action):
        return np.array([(self.at[0] + 8 * action[0]) % 360, self.at[1] + 0.4 * action[1]])

    def hits(self, achieved, desired):
        assert (np.abs(achieved[..., 0] - 180) <= 180).all() and (np.abs(desired[..., 0] - 180) <= 180).all()
        gap = np.abs(achieved - desired)
        return (np.minimum(gap[..., 0], 360 - gap[..., 0]) < 10) & (gap[..., 1] < 0.5)


def unit(vector):
    return vector / np.linalg.norm(vector)


class Gyro(Mover):
    """A quaternion within 0.4 radians of its goal, of either sign."""

    n_dims = 4

    def start(self, rng):
        return np.array([1.0, 0, 0, 0])

    def own_goal(self, rng):
        return unit(rng.normal(size=4) * [0.1, 1, 1, 1])

    def moved(self, action):
        return unit(self.at + 0.1 * action)

    def hits(self, achieved, desired):
        return np.abs((achieved * desired).sum(-1)) > np.cos(0.2)


class Cells(Mover):
    dtype, bounds = np.int32, (-9, 9)

    def own_goal(self, rng):
        return rng.integers(7, 10, 2)

    def moved(self, action):
        return (self.at + np.round(0.7 * action)).clip(-6, 6)


class Filmed(Mover):
    def __init__(self):
        super().__init__()
        self.observation_space["camera"] = gym.spaces.Box(0, 255, (36, 40, 1), np.uint8)

    def observe(self):
        return super().observe() | {"camera": np.full((36, 40, 1), self.steps, np.uint8)}


def collected(env, steps=360, buffer=None, algorithm=DDPG, **kwargs):
    """A model whose hindsight buffer holds random steps."""
    options = {"learning_starts": 10**6, "replay_buffer_kwargs": buffer, "buffer_size": 4000, **kwargs}
    return small(algorithm, env, replay_buffer_class=HindsightReplayBuffer, **options).learn(steps)


def batch_of(model, n=1500):
    """A sample as arrays: observations, actions, next observations, dones and rewards."""
    obs, actions, next_obs, dones, rewards = model.replay_buffer.sample(n)[:5]
    obs, next_obs = ({key: value.cpu().numpy() for key, value in part.items()} for part in (obs, next_obs))
    return obs, actions.cpu().numpy(), next_obs, dones.cpu().numpy()[:, 0] > 0, rewards.cpu().numpy()[:, 0]
