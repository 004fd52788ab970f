"""Hindsight replay that relabels the goal, the reward and the termination."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3 import HerReplayBuffer
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from sb3_goalgan.arguments import check_count, check_format, check_number
from sb3_goalgan.hindsight.judge import Judge
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.trajectories import Trajectories, stored_dtype
from sb3_goalgan.vec_envs import horizon_of
from sb3_goalgan.wrappers.goal_wrapper import goal_dims

FORMAT_VERSION = 1
#: Candidates drawn for each sample, so that those which begin at their goal can be passed over.
OVERDRAW = 3
#: Where episodes go on at the goal, the critic must also learn the value of being there.
SHARE_AT_GOAL = 0.25


class HindsightReplayBuffer(HerReplayBuffer):
    """For ``replay_buffer_class=`` of DDPG, TD3, SAC, TQC and DQN, on any goal env.

    It subclasses ``HerReplayBuffer`` only so that SB3 hands it the env. SB3 supplies the arguments up to
    ``optimize_memory_usage``; the rest go in ``replay_buffer_kwargs``.

    :param future_share: Share of goals that are states reached later in the same episode
    :param curriculum_share: Share of goals that come from the curriculum callback's current round; without a
        callback these are future goals too. The remaining goals are the real ones.
    :param n_steps: Steps in each return
    :param gamma: The model's discount, needed if ``n_steps`` is above 1
    :param end_at_goal: Whether reaching a goal ends a sample's episode. By default it is what the env's
        ``compute_terminated`` says, or else what the stored episodes show.
    :param progress_weight: Each step also earns this times the decrease in distance to the goal
    """

    def __init__(
        self,
        buffer_size: int,
        observation_space: gym.spaces.Dict,
        action_space: gym.Space,
        env: VecEnv,
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        *,
        future_share: float = 0.7,
        curriculum_share: float = 0.1,
        n_steps: int = 1,
        gamma: float | None = None,
        end_at_goal: bool | None = None,
        progress_weight: float = 0.0,
    ) -> None:
        self._n_dims = goal_dims(observation_space)
        BaseBuffer.__init__(self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs=n_envs)
        self.future_share = check_number("future_share", future_share, most=1)
        self.curriculum_share = check_number("curriculum_share", curriculum_share, most=1)
        self.n_steps = check_count("n_steps", n_steps)
        self.gamma = None if gamma is None else check_number("gamma", gamma, most=1)
        self.progress_weight = check_number("progress_weight", progress_weight)
        if self.future_share + self.curriculum_share > 1 + 1e-9:
            raise ValueError(
                f"`future_share` ({future_share}) and `curriculum_share` ({curriculum_share}) add up to more than "
                "1. Lower one."
            )
        if self.n_steps > 1 and gamma is None:
            raise ValueError(
                f"`n_steps={n_steps}` needs the discount, which SB3 does not pass to a buffer. "
                f"Give it too: replay_buffer_kwargs={{'n_steps': {n_steps}, 'gamma': <the model's gamma>}}."
            )
        #: Set by the curriculum callback.
        self.curriculum_goals: np.ndarray | None = None
        self.format_version = FORMAT_VERSION
        self.handle_timeout_termination = True
        self._end_at_goal = end_at_goal
        self._ended_minus_continued = 0
        self._rng = make_rng(np.random.randint(2**31), "replay")  # noqa: NPY002  # The model's seed sets this stream.
        flag = ((), np.dtype(bool))
        self._store = Trajectories(
            n_envs,
            self.buffer_size + 1,
            {key: (self.obs_shape[key], stored_dtype(space)) for key, space in observation_space.spaces.items()},
            {"_action": ((self.action_dim,), stored_dtype(action_space)), "_terminated": flag, "_at_goal": flag},
        )
        self.set_env(env)

    @property
    def ends_at_goal(self) -> bool:
        """Whether reaching a goal ends a sample's episode."""
        stated = self._judge.ends_at_goal if self._end_at_goal is None else self._end_at_goal
        return self._ended_minus_continued > 0 if stated is None else stated

    def set_env(self, env: VecEnv) -> None:
        self._check_n_envs(env.num_envs)
        self._check_holds_episode(horizon_of(env) or 1)
        self.env = env
        self._judge = Judge(env, np.ones(self._n_dims, dtype=np.float32) / np.sqrt(self._n_dims, dtype=np.float32))
        self._judge.check_batched()

    def add(  # type: ignore[override]
        self,
        obs: dict[str, np.ndarray],
        next_obs: dict[str, np.ndarray],
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        done = np.asarray(done, dtype=bool)
        self._check_n_envs(len(done))
        self._check_holds_episode(self._store.longest_running + 1)
        terminated, at_goal = done.copy(), np.zeros_like(done)
        for env in np.flatnonzero(done):
            terminated[env] = not infos[env].get("TimeLimit.truncated", False)
        learning_whether_goals_end = self._end_at_goal is None and self._judge.ends_at_goal is None
        if learning_whether_goals_end or terminated.any():
            at_goal = self._judge(next_obs["achieved_goal"], next_obs["desired_goal"])[1]
            self._ended_minus_continued += int((at_goal & terminated).sum() - (at_goal & ~done).sum())
        self._store.add(obs, next_obs, {"_action": action, "_terminated": terminated, "_at_goal": at_goal}, done)
        self.pos, self.full = self._store.n_steps % self.buffer_size, self._store.n_steps >= self.buffer_size

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> DictReplayBufferSamples:  # type: ignore[override]
        store, columns, ends_at_goal = self._store, self._store.columns, self.ends_at_goal
        envs, rows, last, goals = self._draw(
            batch_size, n_at_goal=0 if ends_at_goal else int(SHARE_AT_GOAL * batch_size)
        )

        # The window of states that follow, shape (batch, n_steps); past the trajectory's end it repeats the last.
        ahead = rows[:, None] + np.arange(1, self.n_steps + 1)
        counted = ahead <= last[:, None]
        reached = columns["achieved_goal"].take(store.locate(envs[:, None], np.minimum(ahead, last[:, None])), axis=0)
        rewards, hits = self._judge(reached.reshape(-1, self._n_dims), goals.repeat(self.n_steps, axis=0))
        rewards, hits = rewards.reshape(ahead.shape), hits.reshape(ahead.shape) & ends_at_goal
        counted &= hits.cumsum(1) == hits
        n_taken = counted.sum(1)

        first, final_step = store.locate(envs, rows), store.locate(envs, rows + n_taken - 1)
        failed = columns["_terminated"][final_step] & ~(columns["_at_goal"][final_step] & ends_at_goal)
        obs, next_obs = self._observe(first, goals), self._observe(store.locate(envs, rows + n_taken), goals)
        if self.progress_weight:
            distances = np.linalg.norm(np.hstack([obs["achieved_goal"][:, None], reached]) - goals[:, None], axis=2)
            rewards = rewards - self.progress_weight * np.diff(distances, axis=1)
        gamma = self.gamma or 0.0
        returns = (self._normalize_reward(rewards, env) * counted) @ gamma ** np.arange(self.n_steps)
        return DictReplayBufferSamples(
            observations=self._to_tensors(obs, env),
            actions=self.to_torch(columns["_action"].take(first, axis=0), copy=False),
            next_observations=self._to_tensors(next_obs, env),
            dones=self._to_column(failed | (hits & counted).any(1)),
            rewards=self._to_column(returns),
            discounts=self._to_column(gamma**n_taken) if self.n_steps > 1 else None,
        )

    def truncate_last_trajectory(self) -> None:
        self._store.end(np.arange(self.n_envs))

    def reset(self) -> None:
        super().reset()
        self._store.clear()

    def _draw(self, n: int, n_at_goal: int) -> tuple[np.ndarray, ...]:
        """Return the envs, rows, last rows and goals of ``n`` steps.

        At most ``n_at_goal`` of them begin at their goal, if enough others can be found.
        """
        store, rng = self._store, self._rng
        envs, rows, last = store.draw(OVERDRAW * n, rng)
        kind, achieved = rng.random(len(rows)), store.columns["achieved_goal"]
        later = rows + 1 + (rng.random(len(rows)) * (last - rows)).astype(np.int64)
        goals = np.where(
            (kind < self.future_share + self.curriculum_share)[:, None],
            achieved.take(store.locate(envs, later), axis=0),
            store.columns["desired_goal"].take(store.locate(envs, rows + 1), axis=0),
        )
        if self.curriculum_goals is not None:
            chosen = np.flatnonzero(kind < self.curriculum_share)
            goals[chosen] = self.curriculum_goals[rng.integers(len(self.curriculum_goals), size=len(chosen))]
        at_goal = self._judge(achieved.take(store.locate(envs, rows), axis=0), goals)[1]
        kept = np.argsort(at_goal & (at_goal.cumsum() > n_at_goal), kind="stable")[:n]
        return envs[kept], rows[kept], last[kept], goals[kept]

    def _observe(self, places: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        columns = self._store.columns
        return {
            key: goals if key == "desired_goal" else columns[key].take(places, axis=0)
            for key in self._store.observation_keys
        }

    def _to_tensors(self, obs: dict[str, np.ndarray], env: VecNormalize | None) -> dict[str, th.Tensor]:
        normalised: Any = self._normalize_obs(obs, env)
        return {key: self.to_torch(value, copy=False) for key, value in normalised.items()}

    def _to_column(self, values: np.ndarray) -> th.Tensor:
        return self.to_torch(values.astype(np.float32)[:, None], copy=False)

    def _check_n_envs(self, n_envs: int) -> None:
        if n_envs != self.n_envs:
            raise ValueError(
                f"This replay buffer was made for n_envs={self.n_envs}, but the model has n_envs={n_envs}. "
                f"Use {self.n_envs} envs with it, or start with an empty buffer."
            )

    def _check_holds_episode(self, length: int) -> None:
        if length > self.buffer_size:
            raise ValueError(
                f"The replay buffer is shorter than an episode: it holds {self.buffer_size} steps for each of "
                f"{self.n_envs} envs, and an episode can take {length} or more. Raise `buffer_size` well above "
                f"{length * self.n_envs}."
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("env", "_judge")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("This replay buffer", state["format_version"], FORMAT_VERSION)
        vars(self).update(state, env=None)
