"""The hindsight buffer that measures the env for the rest of the learner."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.type_aliases import DictReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from sb3_goalgan.goals import ACHIEVED, DESIRED, GoalSpace
from sb3_goalgan.learners import effector as contacts
from sb3_goalgan.learners.effector import Experience, Servo
from sb3_goalgan.learners.measured_features import MeasuredFeatures
from sb3_goalgan.learners.play import PlayNoise, Scene
from sb3_goalgan.replay.buffer import HindsightReplayBuffer
from sb3_goalgan.wrappers.vec_envs import n_frames_of

#: The latest steps that a measurement looks at.
_MEASURED_STEPS = 10_000
#: The next measurement waits for this share of new steps.
_GROWTH = 0.2


def stride_for(horizon: int) -> int:
    """Return the steps over which an action has a clear effect. Returns and noise last this long."""
    return int(np.clip(horizon / 40, 3, 15))


class MeasuringBuffer(HindsightReplayBuffer):
    """The replay buffer of :func:`~sb3_goalgan.recommended`.

    Its first sample measures the scales of :class:`MeasuredFeatures`. Where the goal is mostly still, it looks for the
    effector until it has found one, and then shows :class:`PlayNoise` how to move it.

    :param space: The fields of the env's :class:`~sb3_goalgan.GoalSpace`
    :param horizon: Steps in an episode
    :param effector: Whether to look for an effector, or the index at which its position starts among the entries of
        the observation other than its goals
    :param kwargs: Those of :class:`~sb3_goalgan.HindsightReplayBuffer`
    """

    def __init__(
        self, *args: Any, space: dict[str, Any], horizon: int, effector: bool | int = True, **kwargs: Any
    ) -> None:
        self.horizon, self.effector = horizon, effector
        #: Recent success on the env's own goals, from the curriculum callback.
        self.task_success: float | None = None
        self._space = GoalSpace(**space)
        self._servo: Servo | None = None
        self._destinations = np.empty(0)
        self._next_measurement = 0.0
        super().__init__(*args, **kwargs)

    @property
    def goal_is_object(self) -> bool | None:
        """None until it has been measured."""
        return next((extractor.goal_is_object for extractor in self._extractors if extractor.is_measured), None)

    def serve(self, model: OffPolicyAlgorithm) -> None:
        super().serve(model)
        if isinstance(model.action_noise, PlayNoise):
            model.action_noise.join(self, model.n_envs)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> DictReplayBufferSamples:  # type: ignore[override]
        if self._store.n_steps and self._store.n_steps >= self._next_measurement:
            self._next_measurement = (1 + _GROWTH) * self._store.n_steps
            self._measure()
        return super().sample(batch_size, env)

    def readiness(self) -> float:
        if self._servo is None or self._model is None:
            return 0.0
        successes = self._model.ep_success_buffer or [False]
        return 1 - (float(np.mean(successes)) if self.task_success is None else self.task_success)

    def scene(self) -> Scene:
        model, servo = self._model, self._servo
        assert model is not None and servo is not None and isinstance(model._last_obs, dict)
        normaliser, target = model.get_vec_normalize_env(), servo.contact.target
        raw: Any = model._last_obs if normaliser is None else normaliser.get_original_obs()
        actions = model.policy.scale_action(model.predict(model._last_obs, deterministic=True)[0])
        gaps = servo.contact.gap(self._states(raw), raw[ACHIEVED])
        tolerance = float(self._space.tolerance[target].min())
        return Scene(servo, tolerance, gaps, raw[ACHIEVED][:, target], self._destinations[:, target], actions)

    @property
    def _extractors(self) -> list[MeasuredFeatures]:
        modules = [] if self._model is None else self._model.policy.modules()
        return [module for module in modules if isinstance(module, MeasuredFeatures)]

    def _measure(self) -> None:
        extractors = self._extractors
        if not extractors or (extractors[0].is_measured and not extractors[0].goal_is_object):
            return
        assert self._model is not None and self.env is not None
        store, hindsight, first = self._store, self.hindsight, extractors[0]
        envs, rows, last = store.latest(_MEASURED_STEPS)
        here, after = store.locate(envs, rows), store.locate(envs, rows + 1)
        normaliser = self._model.get_vec_normalize_env()
        steps = Experience(
            self._states(self._vectors(here)),
            hindsight.goals(ACHIEVED, here),
            store.take("_action", here),
            self._states(self._vectors(after)),
            hindsight.goals(ACHIEVED, after),
            store.locate(envs, last),
        )
        if not first.is_measured:
            is_object = self.effector is not False and (
                self.effector is not True or contacts.is_mostly_still(steps.achieved, steps.next_achieved, self._space)
            )
            seen = self._states(self._normalize_obs(self._vectors(here), normaliser))
            for extractor in extractors:
                extractor.measure(seen, is_object)
        # An effector is found among raw entries, so the networks must see those too.
        if first.goal_is_object and n_frames_of(self.env) == 1 and not (normaliser and normaliser.norm_obs):
            self._find_servo(steps, extractors)
            facts = hindsight.facts
            self._destinations = hindsight.goals(DESIRED, after[::100]) if facts is None else facts.task_goals

    def _find_servo(self, steps: Experience, extractors: list[MeasuredFeatures]) -> None:
        if (contact := extractors[0].contact) is None:
            size, start = contacts.position_size(self._space.n_dims), self.effector
            named = None if isinstance(start, bool) else slice(start, start + size)
            if (contact := contacts.find_contact(steps, self._space, named)) is None:
                return
            for extractor in extractors:
                extractor.set_contact(contact)
        if isinstance(self.action_space, gym.spaces.Box):
            # A policy's own actions go along with each other, so only the first fit, on random ones, can be trusted.
            fitted = contacts.fit_servo(steps, contact)
            known = self._servo or fitted
            self._servo = Servo(contact, known.inverse, known.idle, min(known.closest, fitted.closest))

    def _vectors(self, places: np.ndarray) -> dict[str, np.ndarray]:
        keys = set(self._store.observation_keys) - set(self._extractors[0].cameras)
        return {key: self._store.take(key, places) for key in keys}

    def _states(self, obs: Any) -> np.ndarray:
        extractor, spaces = self._extractors[0], self.observation_space
        keys = [key for key in obs if key not in extractor.cameras]
        seen: Any = preprocess_obs({key: th.as_tensor(obs[key]) for key in keys}, spaces)
        return extractor.state(seen).numpy()
