"""Asynchronous collection on Ray: remote actors play episodes with recent weights while the learner trains."""

import copy
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.type_aliases import MaybeCallback, TrainFreq, TrainFrequencyUnit

from sb3_goalgan import cluster
from sb3_goalgan.arguments import check_count
from sb3_goalgan.sacx.buffers import Step
from sb3_goalgan.sacx.sacx import SACX
from sb3_goalgan.sacx.schedule import FinishedSchedule
from sb3_goalgan.sacx.schedulers import Scheduler
from sb3_goalgan.seeding import make_rng

#: An actor that fails this often in a row is not unlucky but broken.
MAX_FAILURES = 5


@dataclass
class Episode:
    """What an actor sends back."""

    steps: list[Step] = field(default_factory=list)
    schedules: list[FinishedSchedule] = field(default_factory=list)
    slots: list[tuple[int, float]] = field(default_factory=list)
    last_info: dict[str, Any] = field(default_factory=dict)


class _ActingCopy(SACX):
    """Collects as the learner would, but into an :class:`Episode`."""

    episode: Episode

    def remember(self, step: Step) -> None:
        self.episode.steps.append(copy.deepcopy(step))

    def learn_schedule(self, finished: FinishedSchedule) -> None:
        self.episode.schedules.append(finished)

    def _update_info_buffer(self, infos: list[dict[str, Any]], dones: np.ndarray | None = None) -> None:
        self.episode.last_info = {key: infos[0][key] for key in ("episode", "is_success") if key in infos[0]}


class Actor:
    """One env and a copy of the model. It holds nothing that a restart would lose but the episode in play."""

    def __init__(self, saved_model: bytes, make_env: Callable[[], gym.Env]) -> None:
        th.set_num_threads(1)
        unused = {"buffer_size": 1, "uses_hindsight": False, "verbose": 0, "tensorboard_log": None}
        self.model = _ActingCopy.load(io.BytesIO(saved_model), make_env(), device="cpu", **unused)

    def play(self, weights: dict[str, np.ndarray], scheduler: Scheduler, num_timesteps: int, seed: int) -> Episode:
        model = self.model
        model.policy.load_state_dict({name: th.tensor(array) for name, array in weights.items()}, strict=False)
        model.scheduler, model.seed, model.episode = scheduler, seed, Episode()
        model.set_random_seed(seed)
        _, callback = model._setup_learn(1)
        model.num_timesteps = num_timesteps
        assert model.env is not None and model.schedules is not None
        one_episode = TrainFreq(1, TrainFrequencyUnit.EPISODE)
        model.collect_rollouts(
            model.env, callback, one_episode, model.replay_buffer, learning_starts=model.learning_starts
        )
        model.episode.slots = list(model.schedules.recent_slots)
        return model.episode


def learn_with_actors(
    model: SACX,
    make_env: Callable[[], gym.Env],
    total_timesteps: int,
    *,
    address: str,
    n_actors: int,
    callback: MaybeCallback = None,
    log_interval: int = 20,
) -> SACX:
    """Train ``model`` for ``total_timesteps`` more steps, all of them collected by actors on a Ray cluster.

    The learner keeps the model's ratio of updates to steps, and each actor plays its next episode meanwhile.
    An actor that dies is restarted on any node with a free CPU. Runs do not repeat exactly.

    :param model: Built on one env, without ``VecNormalize``
    :param make_env: Builds an actor's env
    :param total_timesteps: Steps to add
    :param address: The cluster's head node, as ``HOST:PORT``
    :param n_actors: Each takes one CPU
    :param callback: Gets ``on_rollout_start`` and one ``on_step`` for each episode
    :param log_interval: Episodes between logs
    """
    if model.n_envs != 1 or model.get_vec_normalize_env() is not None:
        raise ValueError("Actors send single raw episodes. Build the model on one env, without VecNormalize.")
    ray = cluster.connect(address)
    model.save(saved := io.BytesIO())
    remote_actor = ray.remote(num_cpus=1, max_restarts=-1)(Actor)
    actors = [remote_actor.remote(saved.getvalue(), make_env) for _ in range(check_count("n_actors", n_actors))]
    total_timesteps, callback = model._setup_learn(
        total_timesteps, callback, reset_num_timesteps=False, tb_log_name="SACX"
    )
    callback.on_training_start(locals(), globals())
    rng, failures = make_rng(model.seed, f"actors from {model.num_timesteps}"), [0] * n_actors
    playing: dict[Any, int] = {}

    def start_episode(index: int) -> None:
        weights = {
            name: tensor.cpu().numpy()
            for name, tensor in model.policy.state_dict().items()
            if not name.startswith("critic")
        }
        # Waits for a restarting actor, and fails only if that one dies too.
        play = actors[index].play.options(max_task_retries=1)
        playing[play.remote(weights, model.scheduler, model.num_timesteps, int(rng.integers(2**30)))] = index

    try:
        for index in range(n_actors):
            start_episode(index)
        while model.num_timesteps < total_timesteps:
            callback.on_rollout_start()
            (finished,), _ = ray.wait(list(playing))
            start_episode(index := playing.pop(finished))
            try:
                episode, failures[index] = ray.get(finished), 0
            except ray.exceptions.RayActorError:
                failures[index] += 1
                if failures[index] == MAX_FAILURES:
                    raise
                continue
            _take_in(model, episode, total_timesteps)
            if model._episode_num % log_interval == 0:
                model.dump_logs()
            if not callback.on_step():
                break
    finally:
        for actor in actors:
            ray.kill(actor)
    callback.on_training_end()
    return model


def _take_in(model: SACX, episode: Episode, total_timesteps: int) -> None:
    for step in episode.steps:
        model.remember(step)
    for finished in episode.schedules:
        model.learn_schedule(finished)
    assert model.schedules is not None
    model.schedules.recent_slots.extend(episode.slots)
    model._update_info_buffer([episode.last_info], np.array([True]))
    model.num_timesteps += len(episode.steps)
    model._episode_num += 1
    model._update_current_progress_remaining(model.num_timesteps, total_timesteps)
    if model.num_timesteps > model.learning_starts and model.gradient_steps:
        every: Any = model.train_freq
        rounds = len(episode.steps) / every.frequency if every.unit == TrainFrequencyUnit.STEP else 1
        n_updates = len(episode.steps) if model.gradient_steps < 0 else max(1, round(rounds * model.gradient_steps))
        model.train(n_updates, model.batch_size)
