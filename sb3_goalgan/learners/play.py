"""Exploration that handles the object, which random actions hardly ever do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sb3_goalgan.learners.effector import Servo
from sb3_goalgan.learners.noise import BatchedNoise

#: Share of the episodes that start with a bout of play, while the task is never solved. It fades with success.
PLAY_SHARE = 0.5
#: As shares of the horizon: the longest approach, and the carry.
_APPROACH, _CARRY = 1 / 3, 1 / 5
#: In tolerances: the scatter of the point that is aimed at, and the margin that counts as having arrived.
_SCATTER, _ARRIVED = 0.3, 0.4
_CARRY_SPEED = 0.7


@dataclass(frozen=True)
class Scene:
    """What a bout of play needs to know at one step. The arrays have a row for each env."""

    servo: Servo
    tolerance: float
    gaps: np.ndarray
    places: np.ndarray
    #: Some of the env's own goals for the object
    destinations: np.ndarray
    #: What the policy would do
    actions: np.ndarray


class Stage(Protocol):
    """The learner, as the noise sees it."""

    def readiness(self) -> float:
        """Return 0 if the effector is not known, and otherwise the share of the task that is unsolved."""

    def scene(self) -> Scene: ...


class PlayNoise(BatchedNoise):
    """Ornstein-Uhlenbeck noise that, once an effector is known, starts some episodes with a bout of play.

    A bout steers the effector to the object with its idle actions at one extreme, flips those, and heads for one of
    the env's goals. Whether that pushes, grasps or misses is left to chance, and to hindsight. The noise is the
    difference from the policy's action, so the stock algorithm stores what was really done.

    :param horizon: Steps in an episode
    """

    def __init__(self, n_envs: int, n_actions: int, sigma: float, theta: float, horizon: int) -> None:
        super().__init__(n_envs, n_actions, sigma, theta)
        self.horizon = horizon
        self._stage: Stage | None = None
        self._bouts: dict[int, _Bout] = {}

    def join(self, stage: Stage, n_envs: int) -> None:
        self._stage, self._bouts = stage, {}
        self.n_envs, self._noise = n_envs, np.zeros((n_envs, self._noise.shape[1]), dtype=np.float32)

    def reset(self, indices: Iterable[int] | None = None) -> None:
        envs = list(range(self.n_envs) if indices is None else indices)
        super().reset(envs)
        share = 0.0 if self._stage is None else PLAY_SHARE * self._stage.readiness()
        for env in envs:
            self._bouts.pop(env, None)
            if share and np.random.random() < share:  # noqa: NPY002
                self._bouts[env] = _Bout(self.horizon, self.theta)

    def __call__(self) -> np.ndarray:
        noise = super().__call__()
        if self._bouts and self._stage is not None:
            scene = self._stage.scene()
            for env, bout in list(self._bouts.items()):
                if (action := bout.act(scene, env)) is None:
                    del self._bouts[env]
                else:
                    noise[env] += action - scene.actions[env]
        return noise

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_stage": None, "_bouts": {}}


class _Bout:
    """An approach, then a carry."""

    def __init__(self, horizon: int, ramp: float) -> None:
        self._rng = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002  # The model's seed sets this.
        self._approach_left, self._carry_steps, self._ramp = int(_APPROACH * horizon), int(_CARRY * horizon), ramp
        self._carried: int | None = None
        self._grip = np.empty(0)

    def act(self, scene: Scene, env: int) -> np.ndarray | None:
        servo, gap = scene.servo, scene.gaps[env]
        if not len(self._grip):
            self._grip = self._rng.choice([-1.0, 1.0], len(servo.idle))
            # Unequal gains bend the approach, so that it comes from all sides.
            self._gains = self._rng.uniform(0.2, 1, len(gap))
            self._aim = _SCATTER * scene.tolerance * self._rng.normal(size=len(gap))
            self._destination = self._rng.choice(scene.destinations)
        if self._carried is None:
            self._approach_left -= 1
            if self._approach_left >= 0 and np.linalg.norm(gap) >= servo.closest + _ARRIVED * scene.tolerance:
                return np.where(servo.idle, self._grip, _limited((gap + self._aim) * self._gains @ servo.inverse))
            self._carried = -1
        self._carried += 1
        if self._carried > self._carry_steps:
            return None
        # It starts slowly, so that a grip has time to close.
        speed = _CARRY_SPEED * min(1, self._carried * self._ramp)
        return np.where(
            servo.idle, -self._grip, speed * _limited((self._destination - scene.places[env]) @ servo.inverse)
        )


def _limited(action: np.ndarray) -> np.ndarray:
    """Scale into [-1, 1], since clipping would change the direction."""
    return action / max(1, np.abs(action).max())
