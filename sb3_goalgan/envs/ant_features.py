"""Goal features in the ant's own frame."""

from typing import Any

import gymnasium as gym
import torch as th

from sb3_goalgan.learners.features import GoalFeatures

_VELOCITY = slice(15, 17)
_ROTATION = 29
#: From the first five entries of the rotation matrix to (R00 + R11, R10 - R01), which points along the heading.
_TO_HEADING = [[1.0, 0.0], [0.0, -1.0], [0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
#: Entries of the observation that do not depend on the heading, each with a typical value and spread.
_BODY = {
    2: (0.6, 0.25),  # height
    **dict.fromkeys((7, 9, 11, 13), (0.0, 0.5)),  # hips
    **dict.fromkeys((8, 14), (0.87, 0.35)),  # ankles
    **dict.fromkeys((10, 12), (-0.87, 0.35)),
    **dict.fromkeys(range(17, 21), (0.0, 2.0)),  # vertical and angular velocity
    **dict.fromkeys(range(21, 29), (0.0, 6.0)),  # joint velocities
    **dict.fromkeys((_ROTATION + 6, _ROTATION + 7), (0.0, 0.33)),  # tilt
    _ROTATION + 8: (1.0, 1.0),
}


class AntFeatures(GoalFeatures):
    """:class:`GoalFeatures` for this package's ants, with every horizontal vector turned into the ant's frame.

    One gait then serves every heading, which a policy would otherwise have to learn apart. It knows nothing of walls.
    """

    entries: th.Tensor
    typical: th.Tensor
    spread: th.Tensor
    to_heading: th.Tensor

    def __init__(self, observation_space: gym.spaces.Dict, **kwargs: Any) -> None:
        super().__init__(observation_space, **kwargs)
        self._features_dim = len(_BODY) + 15
        typical, spread = th.tensor(list(_BODY.values())).T
        self.register_buffer("entries", th.tensor(list(_BODY)), persistent=False)
        self.register_buffer("typical", typical, persistent=False)
        self.register_buffer("spread", spread, persistent=False)
        self.register_buffer("to_heading", th.tensor(_TO_HEADING), persistent=False)

    def forward(self, observations: dict[str, th.Tensor]) -> th.Tensor:
        # Each call into torch costs more than its arithmetic, so nothing is computed twice.
        state, achieved = observations["observation"], observations["achieved_goal"]
        error, unit = observations["desired_goal"] - achieved, 2 / self.half_width
        position, way, offset = (achieved - self.centre) * unit, error * unit, error / self.tolerance
        direction = offset / th.linalg.vector_norm(offset, dim=1, keepdim=True).clamp_(min=1)
        heading = th.view_as_complex(state[:, _ROTATION : _ROTATION + 5] @ self.to_heading).sgn_()
        vectors = th.stack([state[:, _VELOCITY], direction + direction, way, -position], dim=1)
        turned = th.view_as_real(th.view_as_complex(vectors) * heading.conj()[:, None]).flatten(1)
        body = (state.index_select(1, self.entries) - self.typical) / self.spread
        distance = th.linalg.vector_norm(way, dim=1, keepdim=True) - 1
        return th.cat([body, turned, th.view_as_real(heading), position, position + way, distance], dim=1)
