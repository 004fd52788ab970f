"""How long a round is, and how its goals are labelled and handed out."""

from dataclasses import dataclass
from typing import NamedTuple

from sb3_goalgan.arguments import check_count, check_number

#: The default round. The first few are shorter, so that the goals start to move soon.
ROUND_EPISODES, ROUND_STEPS = 24, 4000
FIRST_ROUND_SHARES = (1 / 8, 1 / 4, 1 / 2)
#: The default round of a learner that relabels, and so masters its goals sooner.
QUICK_ROUND_EPISODES, QUICK_ROUND_STEPS = 8, 2000
#: The default goals that are labelled by trials and the episodes for each, in such rounds and in quick ones.
TRIALS, QUICK_TRIALS = (16, 3), (8, 1)


class Pace(NamedTuple):
    """What a learner that relabels has measured.

    :param stride: Steps over which an action has a clear effect
    :param goal_is_object: Whether the achieved goal is mostly still, until it is touched; None if not yet known
    """

    stride: int
    goal_is_object: bool | None


@dataclass(frozen=True)
class RoundOptions:
    """The options of :class:`~sb3_goalgan.CurriculumCallback` that need no learner. They are described there."""

    round_episodes: int | None = None
    round_steps: int | None = None
    n_neighbours: int = 8
    n_label_goals: int | None = None
    n_label_rollouts: int | None = None
    task_share: float | None = None
    explore_after_goal: bool | None = None

    def __post_init__(self) -> None:
        for name in ("round_episodes", "round_steps", "n_neighbours", "n_label_goals", "n_label_rollouts"):
            if (value := getattr(self, name)) is not None:
                check_count(name, value, least=int(name != "round_steps"))
        if self.task_share is not None:
            object.__setattr__(self, "task_share", check_number("task_share", self.task_share, most=1))

    def round_is_over(self, number: int, n_episodes: int, n_steps: int, pace: Pace | None) -> bool:
        share = FIRST_ROUND_SHARES[number] if number < len(FIRST_ROUND_SHARES) else 1
        usual = (
            (share * ROUND_EPISODES, share * ROUND_STEPS) if pace is None else (QUICK_ROUND_EPISODES, QUICK_ROUND_STEPS)
        )
        episodes = usual[0] if self.round_episodes is None else self.round_episodes
        steps = usual[1] if self.round_steps is None else self.round_steps
        return n_episodes >= episodes and n_steps >= steps

    def trials(self, pace: Pace | None) -> tuple[int, int]:
        """Return the goals to label by trials in a round, and the episodes for each."""
        n_goals, n_rollouts = TRIALS if pace is None else QUICK_TRIALS
        return self.n_label_goals or n_goals, self.n_label_rollouts or n_rollouts
