"""Hindsight replay that relabels the goal, the reward and the termination."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.buffers import BaseBuffer, DictReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from sb3_goalgan import migrations
from sb3_goalgan.arguments import check_count, check_format, check_number
from sb3_goalgan.replay import batches, owner
from sb3_goalgan.replay.env_functions import facts_of
from sb3_goalgan.replay.hindsight import CURRICULUM_SHARE, FUTURE_SHARE, Hindsight
from sb3_goalgan.replay.trajectories import Trajectories, observation_layout, stored_dtype
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.spaces import require_goals
from sb3_goalgan.wrappers.vec_envs import horizon_of

FORMAT_VERSION = 2
MAX_READY_BYTES = 2**22


class HindsightReplayBuffer(DictReplayBuffer):
    """For ``replay_buffer_class=`` of DDPG, TD3, SAC, TQC and DQN, on any goal env.

    SB3 supplies the arguments up to ``optimize_memory_usage``; the rest go in ``replay_buffer_kwargs``.

    :param env: The env of a buffer that is used without a model. With one, the model's holds.
    :param future_share: Share of goals that are states reached later in the same episode
    :param curriculum_share: Share of goals that come from the curriculum callback's current round; without a
        callback these are future goals too. The remaining goals are the real ones.
    :param n_steps: Steps in each return
    :param gamma: The discount of a buffer that is used without a model. With one, the model's holds.
    :param end_at_goal: Whether reaching a goal ends a sample's episode. By default it is what the env does.
    :param progress_weight: Each step also earns this times the decrease in distance to the goal
    :param copy_info_dict: Whether to keep each step's ``info`` for ``compute_reward``; by default if that reads it
    """

    # None of these is saved.
    env: VecEnv | None
    _model: OffPolicyAlgorithm | None
    _hindsight: Hindsight | None
    _ready: list[DictReplayBufferSamples]
    _ready_for: VecNormalize | None

    def __init__(
        self,
        buffer_size: int,
        observation_space: gym.spaces.Dict,
        action_space: gym.Space,
        env: VecEnv | None = None,
        device: th.device | str = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        *,
        future_share: float = FUTURE_SHARE,
        curriculum_share: float = CURRICULUM_SHARE,
        n_steps: int = 1,
        gamma: float | None = None,
        end_at_goal: bool | None = None,
        progress_weight: float = 0.0,
        copy_info_dict: bool | None = None,
    ) -> None:
        require_goals(observation_space)
        BaseBuffer.__init__(self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs=n_envs)
        self.future_share = check_number("future_share", future_share, most=1)
        self.curriculum_share = check_number("curriculum_share", curriculum_share, most=1)
        self.n_steps = check_count("n_steps", n_steps)
        self.progress_weight = check_number("progress_weight", progress_weight)
        if self.future_share + self.curriculum_share > 1 + 1e-9:
            raise ValueError(
                f"`future_share` ({future_share}) and `curriculum_share` ({curriculum_share}) add up to more than "
                "1. Lower one."
            )
        #: Set by the curriculum callback.
        self.curriculum_goals: np.ndarray | None = None
        self.format_version = FORMAT_VERSION
        self.handle_timeout_termination = True
        self.copy_info_dict = copy_info_dict
        self._gamma = None if gamma is None else check_number("gamma", gamma, most=1)
        self._end_at_goal = end_at_goal
        self._rng = make_rng(np.random.randint(2**31), "replay")  # noqa: NPY002  # The model's seed sets this stream.
        flag = ((), np.dtype(bool))
        self._store = Trajectories(
            n_envs,
            self.buffer_size + 1,
            observation_layout(observation_space.spaces),
            {
                "_action": ((self.action_dim,), stored_dtype(action_space)),
                "_reward": ((), np.dtype(np.float32)),
                "_terminated": flag,
                "_reported": flag,
            },
        )
        self._attach(env)

    @property
    def gamma(self) -> float:
        if (gamma := self._gamma if self._model is None else self._model.gamma) is None:
            raise ValueError(
                f"`n_steps={self.n_steps}` needs the discount, and this buffer was not built by a model. "
                "Give it `gamma` too."
            )
        return gamma

    @property
    def ends_at_goal(self) -> bool:
        """Whether reaching a goal ends a sample's episode."""
        self.hindsight.review()
        return self.hindsight.ends_at_goal

    @property
    def hindsight(self) -> Hindsight:
        """It follows the model to a new env."""
        if self._model is not None and self._model.env is not None and self._model.env is not self.env:
            self.set_env(self._model.env)
        if self._hindsight is None:
            raise ValueError("This replay buffer has no env to ask for rewards. Give it one with `set_env`.")
        return self._hindsight

    def serve(self, model: OffPolicyAlgorithm) -> None:
        """Follow the env and the discount of ``model``. One that builds, loads or fills the buffer is served anyway."""
        self._model = model

    def set_env(self, env: VecEnv) -> None:
        self._check_n_envs(env.num_envs)
        self._check_holds_episode(horizon_of(env) or 1)
        # A survey would cost the episodes in progress.
        facts = facts_of(env, may_survey=self._model is None or self._model._last_obs is None)
        self._hindsight = Hindsight(env, facts, self._store, self._end_at_goal, self.copy_info_dict)
        self.env, self._ready = env, []

    def add(  # type: ignore[override]
        self,
        obs: dict[str, np.ndarray],
        next_obs: dict[str, np.ndarray],
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        if (model := owner.calling_model()) is not None and model is not self._model:
            self.serve(model)  # The buffer has been handed to another model.
        done = np.asarray(done, dtype=bool)
        self._check_n_envs(len(done))
        self._check_holds_episode(self._store.longest_running + 1)
        step = {"_action": action, "_reward": np.asarray(reward), **self.hindsight.notes(next_obs, done, infos)}
        self._ready = []
        self._store.add(obs, next_obs, step, done)
        self.pos, self.full = self._store.n_steps % self.buffer_size, self._store.n_steps >= self.buffer_size

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> DictReplayBufferSamples:  # type: ignore[override]
        model = self._model
        if model is None or batch_size != model.batch_size:
            return self._make_batch(batch_size, env)
        if not self._ready or env is not self._ready_for:
            # No step is added between the updates that follow, so their batches can be made together.
            n_batches = max(1, min(model.gradient_steps, MAX_READY_BYTES // (batch_size * self._store.row_bytes), 16))
            self._ready, self._ready_for = batches.split(self._make_batch(n_batches * batch_size, env), batch_size), env
        return self._ready.pop()

    def _make_batch(self, batch_size: int, env: VecNormalize | None) -> DictReplayBufferSamples:
        store, hindsight, ends_at_goal = self._store, self.hindsight, self.ends_at_goal
        envs, rows, goals = hindsight.draw(
            batch_size, self.future_share, self.curriculum_share, self.curriculum_goals, self._rng
        )
        windows = store.windows(envs, rows, self.n_steps)
        rewards, counts, terminal = hindsight.outcome(windows, goals)
        if self.progress_weight:
            rewards = rewards + self.progress_weight * hindsight.progress(windows, goals)
        n_taken, gamma = counts.sum(1), self.gamma if self.n_steps > 1 or self._model else 0.0
        returns = (self._normalize_reward(rewards, env) * counts) @ gamma ** np.arange(self.n_steps)
        discounts = gamma**n_taken
        if self._model is not None:
            is_plain = not self.progress_weight and not (env is not None and env.norm_reward)
            usual = hindsight.usual_rewards if is_plain else None
            owner.bound_values(self._model, returns, discounts * ~terminal, usual, ends_at_goal)
        first, last = windows.states[:, 0], windows.states[np.arange(batch_size), n_taken]
        return DictReplayBufferSamples(
            observations=self._to_tensors(hindsight.observe(first, goals), env),
            actions=self.to_torch(store.take("_action", first), copy=False),
            next_observations=self._to_tensors(hindsight.observe(last, goals), env),
            dones=self._to_column(terminal),
            rewards=self._to_column(returns),
            discounts=self._to_column(discounts) if self.n_steps > 1 else None,
        )

    def truncate_last_trajectory(self) -> None:
        self._store.end(np.arange(self.n_envs))

    def reset(self) -> None:
        super().reset()
        self._store.clear()
        self._ready = []

    def _attach(self, env: VecEnv | None) -> None:
        self.env, self._model, self._hindsight, self._ready, self._ready_for = None, None, None, [], None
        if (model := owner.calling_model()) is not None:
            self.serve(model)
        if (env := env if model is None else model.env) is not None:
            self.set_env(env)

    def _to_tensors(self, obs: dict[str, np.ndarray], env: VecNormalize | None) -> dict[str, th.Tensor]:
        normalised: Any = self._normalize_obs(obs, env)
        tensors = batches.FeaturedObservations(
            {key: self.to_torch(rows, copy=False) for key, rows in normalised.items()}
        )
        if share := getattr(self._model and self._model.policy, "shared_features", None):
            tensors.features = share(tensors)
        return tensors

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
        return {name: value for name, value in vars(self).items() if name not in HindsightReplayBuffer.__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format("This replay buffer", state["format_version"], FORMAT_VERSION)
        vars(self).update(migrations.upgrade_hindsight_buffer(state))
        self._attach(None)
