"""A scripted controller for the tabletop."""

import numpy as np

from sb3_goalgan.envs import tabletop as t

OPEN, SHUT = 1.0, -1.0


def position(obs, block):
    return obs[t.BLOCKS[block] :][t.POSITION].copy()


class Script:
    """Drives one env, and keeps its rewards. Moves do nothing once the episode is over."""

    def __init__(self, env, seed):
        self.env = env
        self.obs, _ = env.reset(seed=seed)
        self.rewards, self.history, self.over = [], [], False

    def act(self, action):
        if not self.over:
            self.obs, reward, terminated, truncated, _ = self.env.step(np.clip(action, -1, 1).astype(np.float32))
            self.rewards.append(reward)
            self.history.append(self.obs)
            self.over = terminated or truncated

    def go(self, target, fingers, within=0.005, limit=14):
        for _ in range(limit):
            error = np.asarray(target) - self.obs[t.GRIPPER]
            if np.abs(error).max() < within:
                return
            self.act([*(1.5 * error / t.STEP_LENGTH), fingers])

    def wait(self, fingers, steps):
        for _ in range(steps):
            self.act([0, 0, 0, fingers])

    def pick(self, block, height):
        x, y, _ = position(self.obs, block)
        self.go([x, y, 0.07], 0.4)
        self.go([x, y, 0.024], 0.4)
        self.wait(SHUT, 2)
        self.go([x, y, height], SHUT, within=0.01)

    def put(self, x, y, height, travel_height):
        self.go([x, y, travel_height], SHUT)
        self.go([x, y, height], SHUT)
        self.wait(0.4, 2)
        self.go([x, y, 0.11], 0.4, within=0.01)

    def open_lid(self):
        x, y, z = self.obs[t.GRIPPER] + self.obs[t.HANDLE_FROM_GRIPPER]
        self.go([self.obs[0], self.obs[1], 0.125], OPEN, within=0.015)
        self.go([x, y, 0.125], OPEN, within=0.01)
        self.go([x, y, z + 0.012], OPEN)
        self.wait(SHUT, 1)
        while (angle := self.obs[t.LID_ANGLE]) < 1.65 and not self.over:
            self.act([np.sin(angle + 0.4), 0, np.cos(angle + 0.4), SHUT])
        self.wait(OPEN, 1)
        self.go([self.obs[0], 0, 0.2], OPEN, within=0.02)
        self.go([0.05, 0, 0.2], OPEN, within=0.02)

    def finish(self, fingers):
        while not self.over:
            self.act([0, 0, 0, fingers])
        return self.rewards[-1]


def lift(script):
    script.pick(0, 0.15)
    return script.finish(SHUT)


def stack(script):
    script.pick(0, 0.08)
    script.put(*position(script.obs, 1)[:2], 0.066, 0.08)
    return script.finish(OPEN)


def clean_up(script):
    script.open_lid()
    for block, y in enumerate((-0.026, 0.026)):
        script.pick(block, 0.1)
        script.put(t.BOX_CENTRE[0] - 0.005, y, 0.062, 0.1)
    return script.finish(OPEN)
