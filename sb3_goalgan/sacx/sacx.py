"""Scheduled Auxiliary Control as an SB3 algorithm."""

import io
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch as th
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule
from stable_baselines3.common.utils import obs_as_tensor

from sb3_goalgan.arguments import check_choice, check_count, check_format, check_number
from sb3_goalgan.pictures.log import PictureLog
from sb3_goalgan.sacx import changing, checks, defaults, goals, heads, logs, losses
from sb3_goalgan.sacx.buffers import FORMAT_VERSION, SACXBuffer, Step
from sb3_goalgan.sacx.networks import Gaussians, log_tanh_slope
from sb3_goalgan.sacx.policies import SACXPolicy
from sb3_goalgan.sacx.pushes import Pushes
from sb3_goalgan.sacx.scales import RewardScales
from sb3_goalgan.sacx.schedule import FinishedSchedule, Schedules
from sb3_goalgan.sacx.schedulers import Scheduler, make_scheduler
from sb3_goalgan.sacx.tasks import MAIN, Auxiliary, check_auxiliaries, mark_readings, reward_vectors
from sb3_goalgan.sacx.updates import draw_batches
from sb3_goalgan.seeding import make_rng

SelfSACX = TypeVar("SelfSACX", bound="SACX")
#: Steps between two reviews of the discoveries.
PRUNE_EVERY = 2000
#: A later step of an episode is a discovery too if it pays this share of the task's range more.
CLEARLY_MORE = 0.25
#: Arguments that are kept under another name.
_ATTRIBUTES = {"n_steps": "window_length", "hindsight": "uses_hindsight"}


class SACX(OffPolicyAlgorithm):
    """Learn the env's task and auxiliary ones from the same data, and switch between their policies to explore.

    :param policy: ``"MlpPolicy"`` or ``"MultiInputPolicy"``
    :param env: With a bounded Box of actions
    :param auxiliary_rewards: For each name, a batched function ``(obs, action, next_obs) -> (n,)`` of raw
        observations, or a key of ``info``; or ``"sensors"``, to raise and lower each entry of the observation. By
        default the env's ``auxiliary_rewards`` attribute, or else ``"sensors"``.
    :param scheduler: ``"rare"`` (the default), ``"learned"`` (SAC-Q), ``"uniform"`` (SAC-U), ``"main"``, or a
        weight for each task
    :param scheduler_kwargs: Arguments of :class:`~sb3_goalgan.sacx.schedulers.RareScheduler` or
        :class:`~sb3_goalgan.sacx.schedulers.LearnedScheduler`
    :param external_tasks: The tasks that scheduling serves; each episode draws one. ``"main"`` is the env's reward.
    :param switch_every: Steps between choices of an intention; by default 1.5 / (1 - the default ``gamma``), and at
        most a third of the env's horizon
    :param hindsight: Whether the main task also learns from relabelled goals, if the env has ``compute_reward``
    :param n_steps: Length of the Retrace windows; 1 gives one-step targets
    :param favoured_share: Share of each task's windows that lead up to one of its rewards; 0 gives plain replay
    :param push_share: Share of training steps in which one axis of the action is held at a random value, for a few
        steps at a time
    :param ent_coef: Weight of the entropy in the actor's objective, against the logarithm of the value
    :param batch_size: Steps in each update, in windows of ``n_steps``. The intentions share them.
    :param gamma: By default 1 - 8 / horizon, within 0.9 to 0.99
    :param gradient_steps: Updates after each ``train_freq`` steps of the vectorised env; by default one for each
        8 steps collected, or each 4 with hindsight
    :param action_noise: Not supported: it would make the stored action densities wrong
    :param use_sde: Not supported, for the same reason

    The other parameters are those of SB3's ``SAC``.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": SACXPolicy, "MultiInputPolicy": SACXPolicy}
    policy: SACXPolicy
    replay_buffer: SACXBuffer

    def __init__(
        self,
        policy: str | type[SACXPolicy],
        env: GymEnv | str,
        *,
        auxiliary_rewards: Mapping[str, Auxiliary] | str | None = None,
        scheduler: str | Mapping[str, float] | Scheduler | None = None,
        scheduler_kwargs: dict[str, Any] | None = None,
        external_tasks: Sequence[str] = (MAIN,),
        switch_every: int | None = None,
        hindsight: bool = True,
        n_steps: int = 2,
        favoured_share: float = 0.5,
        push_share: float = 0.25,
        ent_coef: float = 0.002,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 2000,
        batch_size: int = 384,
        tau: float = 0.05,
        gamma: float | None = None,
        train_freq: int | tuple[int, str] = 8,
        gradient_steps: int | None = None,
        action_noise: ActionNoise | None = None,
        use_sde: bool = False,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        _init_setup_model: bool = True,
    ) -> None:
        checks.check_exploration(action_noise, use_sde)
        super().__init__(
            policy,
            env,
            learning_rate,
            buffer_size=buffer_size,
            learning_starts=learning_starts,
            batch_size=batch_size,
            tau=tau,
            gamma=defaults.GAMMA if gamma is None else checks.check_gamma(gamma),
            train_freq=train_freq,
            gradient_steps=1 if gradient_steps is None else gradient_steps,
            replay_buffer_class=SACXBuffer,
            policy_kwargs=dict(policy_kwargs or {}),
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=device,
            seed=seed,
            support_multi_env=True,
            sde_support=False,
        )
        self.format_version = FORMAT_VERSION
        self.window_length = check_count("n_steps", n_steps)
        self.favoured_share = check_number("favoured_share", favoured_share, most=1)
        self.push_share = check_number("push_share", push_share, most=1)
        self.ent_coef = check_number("ent_coef", ent_coef)
        self.uses_hindsight = hindsight
        self.schedules: Schedules | None = None
        self._step_in_flight: tuple[np.ndarray, np.ndarray] | None = None
        self._pictures = PictureLog("sacx/scheduler")
        self._rng = make_rng(seed, "updates")
        self.external_tasks = [external_tasks] if isinstance(external_tasks, str) else list(external_tasks)
        #: The lists of tasks that this model had before, whose buffers it can still take.
        self.earlier_tasks: list[list[str]] = []
        if not _init_setup_model:  # `load` supplies the rest.
            return
        assert self.env is not None
        checks.check_actions(self.action_space)
        self.gamma = defaults.gamma(self.env) if gamma is None else gamma
        slot = defaults.switch_every(self.env) if switch_every is None else switch_every
        self.switch_every = check_count("switch_every", slot)
        if gradient_steps is None:
            self.gradient_steps = defaults.gradient_steps(self.env, train_freq, goals.wants_hindsight(self))
        given = defaults.auxiliaries(self.env) if auxiliary_rewards is None else auxiliary_rewards
        self.auxiliary_rewards = check_auxiliaries(given, self.observation_space)
        #: Names of all intentions, the main task first.
        self.tasks = [MAIN, *self.auxiliary_rewards]
        self.scheduler = make_scheduler(scheduler, self.tasks, scheduler_kwargs or {})
        self.reward_scales = RewardScales(mark_readings(self.auxiliary_rewards))
        self._setup_model()

    def _setup_model(self) -> None:
        check_format("This SACX model", self.format_version, FORMAT_VERSION)
        self.format_version = FORMAT_VERSION
        self.external  # noqa: B018  # An unknown name is reported now.
        self.policy_kwargs["n_tasks"] = len(self.tasks)
        self.replay_buffer_kwargs = {"tasks": self.tasks}
        super()._setup_model()

    @property
    def external(self) -> list[int]:
        """The numbers of the external tasks."""
        return [self.task_index(name) for name in self.external_tasks or [MAIN]]

    @classmethod
    def load(cls: type[SelfSACX], *args: Any, auxiliary_rewards: Any = None, **kwargs: Any) -> SelfSACX:  # type: ignore[override]
        """As SB3's ``load``, which takes the constructor's arguments as changes.

        ``auxiliary_rewards`` goes to :meth:`set_auxiliaries`. A ``scheduler`` of the saved kind keeps what it knows.
        """
        choice, options = kwargs.pop("scheduler", None), kwargs.pop("scheduler_kwargs", None)
        changes = {_ATTRIBUTES.get(name, name): value for name, value in kwargs.items()}
        model = super().load(*args, **changes)
        if auxiliary_rewards is not None:
            model.set_auxiliaries(auxiliary_rewards)
        if choice is not None or options is not None:
            scheduler = make_scheduler(choice, model.tasks, options or {})
            scheduler.take_over(model.scheduler)
            model.scheduler = scheduler
        return model

    def set_auxiliaries(self, auxiliary_rewards: Mapping[str, Auxiliary] | str) -> None:
        """Learn these auxiliaries from now on. A task goes by its name, and keeps all that it has learned.

        New ones start blank, and are paid for the steps in the replay buffer too. Those that are left out are dropped.
        """
        given = check_auxiliaries(auxiliary_rewards, self.observation_space)
        tasks = [MAIN, *(name for name in self.tasks if name in given), *(n for n in given if n not in self.tasks)]
        auxiliaries = {name: given[name] for name in tasks[1:]}
        if tasks != self.tasks:
            changing.change_tasks(self, auxiliaries)
        self.auxiliary_rewards = auxiliaries

    def _match_auxiliaries(self) -> None:
        """The attribute may have been assigned to, or lost if its functions could not be unpickled."""
        if not getattr(self, "auxiliary_rewards", None) and len(self.tasks) > 1:
            raise ValueError(
                f"This model has learned the auxiliaries {self.tasks[1:]}, but has no rewards for them. Give them to "
                "`load` as `auxiliary_rewards`, or drop them with set_auxiliaries({})."
            )
        self.set_auxiliaries(self.auxiliary_rewards or {})

    def task_index(self, task: str) -> int:
        return self.tasks.index(check_choice("task", task, self.tasks))

    def predict(
        self,
        observation: np.ndarray | dict[str, np.ndarray],
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        task: str | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """As SB3's ``predict``, acting with ``task``; by default the main one."""
        with nullcontext() if task is None else self.acting_with(task):
            return super().predict(observation, state, episode_start, deterministic)

    @contextmanager
    def acting_with(self, task: str | Sequence[str]) -> Iterator[None]:
        """Within this block, ``predict`` acts with ``task``, or with one for each env, unless it is given another."""
        before = self.policy.acting_tasks
        self.policy.acting_tasks = [self.task_index(name) for name in ([task] if isinstance(task, str) else task)]
        try:
            yield
        finally:
            self.policy.acting_tasks = before

    def intention(self, task: str) -> Any:
        """Return an object whose ``predict`` acts with ``task``, for ``evaluate_policy``."""
        self.task_index(task)
        return SimpleNamespace(predict=partial(self.predict, task=task))

    def learn(
        self: SelfSACX,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 4,
        tb_log_name: str = "SACX",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> SelfSACX:
        return super().learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, progress_bar)

    def _setup_learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        reset_num_timesteps: bool = True,
        tb_log_name: str = "run",
        progress_bar: bool = False,
    ) -> tuple[int, BaseCallback]:
        self._match_auxiliaries()
        if self._step_in_flight is not None:
            # Training stopped between a step and its storage, so the env is ahead of `_last_obs`.
            self._last_obs, self._step_in_flight = None, None
        if reset_num_timesteps or self._last_obs is None or self.schedules is None:
            self.replay_buffer.end_trajectories()
            rng = self._rng = make_rng(self.seed, f"schedules after {self._n_updates} updates")
            self.schedules = Schedules(self.scheduler, self.external, self.n_envs, self.switch_every, self.gamma, rng)
            self._pushes = Pushes(self.push_share, self.n_envs, self.replay_buffer.action_dim, rng)
        # A survey would cost the episodes in progress.
        goals.start_hindsight(self, may_survey=reset_num_timesteps or self._last_obs is None)
        return super()._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar)

    @th.no_grad()
    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.schedules is not None and self._last_obs is not None
        self._check_first_observations()
        tasks = self.schedules.acting()
        if self.num_timesteps < learning_starts:
            unsquashed = th.empty(n_envs, self.replay_buffer.action_dim).uniform_(-0.9999, 0.9999).atanh()
            log_densities = log_tanh_slope(unsquashed) - unsquashed.shape[1] * math.log(2)
        else:
            states = self.policy.states(obs_as_tensor(self._last_obs, self.device))
            behaviour = Gaussians(self.policy.actor(states, th.as_tensor(tasks, device=self.device)).cpu())
            behaviour.mean = self._pushes.apply(behaviour.mean)
            unsquashed = behaviour.sample()
            log_densities = behaviour.log_density(unsquashed)
        self._step_in_flight = unsquashed.numpy(), log_densities.numpy()
        scaled = unsquashed.tanh().numpy().reshape(n_envs, *(self.action_space.shape or ()))
        return self.policy.unscale_action(scaled), scaled

    def _check_first_observations(self) -> None:
        """Those that a reset returned have not been checked as the outcome of a step."""
        try:
            checks.check_observations(self._last_obs)
        except ValueError:
            self._last_obs = None  # The next `learn` then resets the env.
            raise

    def _store_transition(self, replay_buffer: ReplayBuffer, *step: Any) -> None:  # type: ignore[override]
        # The parent undoes normalisation and auto-resets, and hands the true transition to `add`.
        super()._store_transition(SimpleNamespace(add=self._store_raw_step), *step)  # type: ignore[arg-type]

    def _store_raw_step(
        self,
        obs: Any,
        next_obs: Any,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        assert self.schedules is not None and self._step_in_flight is not None
        checks.check_observations(next_obs)
        vectors = reward_vectors(
            self.auxiliary_rewards, obs, self.policy.unscale_action(actions), next_obs, rewards, infos
        )
        terminated = dones & ~np.array([info.get("TimeLimit.truncated", False) for info in infos])
        self.remember(Step(obs, next_obs, *self._step_in_flight, vectors, dones, terminated, infos))
        for finished in self.schedules.record(vectors, dones):
            self.learn_schedule(finished)
        self._step_in_flight = None

    def remember(self, step: Step) -> None:
        """Take in a step, whether it was collected here or by a remote actor."""
        buffer, scales = self.replay_buffer, self.reward_scales
        rows, first_rows = buffer.add_step(step)
        rates = scales.rates(step.rewards, step.terminated[:, None], self.gamma)
        paid = scales.update(rates, memory=buffer.buffer_size)
        if buffer.hindsight is not None:  # An episode that begins at its goal shows nothing.
            buffer.discoveries.pass_over(0, first_rows, paid[:, 0] & (rows == first_rows))
        discovered = buffer.discoveries.add(
            rows, first_rows, rates, paid, CLEARLY_MORE * (scales.highest - scales.lowest)
        )
        if buffer.store.n_steps % math.ceil(PRUNE_EVERY / self.n_envs) == 0:
            buffer.discoveries.prune(scales.middle, buffer.store.holds)
        self.scheduler.hear(buffer.discoveries.counts)
        normaliser = self._vec_normalize_env
        seen = step.next_obs if normaliser is None else normaliser.normalize_obs(step.next_obs)
        inputs = self.policy.flatten(obs_as_tensor(seen, self.device))
        self.policy.standardiser.update(inputs, th.as_tensor(discovered, device=self.device))

    def learn_schedule(self, finished: FinishedSchedule) -> None:
        """Let the scheduler learn from one episode, for every external task."""
        for task in self.external:
            self.scheduler.learn(task, finished.tasks, finished.returns[:, task])

    def train(self, gradient_steps: int, batch_size: int) -> None:
        policy = self.policy
        policy.set_training_mode(True)
        self._update_learning_rate([policy.actor_optimizer, policy.critic_optimizer])
        actor_weights, critic_weights, target_weights = (
            list(network.parameters()) for network in (policy.actor, policy.critic, policy.critic_target)
        )
        goals.review(self)
        for batch in draw_batches(self, gradient_steps, batch_size, self._rng):
            critic_loss, traces = losses.critic_loss(policy, batch, self.gamma)
            policy.critic_optimizer.zero_grad()
            critic_loss.backward()
            policy.critic_optimizer.step()

            # Neighbouring states tell the actor little more.
            actor_loss = losses.actor_loss(policy, batch.states[:, :, :-1:2], batch.heads, self.ent_coef)
            policy.actor_optimizer.zero_grad()
            actor_loss.backward(inputs=actor_weights)
            policy.actor_optimizer.step()

            with th.no_grad():
                th._foreach_lerp_(target_weights, critic_weights, self.tau)  # type: ignore[arg-type]
        self._n_updates += gradient_steps
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/actor_loss", actor_loss.item())
        self.logger.record("train/critic_loss", critic_loss.item())
        if traces.numel():
            self.logger.record_mean("sacx/trace_coefficient", traces.mean().item())

    def dump_logs(self) -> None:
        if self.schedules is not None:
            logs.record_intentions(self.logger, self.tasks, self.schedules.recent_slots)
            self._pictures.record(
                self.logger, lambda: logs.draw_scheduler(self.scheduler, self.tasks, self.external[0])
            )
        super().dump_logs()

    def load_replay_buffer(self, path: str | Path | io.BufferedIOBase, truncate_last_traj: bool = True) -> None:
        """Load a buffer with this model's tasks, or ones that it had before. A refused one changes nothing."""
        current = self.replay_buffer
        super().load_replay_buffer(path, truncate_last_traj)
        loaded, self.replay_buffer = self.replay_buffer, current
        checks.check_buffer(loaded, self.tasks, self.earlier_tasks, self.n_envs)
        changing.select_rewards(self, loaded, self.auxiliary_rewards)
        self.replay_buffer = loaded
        changing.cover_stored_rewards(self)

    def get_parameters(self) -> dict[str, dict]:
        return heads.name_heads(super().get_parameters(), self.tasks)

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: th.device | str = "auto"
    ) -> None:
        """As SB3's ``set_parameters``. Each task gets the weights that were saved under its name."""
        given = load_path_or_dict
        parameters = given if isinstance(given, dict) else heads.read_parameters(given, device)
        super().set_parameters(heads.in_order(parameters, self.tasks), exact_match, device)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "schedules", "_pushes", "_pictures", "_rng"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.actor_optimizer", "policy.critic_optimizer"], []
