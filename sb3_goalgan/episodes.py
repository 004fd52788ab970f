"""The env's side of a curriculum: it hands out goals and records how each episode went."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sb3_goalgan.goals import Episodes, GoalSpace, Source
from sb3_goalgan.seeding import make_rng

PATH_POINTS = 48
#: Finished episodes kept for each env between two collections; beyond it the oldest go.
OUTBOX_SIZE = 10_000
#: After its goal, a wandering agent gets a new one this often, within this many tolerances of where it is.
WANDER_STEPS = 20
WANDER_RADIUS = 10.0

_PATH_TIMES = np.linspace(0, 1, PATH_POINTS)


@dataclass(frozen=True)
class GoalPool:
    """The goals of one curriculum round.

    :param goals: Each reset draws one of these
    :param task_share: Probability of keeping the env's own goal instead
    :param wander_in: If given, an agent that reaches its goal gets further ones nearby, within this space
    """

    goals: np.ndarray
    task_share: float = 0.0
    wander_in: GoalSpace | None = None


class EpisodeTracker:
    """Chooses the goal of each episode of one env, and keeps the outcomes until they are collected.

    An episode is filed when the next one begins, so the record is right whichever wrapper ended it.
    """

    def __init__(self) -> None:
        self.pool: GoalPool | None = None
        self.queue: deque[np.ndarray] = deque()
        self.reached = False
        self._rng = make_rng(None, "goal pool")
        self._outbox: deque[tuple[np.ndarray, bool, Source, np.ndarray, int]] = deque(maxlen=OUTBOX_SIZE)
        self._goal = np.empty(0)
        self._source = Source.TASK
        self._path: list[np.ndarray] = []
        self._until_redirect = 0

    @property
    def wanders(self) -> bool:
        """Whether this episode goes on after its goal is reached."""
        return self._source == Source.CURRICULUM and self.pool is not None and self.pool.wander_in is not None

    def seed(self, seed: int) -> None:
        self._rng = make_rng(seed, "goal pool")

    def begin(self, start: np.ndarray, task_goal: np.ndarray, forced_goal: np.ndarray | None = None) -> np.ndarray:
        """File the last episode, and return the goal of the next."""
        self._file_episode()
        if forced_goal is not None:
            self._goal, self._source = forced_goal, Source.CALLER
        elif self.queue:
            self._goal, self._source = self.queue.popleft(), Source.CALLER
        elif self.pool is not None and self._rng.random() >= self.pool.task_share:
            self._goal, self._source = self.pool.goals[self._rng.integers(len(self.pool.goals))], Source.CURRICULUM
        else:
            self._goal, self._source = task_goal.copy(), Source.TASK
        self._path = [start]
        self.reached = False
        return self._goal

    def record(self, achieved: np.ndarray, success: bool) -> None:
        """Note one step. ``achieved`` is kept, not copied."""
        self._path.append(achieved)
        if success:
            self.reached = True
            self._until_redirect = 0

    def redirect(self) -> np.ndarray | None:
        """Return a new goal if the agent is wandering and is due one. Call it before each step."""
        if not (self.reached and self.wanders):
            return None
        self._until_redirect -= 1
        if self._until_redirect >= 0:
            return None
        assert self.pool is not None and self.pool.wander_in is not None
        self._until_redirect = WANDER_STEPS
        return self.pool.wander_in.sample_around(self._path[-1][None], WANDER_RADIUS, self._rng)[0]

    def collect(self) -> Episodes | None:
        """Hand over the episodes filed since the last call, oldest first."""
        if not self._outbox:
            return None
        episodes = Episodes(*map(np.array, zip(*self._outbox, strict=True)))
        self._outbox.clear()
        return episodes

    def _file_episode(self) -> None:
        length = len(self._path) - 1
        if length > 0 and (self.pool is not None or self._source == Source.CALLER):
            path = np.array([self._path[step] for step in np.rint(_PATH_TIMES * length).astype(int).tolist()])
            self._outbox.append((self._goal, self.reached, self._source, path, length))


class CurriculumPort:
    """The methods that callbacks reach through ``VecEnv.env_method``. Subclasses add ``survey_goals``."""

    tracker: EpisodeTracker

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        """Draw goals from ``pool`` from the next reset on; None goes back to the env's own goals."""
        self.tracker.pool = pool

    def queue_goals(self, goals: np.ndarray) -> None:
        """Use exactly these goals, in order, for the next resets."""
        self.tracker.queue = deque(goals)

    def collect_episodes(self) -> Episodes | None:
        """Return the episodes finished since the last call, if any."""
        return self.tracker.collect()
