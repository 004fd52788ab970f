"""Going on after the goal. An agent that stops at its goal finds no new states, so no curriculum could grow."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sb3_goalgan.goals.space import GoalSpace

#: In tolerances: how far off an onward goal lies, at most, and the side of the cells in which visits are counted.
RADIUS, CELL = 10.0, 2.0
#: The memory of visits starts again past this many cells.
_MAX_CELLS = 20_000


@dataclass(frozen=True)
class Exploration:
    """How an episode goes on. It keeps the label of its first goal.

    :param space: Onward goals lie within it
    :param steps: Between two onward goals
    :param n_directions: Of this many, the one towards the least visited cells is taken. With one, the goal is anywhere
        within the radius.
    :param visits: For each cell, how many episodes of earlier rounds have entered it
    :param patience: If given, an agent that enters no new cell for this many steps gives its goal up and goes on
    :param task_goals: If given, the share ``task_share`` of onward goals are these, and last ``task_steps``
    :param from_task_goals: Whether episodes with the env's own goal go on too
    """

    space: GoalSpace
    steps: int = 20
    n_directions: int = 1
    visits: Counter[bytes] = field(default_factory=Counter)
    patience: int | None = None
    task_goals: np.ndarray | None = None
    task_share: float = 0.0
    task_steps: int = 0
    from_task_goals: bool = False


class Explorer:
    """Chooses the onward goals of one env."""

    def __init__(self) -> None:
        self.begin(None)

    def begin(self, exploration: Exploration | None) -> None:
        self.exploration = exploration
        #: Whether the first goal has been reached or given up.
        self.is_going_on = False
        self._entered: set[bytes] = set()
        self._steps_on_known_ground = self._steps_left = 0

    def record(self, achieved: np.ndarray, success: bool) -> None:
        if (rules := self.exploration) is None:
            return
        if success:
            self.is_going_on, self._steps_left = True, 0
        if rules.n_directions > 1 or rules.patience is not None:
            self._steps_on_known_ground += 1
            if (cell := _cell(rules.space, achieved)) not in self._entered:
                self._entered.add(cell)
                self._steps_on_known_ground = 0
            self.is_going_on |= rules.patience is not None and self._steps_on_known_ground > rules.patience

    def next_goal(self, achieved: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """Return a new goal if one is due. Call it before each step."""
        if not self.is_going_on or (rules := self.exploration) is None:
            return None
        self._steps_left -= 1
        if self._steps_left >= 0:
            return None
        if rules.task_goals is not None and rng.random() < rules.task_share:
            self._steps_left = rules.task_steps
            return rng.choice(rules.task_goals)
        self._steps_left, space = rules.steps, rules.space
        if rules.n_directions == 1:
            return space.sample_around(achieved[None], RADIUS, rng)[0]
        ways = rng.normal(size=(rules.n_directions, space.n_dims))
        ways /= np.linalg.norm(ways, axis=1, keepdims=True)
        ahead = space.moved(achieved, ways[:, None] * np.array([[CELL], [2 * CELL]]))
        cells = [[_cell(space, point) for point in points] for points in ahead]
        visits = [sum(rules.visits[cell] + (cell in self._entered) for cell in way) for way in cells]
        return space.moved(achieved, RADIUS * ways[np.argmin(visits)])


def count_visits(visits: Counter[bytes], space: GoalSpace, paths: np.ndarray) -> None:
    if len(visits) > _MAX_CELLS:
        visits.clear()
    for path in paths:
        visits.update({_cell(space, point) for point in path})


def _cell(space: GoalSpace, goal: np.ndarray) -> bytes:
    return (space.embed(goal) // CELL).astype(np.int64).tobytes()
