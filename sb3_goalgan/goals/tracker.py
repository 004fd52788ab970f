"""The env's side of a curriculum: it hands out goals and records how each episode went."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sb3_goalgan.goals.episodes import Episodes, Source
from sb3_goalgan.goals.exploration import Exploration, Explorer
from sb3_goalgan.seeding import make_rng

PATH_POINTS = 48
#: Finished episodes kept for each env between two collections; beyond it the oldest go.
OUTBOX_SIZE = 10_000

_PATH_TIMES = np.linspace(0, 1, PATH_POINTS)
_Record = tuple[np.ndarray, bool, Source, np.ndarray, int, bool, bool]


@dataclass(frozen=True)
class GoalPool:
    """The goals of one curriculum round.

    :param goals: Each reset draws one of these
    :param task_share: Probability of keeping the env's own goal instead
    :param exploration: If given, episodes go on after their goal
    :param leased: Whether the env must hear of each episode that ends in training, or else go back to its own goals
    :param horizon: Steps after which a time limit outside the env ends an episode
    """

    goals: np.ndarray
    task_share: float = 0.0
    exploration: Exploration | None = None
    leased: bool = False
    horizon: int | None = None


class _Lease:
    """Tells the resets of training from all others, since nothing tells an env that ``learn`` was interrupted.

    Training resets an env only when an episode has ended, and then renews the lease for one more episode. An
    evaluation starts with a reset in mid-episode, and renews nothing.
    """

    def __init__(self) -> None:
        self._held = False
        #: Lengths at which some outer wrapper has ended a training episode, unseen by the env.
        self._outer_lengths: set[int] = set()
        self._unexplained_length = 0

    def spend(self, ended: bool, length: int) -> bool:
        """Return whether the reset after an episode of ``length`` steps is one of training."""
        ended = ended or length in self._outer_lengths or (length > 0 and len(self._outer_lengths) > 1)
        held, self._held, self._unexplained_length = self._held, False, 0 if ended else length
        return held and ended

    def grant(self) -> None:
        self._held = True

    def renew(self) -> None:
        self._held = True
        if self._unexplained_length:
            self._outer_lengths.add(self._unexplained_length)


class EpisodeTracker:
    """Chooses the goal of each episode of one env, and keeps the outcomes until they are collected.

    An episode is filed when the next one begins, so the record is right whichever wrapper ended it.
    """

    def __init__(self) -> None:
        self.pool: GoalPool | None = None
        self.queue: deque[np.ndarray] = deque()
        self.source = Source.TASK
        self.reached = False
        #: The env sets these two: whether the episode began at its goal, and whether it has ended.
        self.solved_at_start = self.ended = False
        #: Whether the next reset takes the place of the last, so that the episode starts again with a pool's goal.
        self.rewinding = False
        self._lease = _Lease()
        self._rng = make_rng(None, "goal pool")
        self._outbox: deque[_Record] = deque(maxlen=OUTBOX_SIZE)
        self._unconfirmed: _Record | None = None
        self._goal = np.empty(0)
        self._path: list[np.ndarray] = []
        self._explorer = Explorer()

    @property
    def start(self) -> np.ndarray:
        return self._path[0]

    @property
    def n_steps(self) -> int:
        return max(len(self._path) - 1, 0)

    @property
    def wanders(self) -> bool:
        """Whether this episode goes on after its goal is reached."""
        return self._explorer.exploration is not None

    def seed(self, seed: int) -> None:
        self._rng = make_rng(seed, "goal pool")

    def set_pool(self, pool: GoalPool | None) -> None:
        self.pool = pool
        self._lease.grant()
        if pool is None:
            self._explorer.exploration = None

    def confirm_ending(self, mixed: bool = False) -> None:
        """Hear that the latest reset was one of training, and whether the episode before it was ``mixed``."""
        self._lease.renew()
        if self._unconfirmed is not None:
            self._outbox.append((*self._unconfirmed[:-1], mixed))
        self._unconfirmed = None

    def begin(self, start: np.ndarray, task_goal: np.ndarray, forced_goal: np.ndarray | None = None) -> np.ndarray:
        """File the last episode, and return the goal of the next."""
        pool = self.pool
        if pool is not None and pool.leased and not self.rewinding:
            pool = pool if self._lease.spend(self.ended or self.n_steps == pool.horizon, self.n_steps) else None
        if self.rewinding and self.source == Source.CALLER and not self.n_steps:
            forced_goal = self._goal
        self._file_episode()
        if forced_goal is not None:
            self._goal, self.source = forced_goal, Source.CALLER
        elif self.queue:
            self._goal, self.source = self.queue.popleft(), Source.CALLER
        elif pool is not None and self._rng.random() >= pool.task_share:
            self._goal, self.source = pool.goals[self._rng.integers(len(pool.goals))], Source.CURRICULUM
        else:
            self._goal, self.source = task_goal.copy(), Source.TASK
        rules = None if pool is None or self.source == Source.CALLER else pool.exploration
        self._explorer.begin(rules if rules and (self.source == Source.CURRICULUM or rules.from_task_goals) else None)
        self._path = [start]
        self.reached = self.solved_at_start = self.ended = self.rewinding = False
        return self._goal

    def record(self, achieved: np.ndarray, success: bool) -> None:
        """Note one step. ``achieved`` is kept, not copied."""
        self._path.append(achieved)
        self.reached |= success and not self._explorer.is_going_on
        if self._explorer.exploration is not None:
            self._explorer.record(achieved, success)

    def redirect(self) -> np.ndarray | None:
        """Return a new goal if the episode is going on and is due one. Call it before each step."""
        return self._explorer.next_goal(self._path[-1], self._rng)

    def collect(self) -> Episodes | None:
        """Hand over the episodes filed since the last call, oldest first."""
        if not self._outbox:
            return None
        episodes = Episodes(*map(np.array, zip(*self._outbox, strict=True)))
        self._outbox.clear()
        return episodes

    def _file_episode(self) -> None:
        length, self._unconfirmed = self.n_steps, None
        if length and not self.rewinding and (self.pool is not None or self.source == Source.CALLER):
            path = np.array([self._path[step] for step in np.rint(_PATH_TIMES * length).astype(int).tolist()])
            record = self._goal, self.reached, self.source, path, length, self.solved_at_start, False
            if self.pool is not None and self.pool.leased:
                self._unconfirmed = record
            else:
                self._outbox.append(record)
