"""The way of a goal: from the sampler to the env, and back as a label.

1. :meth:`Curriculum.propose` asks the sampler for a round's goals, and :meth:`Curriculum.offer` sends them to the env.
2. At each reset the env draws one. It keeps the path, and its own verdict on whether the goal was reached.
3. :meth:`Curriculum.finish_round` collects those episodes, turns verdicts into success rates, and gives both to the
   sampler, which then proposes again.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from sb3_goalgan import migrations
from sb3_goalgan.arguments import check_format
from sb3_goalgan.curriculum.advice import Advisor
from sb3_goalgan.curriculum.labelling import RecentOutcomes
from sb3_goalgan.curriculum.onward import plan_exploration
from sb3_goalgan.curriculum.options import Pace, RoundOptions
from sb3_goalgan.curriculum.steering import Steering
from sb3_goalgan.goals import Episodes, GoalSpace, Source, as_goals
from sb3_goalgan.goals.exploration import count_visits
from sb3_goalgan.goals.port import CurriculumEnv
from sb3_goalgan.goals.tracker import GoalPool
from sb3_goalgan.samplers import GoalSampler
from sb3_goalgan.samplers.difficulty import Difficulty

FORMAT_VERSION = 2
Metrics = dict[str, float]
#: Plays one episode for each goal, away from training. Returns them, and the steps that they took.
Trials = Callable[[np.ndarray], tuple[Episodes, int]]


class Curriculum:
    """Rounds of goals for any learner. It pickles as its :meth:`snapshot`, which loads without this package.

    :param sampler: Chooses the goals
    :param env: Takes them
    :param rng: The source of all randomness
    :param options: The length of a round, and more
    :param saved: A :meth:`snapshot` to continue from
    """

    def __init__(
        self,
        sampler: GoalSampler,
        env: CurriculumEnv,
        rng: np.random.Generator,
        options: RoundOptions = RoundOptions(),  # noqa: B008
        saved: dict[str, Any] | None = None,
    ) -> None:
        self.sampler, self.env, self.options = sampler, env, options
        self.facts = facts = env.survey_goals()
        self.advisor = Advisor()
        #: A learner that relabels may set it. Rounds are then shorter, and episodes go on after their goal.
        self.pace: Pace | None = None
        #: An on-policy learner may set it, since a failed episode is long and teaches it little. The env's own goals
        #: then keep their least share until half of them are reached.
        self.waits_for_mastery = False
        #: The recent goals by label: easy, intermediate and hard.
        self.labelled: dict[str, np.ndarray] = {}
        #: Summed over all rounds, but for ``round_steps``.
        self.counters: dict[str, float] = dict.fromkeys(("rounds", "round_steps", "labelling_steps", "seconds"), 0)
        self._steering = Steering.towards(facts.task_goals)
        self._recent = RecentOutcomes(facts.starts[:0], np.empty(0, dtype=bool))
        self._visits: Counter[bytes] = Counter()
        self._pending: list[Episodes] = []
        if saved is None:
            sampler.setup(facts.space, facts.starts, rng)
            self.propose()
        else:
            self._restore(saved, rng)
        self._n_finished = sum(map(len, self._pending))

    def propose(self) -> None:
        try:
            goals = as_goals(self.sampler.propose(), self.facts.space.n_dims)
        except ValueError as error:
            raise ValueError(f"{type(self.sampler).__name__}.propose() failed: {error}") from error
        #: The goals of the current round.
        self.goals = self.facts.space.project(goals)

    @property
    def task_share(self) -> float:
        """The share of episodes that keep the env's own goal."""
        fixed = self.options.task_share
        return self._steering.task_share(self.waits_for_mastery) if fixed is None else fixed

    @property
    def task_success(self) -> float:
        """The recent rate of success on the env's own goals."""
        return self._steering.success_rate

    @property
    def _goes_on(self) -> bool:
        return self.pace is not None if self.options.explore_after_goal is None else self.options.explore_after_goal

    def offer(self) -> None:
        rules = (
            plan_exploration(self.sampler.space, self.facts, self.pace, self.task_share, self._visits)
            if self._goes_on
            else None
        )
        self.env.set_goal_pool(GoalPool(self.goals, self.task_share, rules))

    def count(self, n_steps: int, n_finished: int) -> None:
        """Hear of some steps of training, and of the episodes that ended in them."""
        self.counters["round_steps"] += n_steps
        self._n_finished += n_finished

    @property
    def round_is_over(self) -> bool:
        number, n_steps = int(self.counters["rounds"]), int(self.counters["round_steps"])
        return self.options.round_is_over(number, self._n_finished, n_steps, self.pace)

    def finish_round(self, *, acts_at_random: bool = False, trials: Trials | None = None) -> Metrics:
        """Learn from the round's episodes, and offer the next goals.

        :param acts_at_random: Whether the learner is still warming up, so that its outcomes say nothing of difficulty
        :param trials: If given, these label the goals, and the training episodes only show where the agent has been
        """
        episodes = self._collect_round()
        self._steering.track(episodes, self.facts.space)
        metrics = _outcomes(episodes) | {"curriculum/task_distance": float(self._steering.distances.mean())}
        self.advisor.review(episodes, self.facts.space, self.task_share, metrics["curriculum/task_distance"])

        judged = np.full(len(episodes), trials is None and not acts_at_random)
        if trials is not None and not acts_at_random:
            n_goals, n_rollouts = self.options.trials(self.pace)
            goals = self.sampler.goals_to_label(self.goals, n_goals)
            tried, n_steps = trials(self.facts.space.project(goals).repeat(n_rollouts, axis=0))
            self.counters["labelling_steps"] += n_steps
            episodes, judged = Episodes.concatenate([episodes, tried]), np.r_[judged, np.ones(len(tried), dtype=bool)]
        rates = np.full(len(episodes), np.nan)
        if (judged := judged & episodes.is_telling).any():
            rates[judged], shares = self._label(episodes[judged])
            metrics |= shares

        visited = episodes.paths.reshape(-1, self.facts.space.n_dims)
        self.sampler.space = self.sampler.space.grown_to(visited, self.facts.open_axes)
        if self.pace is not None:
            count_visits(self._visits, self.sampler.space, episodes.paths)
        self.sampler.agent_roams = self._goes_on and self.pace is not None and self.pace.goal_is_object is False
        metrics |= self.sampler.update(episodes, rates)
        self.propose()
        self.offer()
        return metrics | {"curriculum/task_share": self.task_share}

    def withdraw(self) -> None:
        """Give the env its own goals again. The episodes of the unfinished round are kept."""
        self._collect()
        self.env.set_goal_pool(None)

    def _collect(self) -> None:
        if (episodes := self.env.collect_episodes()) is not None:
            self._pending.append(episodes)

    def _collect_round(self) -> Episodes:
        self._collect()
        if not self._pending:
            raise RuntimeError(
                "Episodes are ending, but the goal env is not being reset, so none was recorded. "
                "Move any wrapper that ends episodes without resetting the env inside GoalWrapper."
            )
        episodes = Episodes.concatenate(self._pending)
        self._pending, self._n_finished, self.counters["round_steps"] = [], 0, 0
        self.counters["rounds"] += 1
        return episodes

    def _label(self, episodes: Episodes) -> tuple[np.ndarray, Metrics]:
        """Return each episode's success rate, and the share of each label."""
        goals, rates = self._recent.rate(episodes, self.facts.space, self.options.n_neighbours)
        masks = getattr(self.sampler, "difficulty", Difficulty()).classify(rates)
        self.labelled = {name: goals[mask] for name, mask in masks.items()}
        newest = slice(-len(episodes), None)
        return rates[newest], {f"curriculum/{name}": float(mask[newest].mean()) for name, mask in masks.items()}

    def snapshot(self) -> dict[str, Any]:
        """Return all that has been learned, as built-in types and arrays."""
        return {
            "format_version": FORMAT_VERSION,
            "sampler_class": type(self.sampler).__name__,
            "sampler": self.sampler.state_dict(),
            "rng": self.sampler.rng.bit_generator.state,
            "space": asdict(self.sampler.space),
            "goals": self.goals.copy(),
            "counters": dict(self.counters),
            "visits": dict(self._visits),
            "steering": asdict(self._steering),
            "recent": asdict(self._recent),
            "pending": [asdict(episodes) for episodes in self._pending],
        }

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (self.snapshot(),)

    def _restore(self, saved: dict[str, Any], rng: np.random.Generator) -> None:
        check_format("This model's curriculum", saved["format_version"], FORMAT_VERSION)
        saved, sampler, facts = migrations.upgrade_curriculum(saved), self.sampler, self.facts
        if saved["sampler_class"] != type(sampler).__name__:
            raise ValueError(
                f"This model carries a curriculum of {saved['sampler_class']}, but the callback has "
                f"{type(sampler).__name__}. Use the same sampler, or `del model.goal_curriculum` to start a new one."
            )
        # What the sampler remembers is in the units of its old space; only the bounds are the env's present ones.
        old = GoalSpace(**saved["space"])
        box = facts.space.grown_to(np.stack([old.low, old.high]), facts.open_axes)
        sampler.setup(replace(old, low=box.low, high=box.high), facts.starts, rng)
        sampler.load_state_dict(saved["sampler"])
        sampler.rng.bit_generator.state = saved["rng"]
        self.goals, self.counters = facts.space.project(saved["goals"]), dict(saved["counters"])
        self._recent, self._visits = RecentOutcomes(**saved["recent"]), Counter(saved["visits"])
        self._pending = [Episodes(**episodes) for episodes in saved["pending"]]
        steering = Steering(**{name: values.copy() for name, values in saved["steering"].items()})
        if np.allclose(steering.goals[0], facts.task_goals[0]):  # Otherwise the env has another task now.
            self._steering = steering
        if not (np.allclose(box.low, old.low, rtol=0) and np.allclose(box.high, old.high, rtol=0)):
            self.propose()


def _outcomes(episodes: Episodes) -> Metrics:
    tags = {Source.CURRICULUM: "curriculum/success", Source.TASK: "curriculum/task_success"}
    outcomes = {tag: episodes.successes[(episodes.sources == source) & ~episodes.mixed] for source, tag in tags.items()}
    return {tag: float(successes.mean()) for tag, successes in outcomes.items() if len(successes)}
