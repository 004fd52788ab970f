"""Small envs and records that the tests share."""

import gymnasium as gym
import numpy as np
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from sb3_goalgan.goals import Episodes


class Walker(gym.Env):
    """A user's own goal env: a point that moves 0.2 units a step on a plane, and succeeds within 0.25.

    Its own goals are 1 to 2 units from the start on both axes. Positions are `offset + unit * x`.
    """

    def __init__(
        self,
        unit=1.0,
        offset=0.0,
        miss=0.0,
        hit=1.0,
        flag="is_success",
        ends=False,
        horizon=20,
        discrete=False,
        dense=False,
        start_spread=0.0,
    ):
        vars(self).update(
            unit=unit,
            offset=offset,
            miss=miss,
            hit=hit,
            flag=flag,
            ends=ends,
            horizon=horizon,
            dense=dense,
            start_spread=start_spread,
        )
        box = gym.spaces.Box(-np.inf, np.inf, (2,), np.float64)
        self.observation_space = gym.spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)
        self.action_space = gym.spaces.Discrete(4) if discrete else gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.np_random.uniform(-1, 1, 2) * self.start_spread, 0
        self.goal = self.offset + self.unit * self.np_random.uniform(1, 2, 2)
        return self.observe(), {}

    def observe(self):
        return {
            "observation": self.x.copy(),
            "achieved_goal": self.offset + self.unit * self.x,
            "desired_goal": self.goal.copy(),
        }

    def compute_reward(self, achieved_goal, desired_goal, info):
        distance = np.linalg.norm((achieved_goal - desired_goal) / self.unit, axis=-1)
        return -distance if self.dense else np.where(distance < 0.25, self.hit, self.miss)

    def step(self, action):
        if isinstance(self.action_space, gym.spaces.Discrete):
            action = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[action]
        self.x, self.steps = self.x + 0.2 * action, self.steps + 1
        obs = self.observe()
        success = bool(np.linalg.norm((obs["achieved_goal"] - obs["desired_goal"]) / self.unit) < 0.25)
        reward = float(self.compute_reward(obs["achieved_goal"], obs["desired_goal"], {}))
        return obs, reward, success and self.ends, self.steps >= self.horizon, {self.flag: success} if self.flag else {}


class Pusher(gym.Env):
    """A hand that moves 0.1 a step pushes a puck. A third action does nothing, and the hand is not listed first."""

    def __init__(self):
        box = gym.spaces.Box(-np.inf, np.inf, (2,), np.float32)
        parts = ("achieved_goal", "desired_goal", "fan", "robot")
        self.observation_space = gym.spaces.Dict(dict.fromkeys(parts, box))
        self.action_space = gym.spaces.Box(-2, 2, (3,), np.float32)

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.1) - 1.0

    def observe(self):
        parts = {"achieved_goal": self.puck, "desired_goal": self.goal, "robot": self.hand}
        return {key: np.float32(value) for key, value in (parts | {"fan": 900 * self.np_random.random(2)}).items()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.hand, self.puck = 0, np.zeros(2), self.np_random.uniform([0.3, -0.1], [0.4, 0.1])
        self.goal = self.np_random.uniform([0.6, -0.2], [0.8, 0.2])
        return self.observe(), {}

    def step(self, action):
        self.steps, self.hand = self.steps + 1, self.hand + 0.05 * action[:2]
        gap = self.puck - self.hand
        self.puck = self.hand + gap * max(1, 0.15 / np.linalg.norm(gap))
        obs = self.observe()
        reward = float(self.compute_reward(obs["achieved_goal"], obs["desired_goal"], {}))
        return obs, reward, False, self.steps >= 30, {"is_success": reward == 0}


def always_paid(obs, action, next_obs):
    return np.ones(len(action))


class HiddenGoalWalker(Walker):
    """Keeps its goal in `target`, so writing to `goal` does nothing."""

    def reset(self, **kwargs):
        self.target = np.array([1.5, 1.5])
        return super().reset(**kwargs)

    def observe(self):
        return {**super().observe(), "desired_goal": self.target.copy()}


def set_target(env, goal):
    env.target = goal


def first_two(obs):
    return obs[:2]


def straight_episodes(goals, reach):
    """Episodes of an agent that walks straight at each goal, for at most `reach`."""
    distances = np.linalg.norm(goals, axis=1, keepdims=True)
    ends = goals * np.minimum(1, reach / np.maximum(distances, 1e-9))
    paths = ends[:, None] * np.linspace(0, 1, 16)[:, None]
    return Episodes(goals, distances[:, 0] <= reach, np.ones(len(goals), dtype=int), paths, np.full(len(goals), 16))


class _Memory(Logger):
    def __init__(self):
        super().__init__(None, [])
        self.values = {}

    def record(self, key, value, exclude=None):
        self.values.setdefault(key, []).append(value)


def record_logs(model):
    """Return a dict that fills with every value that `model` logs, by tag."""
    model.set_logger(memory := _Memory())
    return memory.values


#: Curriculum options that give many cheap rounds.
QUICK = {"round_episodes": 3, "round_steps": 0, "gan_steps": 2}


def small(algorithm, env, **kwargs):
    """A stock model with a tiny network."""
    sizes = (
        {"n_steps": 64}
        if issubclass(algorithm, OnPolicyAlgorithm)
        else {"buffer_size": 30_000, "batch_size": 16, "train_freq": 8}
    )
    if algorithm.__name__ in ("PPO", "TRPO"):
        sizes["batch_size"] = 64
    policy = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    return algorithm(policy, env, **{"policy_kwargs": {"net_arch": [16]}, "seed": 0, **sizes, **kwargs})


gym.register("Walker-v0", Walker)
gym.register("PuckPush-v0", Pusher)
