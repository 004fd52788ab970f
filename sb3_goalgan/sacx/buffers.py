"""Replay of short windows with reward vectors, favouring the steps that led to rarely seen rewards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import PyTorchObs, ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from sb3_goalgan.replay.trajectories import Trajectories, stored_dtype
from sb3_goalgan.seeding import make_rng

#: Of saved buffers and saved models.
FORMAT_VERSION = 1
#: Latest discoveries remembered for each task.
MAX_DISCOVERIES = 10_000
#: A task's share of favoured samples is n / (n + this), so that its first few discoveries are not overfitted.
DISCOVERY_PRIOR = 20
#: Mean number of steps by which a favoured window starts before its reward.
MEAN_LEAD = 6
_PLAIN = "observation"


class Windows(NamedTuple):
    """n windows of L steps. Steps past the end of a trajectory repeat its last and are not ``valid``."""

    #: n * (L + 1) observations, window by window
    observations: PyTorchObs
    #: Actions before the tanh, shape (n, L, n_actions)
    unsquashed: th.Tensor
    #: Of those actions, under the intention that took them, shape (n, L)
    log_densities: th.Tensor
    #: Raw, shape (n_tasks, n, L)
    rewards: th.Tensor
    terminated: th.Tensor
    valid: th.Tensor


class SACXBuffer(ReplayBuffer):
    """The replay buffer of :class:`~sb3_goalgan.SACX`.

    A *discovery* is the first step of an episode at which a task's reward is in the upper half of its range.

    :param tasks: Names, in the order of the reward vector
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: gym.Space,
        action_space: gym.Space,
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        *,
        tasks: Sequence[str],
    ) -> None:
        BaseBuffer.__init__(self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs=n_envs)
        self.tasks = tuple(tasks)
        self.format_version = FORMAT_VERSION
        self.handle_timeout_termination = True
        spaces, shapes = (
            self._parts(getattr(observation_space, "spaces", observation_space)),
            self._parts(self.obs_shape),
        )
        single = np.dtype(np.float32)
        self._store = Trajectories(
            n_envs,
            self.buffer_size + 1,
            {key: (shapes[key], stored_dtype(space)) for key, space in spaces.items()},
            {
                "_unsquashed": ((self.action_dim,), single),
                "_log_density": ((), single),
                "_rewards": ((len(tasks),), single),
                "_terminated": ((), np.dtype(bool)),
            },
        )
        self._rng = make_rng(np.random.randint(2**31), "replay")  # noqa: NPY002  # The model's seed sets this stream.
        self._discoveries = np.zeros((len(tasks), MAX_DISCOVERIES, 3), dtype=np.int64)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self._store.clear()
        self._n_discoveries = np.zeros(len(self.tasks), dtype=np.int64)
        #: For each env and task, the first row of the trajectory with the latest discovery.
        self._discovered_in = np.full((self.n_envs, len(self.tasks)), -1)

    def add_step(
        self,
        obs: Any,
        next_obs: Any,
        unsquashed: np.ndarray,
        log_densities: np.ndarray,
        rewards: np.ndarray,
        paid: np.ndarray,
        dones: np.ndarray,
        terminated: np.ndarray,
    ) -> np.ndarray:
        """Store one step of every env, and return which of ``rewards``, shape (n_envs, n_tasks), are discoveries.

        ``paid`` marks the high ones.
        """
        store = self._store
        step = {
            "_unsquashed": unsquashed,
            "_log_density": log_densities,
            "_rewards": rewards,
            "_terminated": terminated,
        }
        rows, first_rows = store.add(self._parts(obs), self._parts(next_obs), step, dones)
        discovered = paid & (self._discovered_in != first_rows[:, None])
        for env, task in np.argwhere(discovered):
            self._discovered_in[env, task] = first_rows[env]
            self._discoveries[task, self._n_discoveries[task] % MAX_DISCOVERIES] = env, rows[env], first_rows[env]
            self._n_discoveries[task] += 1
        self.pos, self.full = store.n_steps % self.buffer_size, store.n_steps >= self.buffer_size
        return discovered

    def reward_extremes(self) -> np.ndarray:
        """Return the lowest and the highest stored reward of each task, shape (2, n_tasks)."""
        rewards = self._store.columns["_rewards"]
        return np.stack([rewards.min(0), rewards.max(0)])

    def end_trajectories(self) -> None:
        self._store.end(np.arange(self.n_envs))

    def sample_windows(self, n: int, length: int, favoured_share: float, env: VecNormalize | None = None) -> Windows:
        """Draw ``n`` windows; about ``favoured_share`` of them start shortly before a discovery."""
        store = self._store
        envs, rows, _ = store.draw(n, self._rng)
        favoured_envs, favoured_rows = self._before_discoveries(int(favoured_share * n))
        envs[: len(favoured_envs)], rows[: len(favoured_rows)] = favoured_envs, favoured_rows
        states, steps, valid = store.windows(envs, rows, length)

        parts = store.observe(states.ravel())
        obs: Any = self._normalize_obs(parts if isinstance(self.obs_shape, dict) else parts[_PLAIN], env)
        unsquashed, log_densities, rewards, terminated = (
            self.to_torch(store.take(name, steps), copy=False)
            for name in ("_unsquashed", "_log_density", "_rewards", "_terminated")
        )
        tensors = {key: self.to_torch(value, copy=False) for key, value in self._parts(obs).items()}
        return Windows(
            tensors if isinstance(obs, dict) else tensors[_PLAIN],
            unsquashed,
            log_densities,
            rewards.permute(2, 0, 1),
            terminated,
            self.to_torch(valid, copy=False),
        )

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        """Return uniform one-step samples of the main task, as SB3's own buffers do."""
        batch = self.sample_windows(batch_size, 1, 0, env)
        obs, next_obs = (_every_other(batch.observations, start) for start in (0, 1))
        return ReplayBufferSamples(
            obs, batch.unsquashed[:, 0].tanh(), next_obs, batch.terminated.float(), batch.rewards[0]
        )

    def _before_discoveries(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        counts = np.minimum(self._n_discoveries, MAX_DISCOVERIES)
        if not counts.any():
            return counts[:0], counts[:0]
        shares = np.cumsum(counts / (counts + DISCOVERY_PRIOR))
        tasks = np.searchsorted(shares, self._rng.random(n) * shares[-1], side="right")
        envs, rows, first_rows = self._discoveries[tasks, self._rng.integers(counts[tasks])].T
        rows = np.maximum(rows + 1 - self._rng.geometric(1 / (MEAN_LEAD + 1), n), first_rows)
        still_stored = self._store.holds(envs, rows)
        return envs[still_stored], rows[still_stored]

    @staticmethod
    def _parts(value: Any) -> dict[str, Any]:
        return value if isinstance(value, dict) else {_PLAIN: value}


def _every_other(obs: Any, start: int) -> Any:
    return {key: value[start::2] for key, value in obs.items()} if isinstance(obs, dict) else obs[start::2]
