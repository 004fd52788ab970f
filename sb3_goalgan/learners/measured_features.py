"""Goal features whose scales are measured while training."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import NatureCNN
from torch import nn

from sb3_goalgan.goals import ACHIEVED, GoalSpace
from sb3_goalgan.learners.effector import Contact, position_size
from sb3_goalgan.learners.features import GoalFeatures

#: In an entry's own scale.
_CLIP = 5.0
#: Where the goal is an object, what counts is where things are relative to each other, not where they are.
_ABSOLUTE_WEIGHT = 0.2
_IMAGE_FEATURES = 128


class MeasuredFeatures(GoalFeatures):
    """The features extractor of :func:`~sb3_goalgan.recommended`. What it has measured is saved with the weights.

    To those of :class:`~sb3_goalgan.GoalFeatures` it adds a scale for each entry of the observation. If the goal is an
    object, the effector's place relative to it stands in for the sines. Images go through SB3's ``NatureCNN``.

    :param observation_space: A goal env's space
    :param space: The fields of the env's :class:`~sb3_goalgan.GoalSpace`
    :param n_frequencies: Scales of the sines and cosines of both goals
    :param measures_itself: Whether the scales are a mean over the first batch of every update. Otherwise the buffer
        gives them, once.
    """

    typical: th.Tensor
    gain: th.Tensor
    n_measurements: th.Tensor
    #: Whether the goal is an object, and where the effector's entries and the object's axes start, or -1.
    scene: th.Tensor

    def __init__(
        self,
        observation_space: gym.spaces.Dict,
        space: dict[str, Any],
        n_frequencies: int = 2,
        measures_itself: bool = False,
    ) -> None:
        images = {key: part for key, part in observation_space.spaces.items() if is_image_space(part)}
        vectors = gym.spaces.Dict({key: part for key, part in observation_space.spaces.items() if key not in images})
        super().__init__(vectors, n_frequencies=n_frequencies)
        self.set_scale(GoalSpace(**space))
        self.measures_itself = measures_itself
        self.cameras = nn.ModuleDict({key: NatureCNN(part, _IMAGE_FEATURES) for key, part in images.items()})
        n_entries = sum(gym.spaces.flatdim(vectors[key]) for key in self._state_keys)
        self.register_buffer("typical", th.zeros(n_entries))
        self.register_buffer("gain", th.ones(n_entries))
        self.register_buffer("n_measurements", th.tensor(0))
        self._is_new_update = False
        self.register_buffer("scene", th.tensor([0, -1, -1]))
        self._size = position_size(len(space["low"]))
        n_waves = 4 * len(self.centre) * n_frequencies
        self._n_spare = max(n_waves, 0 if measures_itself else self._size)
        self._features_dim += self._n_spare - n_waves + _IMAGE_FEATURES * len(images)

    @property
    def is_measured(self) -> bool:
        return bool(self.n_measurements)

    @property
    def goal_is_object(self) -> bool:
        return bool(self.scene[0])

    @property
    def contact(self) -> Contact | None:
        _, effector, target = self.scene.tolist()
        return None if effector < 0 else Contact(*(slice(start, start + self._size) for start in (effector, target)))

    def state(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        """Return the entries other than goals and images, unscaled."""
        parts = [observations[key].flatten(1) for key in self._state_keys]
        return th.cat(parts, dim=1) if parts else observations[ACHIEVED].flatten(1)[:, :0].float()

    def measure(self, states: np.ndarray, goal_is_object: bool) -> None:
        away = np.abs(states - np.median(states, axis=0))
        # The size of a deviation when there is one. By its standard deviation, a rare contact would be magnified.
        sizes = np.square(away).mean(0) / np.maximum(away.mean(0), 1e-30)
        # An entry that has not moved yet may later, and would then drown the others.
        floor = np.maximum(0.02 * np.median(sizes[sizes > 0]) if sizes.any() else 1, 1e-4 * np.abs(states).max(0))
        self.n_measurements += 1
        weight = 1 / int(self.n_measurements)
        self.typical.lerp_(self.typical.new_tensor(states.mean(0)), weight)
        self.gain.reciprocal_().lerp_(self.gain.new_tensor(np.maximum(sizes, floor)), weight).reciprocal_()
        self.scene[0] = goal_is_object

    def set_contact(self, contact: Contact) -> None:
        self.scene[1:] = th.tensor([contact.effector.start, contact.target.start])

    def train(self, mode: bool = True) -> "MeasuredFeatures":
        self._is_new_update = mode
        return super().train(mode)

    def forward(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        state = self.state(observations)
        if self.measures_itself and self._is_new_update:
            # An untrained policy hardly moves, so its scales alone would clip most of what a trained one sees.
            self._is_new_update = False
            self.measure(state.cpu().numpy(), goal_is_object=False)
        goals, direction, errors = self.goal_inputs(observations)
        absolute = th.cat([(state - self.typical) * self.gain, goals], dim=1)
        if self.is_measured:
            absolute = absolute.clamp(-_CLIP, _CLIP)
        if not self.goal_is_object:
            spare = self.waves(goals)
        else:
            absolute, spare = _ABSOLUTE_WEIGHT * absolute, self._gap(state, observations)
        padding = state.new_zeros(state.shape[0], self._n_spare - sum(part.shape[1] for part in spare))
        seen = [camera(observations[key]) for key, camera in self.cameras.items()]
        return th.cat([absolute, direction, errors, *spare, padding, *seen], dim=1)

    def _gap(self, state: th.Tensor, observations: dict[str, th.Tensor]) -> list[th.Tensor]:
        """From the effector, once it is known, to the object."""
        if (contact := self.contact) is None:
            return []
        gap = (self.goal(observations, ACHIEVED)[:, contact.target] - state[:, contact.effector]).float()
        return [(gap / self.tolerance[contact.target]).clamp(-_CLIP, _CLIP)]
