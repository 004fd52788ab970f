"""Intentions from the observation alone: raise each entry, and lower it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from sb3_goalgan.goals import DESIRED
from sb3_goalgan.sacx.places import Sensor, entries_of

#: Each entry makes two intentions, which share the acting between them.
MAX_ENTRIES = 128


@dataclass(frozen=True)
class Reading:
    """An auxiliary that pays one entry of the observation, or its negative. Its scale is measured while training.

    :param key: None unless the observation is a Dict
    :param index: In the flattened entries
    """

    key: str | None
    index: int
    sign: int

    def __call__(self, obs: Any, action: np.ndarray, next_obs: Any) -> np.ndarray:
        values = next_obs if self.key is None else next_obs[self.key]
        return self.sign * values.reshape(len(values), -1)[:, self.index].astype(np.float32)


def sensor_rewards(observation_space: gym.Space, entries: Iterable[Sensor] | None = None) -> dict[str, Reading]:
    """Return the auxiliaries of ``auxiliary_rewards="sensors"``: ``more_3`` and ``less_3`` for entry 3, and so on.

    :param observation_space: The env's
    :param entries: Which ones, such as ``[slice(0, 6), 9]`` or ``[("observation", slice(0, 6))]``. By default all but
        ``desired_goal``, which no action changes. There may be 128 at most.
    """
    parts = getattr(observation_space, "spaces", {None: observation_space})
    sizes = {key: int(np.prod(part.shape or ())) for key, part in parts.items()}
    if entries is None:
        chosen = [(key, [*range(size)]) for key, size in sizes.items() if key != DESIRED]
    else:
        chosen = [entries_of(sensor, sizes) for sensor in entries]
    if (n_entries := sum(len(indices) for _, indices in chosen)) > MAX_ENTRIES:
        example = "slice(0, 20)" if None in sizes else f"({min(sizes, key=sizes.__getitem__)!r}, slice(None))"
        raise ValueError(
            f'The observation has {n_entries} entries, and "sensors" takes at most {MAX_ENTRIES}. Choose some: '
            f"auxiliary_rewards=sensor_rewards(env.observation_space, entries=[{example}]). Or give auxiliaries of "
            "your own, or {} for none."
        )
    return {
        "_".join(str(part) for part in (word, key, index) if part is not None): Reading(key, index, sign)
        for key, indices in chosen
        for index in indices
        for word, sign in (("more", 1), ("less", -1))
    }
