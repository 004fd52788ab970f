"""Objects that move only when touched, and what touches them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sb3_goalgan.goals import GoalSpace

#: In tolerances a step: below the first a goal is at rest, and above the second it has been pushed.
_AT_REST, _PUSHED = 0.005, 0.05
#: In tolerances: how near the effector must be, as a rule, when the object starts to move.
_CONTACT = 3.0
#: It must then also be nearer than this share of its usual distance.
_NEARER = 0.7
_LEAST_CONTACTS = 3
#: An action that moves the effector less than this share of the strongest does something else, such as grip.
_IDLE = 0.2


class Experience(NamedTuple):
    """Steps in order of time. ``states`` are the entries of the observation other than its goals."""

    states: np.ndarray
    achieved: np.ndarray
    actions: np.ndarray
    next_states: np.ndarray
    next_achieved: np.ndarray
    #: Equal for the steps of one episode
    episodes: np.ndarray


@dataclass(frozen=True)
class Contact:
    """Which entries of the state are the effector's position, and which axes of the goal are the object's."""

    effector: slice
    target: slice

    def gap(self, states: np.ndarray, achieved: np.ndarray) -> np.ndarray:
        return achieved[:, self.target] - states[:, self.effector]


@dataclass(frozen=True)
class Servo:
    """How to move the effector, as far as a linear model tells.

    :param inverse: From a wanted move to an action, shape (n_axes, n_actions)
    :param idle: Mask of the actions that do not move it
    :param closest: The least gap seen, since a pusher cannot get inside its object
    """

    contact: Contact
    inverse: np.ndarray
    idle: np.ndarray
    closest: float


def position_size(n_dims: int) -> int:
    """A longer goal holds several objects, or a position and more."""
    return min(n_dims, 3)


def is_mostly_still(achieved: np.ndarray, next_achieved: np.ndarray, space: GoalSpace) -> bool:
    return bool(np.mean(space.distance(achieved, next_achieved) > _AT_REST) < 0.5)


def find_contact(steps: Experience, space: GoalSpace, named: slice | None = None) -> Contact | None:
    """Return the run of entries that is near an object whenever that starts to move, and only then.

    :param named: The effector, if the user has said; only its object is then sought
    """
    size, best, best_ratio = position_size(space.n_dims), None, _NEARER
    if named is not None:
        best, best_ratio = Contact(named, slice(0, size)), np.inf
    for target in (slice(start, start + size) for start in range(0, space.n_dims - size + 1, size)):
        tolerance, place = space.tolerance[target], steps.next_achieved[:, target]
        pushed = np.flatnonzero(np.linalg.norm((place - steps.achieved[:, target]) / tolerance, axis=1) > _PUSHED)
        firsts = pushed[np.unique(steps.episodes[pushed], return_index=True)[1]]
        if len(firsts) < _LEAST_CONTACTS:
            continue
        runs = [slice(start, start + size) for start in range(steps.states.shape[1] - size + 1)]
        for run in runs if named is None else [named]:
            gaps = np.linalg.norm((steps.next_states[:, run] - place) / tolerance, axis=1)
            usual, then = np.median(gaps), np.median(gaps[firsts])
            if usual > 1 and then < _CONTACT and then / usual < best_ratio:
                best, best_ratio = Contact(run, target), then / usual
    return best


def fit_servo(steps: Experience, contact: Contact) -> Servo:
    moves = (steps.next_states - steps.states)[:, contact.effector]
    effects = np.linalg.lstsq(steps.actions, moves, rcond=None)[0]
    strengths = np.linalg.norm(effects, axis=1)
    idle = strengths < _IDLE * strengths.max()
    closest = np.linalg.norm(contact.gap(steps.states, steps.achieved), axis=1).min()
    return Servo(contact, np.linalg.pinv(effects * ~idle[:, None], rcond=0.1), idle, float(closest))
