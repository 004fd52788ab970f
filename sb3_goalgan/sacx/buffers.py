"""Replay of short windows for one task each, favouring the steps that led up to its rewards."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from sb3_goalgan import migrations
from sb3_goalgan.arguments import check_format
from sb3_goalgan.goals import DESIRED
from sb3_goalgan.replay.hindsight import CURRICULUM_SHARE, FUTURE_SHARE, Hindsight
from sb3_goalgan.replay.trajectories import Trajectories, observation_layout
from sb3_goalgan.sacx.discoveries import Discoveries
from sb3_goalgan.sacx.tasks import sources_of
from sb3_goalgan.seeding import make_rng

#: Of saved buffers and saved models.
FORMAT_VERSION = 2
_PLAIN = "observation"
#: Steps that are gone through at a time.
_CHUNK = 50_000


class Step(NamedTuple):
    """One raw step of every env."""

    obs: Any
    next_obs: Any
    #: Actions before the tanh, and their log densities under the intentions that took them
    unsquashed: np.ndarray
    log_densities: np.ndarray
    #: Shape (n_envs, n_tasks)
    rewards: np.ndarray
    dones: np.ndarray
    terminated: np.ndarray
    infos: list[dict[str, Any]]


class Windows(NamedTuple):
    """n windows of L steps, each for one task. Steps past the end of a trajectory repeat its last."""

    #: n * (L + 1) observations, window by window
    observations: Any
    #: Shape (n, L, n_actions); the others have shape (n, L)
    unsquashed: np.ndarray
    log_densities: np.ndarray
    #: Raw, and of the window's task
    rewards: np.ndarray
    terminated: np.ndarray
    #: False for such repeats
    valid: np.ndarray


class SACXBuffer(ReplayBuffer):
    """The replay buffer of :class:`~sb3_goalgan.SACX`.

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
        #: Relabels the main task's windows, if the env has goals. It is not saved.
        self.hindsight: Hindsight | None = None
        #: Set by the curriculum callback.
        self.curriculum_goals: np.ndarray | None = None
        single = np.dtype(np.float32)
        self.store = Trajectories(
            n_envs,
            self.buffer_size + 1,
            observation_layout(_parts(getattr(observation_space, "spaces", observation_space))),
            {
                "_unsquashed": ((self.action_dim,), single),
                "_log_density": ((), single),
                "_rewards": ((len(tasks),), single),
                "_terminated": ((), np.dtype(bool)),
            },
        )
        self._rng = make_rng(np.random.randint(2**31), "replay")  # noqa: NPY002  # The model's seed sets this stream.
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.store.clear()
        self.discoveries = Discoveries(len(self.tasks), self.n_envs)

    def keep_goal_columns(self) -> None:
        """Store from now on what :class:`Hindsight` reads."""
        if "_reward" not in (columns := self.store.columns):
            columns["_reward"] = columns["_rewards"][:, 0].copy()
            self.store.add_column("_reported", False)

    def add_step(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Return the row of each env's step, and the first row of its trajectory."""
        values = {
            "_unsquashed": step.unsquashed,
            "_log_density": step.log_densities,
            "_rewards": step.rewards,
            "_terminated": step.terminated,
        }
        if "_reward" in self.store.columns:
            values["_reward"] = step.rewards[:, 0]
        if self.hindsight is not None:
            values |= self.hindsight.notes(step.next_obs, step.dones, step.infos)
        rows = self.store.add(_parts(step.obs), _parts(step.next_obs), values, step.dones)
        self.pos, self.full = self.store.n_steps % self.buffer_size, self.store.n_steps >= self.buffer_size
        return rows

    def end_trajectories(self) -> None:
        self.store.end(np.arange(self.n_envs))

    def stored_rewards(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the reward vectors of all steps, in parts, and a column that says which steps terminated."""
        for places, _ in self._all_steps():
            yield self.store.take("_rewards", places), self.store.take("_terminated", places)[:, None]

    def select(self, tasks: Sequence[str], pay: Callable[[list[str], Any, np.ndarray, Any], np.ndarray]) -> None:
        """Hold rewards for ``tasks`` from now on. If ``pay`` raises, nothing has changed.

        :param pay: Given the new ones, observations, actions within [-1, 1] and next observations, it returns shape
            (n, n_new)
        """
        store, sources = self.store, sources_of(tasks, self.tasks)
        rewards, new = store.columns["_rewards"][:, sources], np.flatnonzero(sources < 0)
        for here, after in self._all_steps() if len(new) else ():
            obs, next_obs = (self._whole(store.observe(places)) for places in (here, after))
            actions = np.tanh(store.take("_unsquashed", here))
            rewards[here[:, None], new] = pay([tasks[task] for task in new.tolist()], obs, actions, next_obs)
        store.columns["_rewards"], self.tasks = np.ascontiguousarray(rewards), tuple(tasks)
        self.discoveries.select(sources)

    def sample_windows(
        self, tasks: np.ndarray, length: int, favoured_share: float, env: VecNormalize | None = None
    ) -> Windows:
        """Draw a window for each of ``tasks``. About ``favoured_share`` start shortly before a discovery of theirs."""
        store, hindsight = self.store, self.hindsight
        envs, rows, _ = store.draw(len(tasks), self._rng)
        favoured, favoured_envs, favoured_rows = self.discoveries.draw(tasks, favoured_share, self._rng)
        held = store.holds(favoured_envs, favoured_rows)
        envs[favoured[held]], rows[favoured[held]] = favoured_envs[held], favoured_rows[held]
        if relabels := hindsight is not None and len(main := np.flatnonzero(tasks == 0)) > 0:
            goals = self._choose_goals(envs, rows, main, is_free=~np.isin(main, favoured[held]))
        states, steps, valid = windows = store.windows(envs, rows, length)
        obs = store.observe(states.ravel())
        rewards, terminated = store.columns["_rewards"][steps, tasks[:, None]], store.take("_terminated", steps)
        if relabels:
            assert hindsight is not None
            rewards[main], valid[main], terminal = hindsight.outcome(windows.rows(main), goals)
            terminated[main] = terminal[:, None] & (valid[main].cumsum(1) == valid[main].sum(1, keepdims=True))
            for key, shown in hindsight.observe(states[main].ravel(), goals.repeat(length + 1, axis=0)).items():
                obs[key].reshape(len(tasks), -1)[main] = shown.reshape(len(main), -1)
        taken = (store.take(name, steps) for name in ("_unsquashed", "_log_density"))
        return Windows(self._normalize_obs(self._whole(obs), env), *taken, rewards, terminated, valid)  # type: ignore[call-arg]

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        """Return uniform one-step samples of the main task, as SB3's own buffers do."""
        batch = self.sample_windows(np.zeros(batch_size, dtype=int), 1, 0, env)
        obs, next_obs = (
            self._whole({key: self.to_torch(part[start::2]) for key, part in _parts(batch.observations).items()})
            for start in (0, 1)
        )
        rest = batch.unsquashed[:, 0], batch.terminated.astype(np.float32), batch.rewards
        unsquashed, dones, rewards = map(self.to_torch, rest)
        return ReplayBufferSamples(obs, unsquashed.tanh(), next_obs, dones, rewards)

    def _choose_goals(self, envs: np.ndarray, rows: np.ndarray, main: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """Return a goal for each window in ``main``. Favoured ones keep theirs; the others are drawn again."""
        assert self.hindsight is not None
        goals, free = self.hindsight.goals(DESIRED, self.store.locate(envs[main], rows[main] + 1)), main[is_free]
        if len(free):
            envs[free], rows[free], goals[is_free] = self.hindsight.draw(
                len(free), FUTURE_SHARE, CURRICULUM_SHARE, self.curriculum_goals, self._rng
            )
        return goals

    def _all_steps(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield where the steps are stored, and where their outcomes are."""
        envs, rows, _ = self.store.latest(self.store.n_rows * self.n_envs)
        for part in (slice(start, start + _CHUNK) for start in range(0, len(rows), _CHUNK)):
            yield self.store.locate(envs[part], rows[part]), self.store.locate(envs[part], rows[part] + 1)

    def _whole(self, parts: dict[str, Any]) -> Any:
        return parts if isinstance(self.obs_shape, dict) else parts[_PLAIN]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "hindsight": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("This SACX buffer", state["format_version"], FORMAT_VERSION)
        vars(self).update(migrations.upgrade_sacx_buffer(state, Discoveries))


def _parts(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {_PLAIN: value}
