"""Schedulers choose which intention acts in each slot of an episode. Tasks are numbered, with the main task 0."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_choice, check_count, check_number

Prefix = tuple[int, ...]
SCHEDULERS = ("rare", "learned", "uniform", "main", "weighted")
#: Standard errors added to the temperature. Without them, values that differ by luck alone would be acted on in full.
DOUBT = 2.0
#: Of the learning, however many intentions there are.
LEAST_EXTERNAL_SHARE = 0.2


class Scheduler:
    """Draws tasks with fixed probabilities: SAC-U if they are equal."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights / weights.sum()
        #: Which tasks have ever been paid.
        self.paid = np.zeros(len(weights), dtype=bool)

    def hear(self, n_discoveries: np.ndarray) -> None:
        """Hear how often each task has been paid in the episodes that are still stored."""
        self.paid |= n_discoveries > 0

    def take_over(self, earlier: "Scheduler") -> None:
        """Keep what a scheduler for the same tasks has learned, as far as this one can use it."""
        self.paid = earlier.paid

    def learning_shares(self, external: Sequence[int]) -> np.ndarray:
        """Return each task's share of the updates."""
        shares = np.full(len(self.weights), 1 / len(self.weights))
        return _with_share(shares, external, max(LEAST_EXTERNAL_SHARE, shares[external].sum()))

    def select(self, sources: np.ndarray) -> None:
        """Keep the tasks ``sources``, in that order. A -1 stands for a new one."""
        weights = np.where(sources < 0, self.weights.mean(), self.weights[sources])
        weights = weights if weights.any() else np.ones(len(sources))
        self.weights, self.paid = weights / weights.sum(), self.paid[sources] & (sources >= 0)

    def probabilities(self, external: int, prefix: Prefix) -> np.ndarray:
        """Return the chance of each task next, in an episode that serves ``external`` and has run ``prefix``."""
        return self.weights

    def learn(self, external: int, schedule: Prefix, returns: np.ndarray) -> None:
        """Learn from an episode. ``returns[h]`` is the return of ``external`` from the start of slot h."""

    def prefixes(self, external: int) -> list[Prefix]:
        """Return the prefixes worth showing, most used first."""
        return [()]


class ExternalOnly(Scheduler):
    """Always acts with the external task: all intentions are learned, but none explores."""

    def probabilities(self, external: int, prefix: Prefix) -> np.ndarray:
        return np.eye(len(self.weights))[external]


class RareScheduler(Scheduler):
    """Prefers the intentions that are paid sometimes but seldom, and the external task once that is paid.

    :param n_tasks: Intentions
    :param rarity: An intention that has been paid in n episodes is weighted by n / (n + 20) ** (1 + this)
    :param uniform_share: Share of the auxiliaries' turns that are uniform, so that none starves
    """

    #: Discoveries below which an intention has too little to learn from, and at which an external task is half known.
    RARE, KNOWN = 20, 20
    #: The rarity for shares of the learning, against that for acting. The easy intentions teach the shared torso.
    LEARNING_RARITY = 0.5
    #: The external task's chance of a whole episode, and of a later slot in another: unpaid, and well known.
    WHOLE, SLOT = (0.05, 0.4), (0.1, 0.5)

    def __init__(self, n_tasks: int, rarity: float = 0.75, uniform_share: float = 0.1) -> None:
        super().__init__(np.ones(n_tasks))
        self.rarity = check_number("rarity", rarity)
        self.uniform_share = check_number("uniform_share", uniform_share, most=1)
        self.n_discoveries = np.zeros(n_tasks, dtype=int)

    def hear(self, n_discoveries: np.ndarray) -> None:
        super().hear(n_discoveries)
        self.n_discoveries = n_discoveries

    def probabilities(self, external: int, prefix: Prefix) -> np.ndarray:
        # An episode that starts with the external task stays with it, and so shows what that can do alone.
        share = 1.0 if prefix[:1] == (external,) else self._chance([external], self.SLOT if prefix else self.WHOLE)
        return _with_share(self._preferences(self.rarity), [external], share)

    def learning_shares(self, external: Sequence[int]) -> np.ndarray:
        preferences = self._preferences(self.LEARNING_RARITY * self.rarity)
        return _with_share(preferences, external, self._chance(external, (LEAST_EXTERNAL_SHARE, 0.6)))

    def prefixes(self, external: int) -> list[Prefix]:
        return [(), *[(task,) for task in range(len(self.weights)) if task != external][:1]]

    def select(self, sources: np.ndarray) -> None:
        super().select(sources)
        self.n_discoveries = self.n_discoveries[sources] * (sources >= 0)

    def _chance(self, external: Sequence[int], ends: tuple[float, float]) -> float:
        count = self.n_discoveries[external].mean()
        return float(np.interp(count / (count + self.KNOWN), (0, 1), ends))

    def _preferences(self, rarity: float) -> np.ndarray:
        counts = self.n_discoveries if self.n_discoveries.any() else np.ones(len(self.weights))
        rare = counts / (counts + float(self.RARE)) ** (1 + rarity)
        return (1 - self.uniform_share) * rare / rare.sum() + self.uniform_share * self.weights


class LearnedScheduler(Scheduler):
    """SAC-Q: a Boltzmann policy over the Monte Carlo returns that followed each schedule prefix.

    It passes over intentions that have never been paid, which have nothing to act on.

    :param n_tasks: Intentions
    :param temperature: eta, as a share of the spread of the values after one prefix, so that it has no unit
    :param window: M: each value is the mean of this many latest returns
    :param memory: How many of the latest tasks make up a prefix
    :param uniform_share: Share of choices that are uniform, which keeps every value fresh
    """

    def __init__(
        self, n_tasks: int, temperature: float = 0.3, window: int = 50, memory: int = 2, uniform_share: float = 0.2
    ) -> None:
        super().__init__(np.ones(n_tasks))
        self.temperature = check_number("temperature", temperature, positive=True)
        self.window = check_count("window", window)
        self.memory = check_count("memory", memory)
        self.uniform_share = check_number("uniform_share", uniform_share, most=1)
        self.table: dict[tuple[int, Prefix], list[deque[float]]] = {}

    def take_over(self, earlier: Scheduler) -> None:
        super().take_over(earlier)
        if isinstance(earlier, LearnedScheduler) and (earlier.window, earlier.memory) == (self.window, self.memory):
            self.table = earlier.table

    def values(self, external: int, prefix: Prefix) -> np.ndarray:
        """Return Q for each next task. One never tried gets the best value, so that it will be."""
        entries = self.table.get((external, prefix[-self.memory :]))
        if entries is None:
            return np.zeros(len(self.weights))
        values = np.array([sum(returns) / len(returns) if returns else np.nan for returns in entries])
        return np.where(np.isnan(values), np.nanmax(values), values)

    def probabilities(self, external: int, prefix: Prefix) -> np.ndarray:
        values, candidates = self.values(external, prefix), self.paid | ~self.paid.any()
        boltzmann = candidates.astype(float)
        if (spread := np.ptp(values)) > 1e-9 * np.abs(values).max():
            eta = self.temperature * spread + DOUBT * self._standard_error(external, prefix)
            boltzmann[candidates] = np.exp((values[candidates] - values[candidates].max()) / eta)
        return (1 - self.uniform_share) * boltzmann / boltzmann.sum() + self.uniform_share * self.weights

    def learn(self, external: int, schedule: Prefix, returns: np.ndarray) -> None:
        for slot, task in enumerate(schedule):
            key = (external, schedule[max(0, slot - self.memory) : slot])
            if key not in self.table:
                self.table[key] = [deque(maxlen=self.window) for _ in self.weights]
            self.table[key][task].append(float(returns[slot]))

    def prefixes(self, external: int) -> list[Prefix]:
        uses = {prefix: sum(map(len, entries)) for (task, prefix), entries in self.table.items() if task == external}
        return sorted(uses, key=lambda prefix: (len(prefix), -uses[prefix])) or [()]

    def select(self, sources: np.ndarray) -> None:
        super().select(sources)
        places = {old: new for new, old in enumerate(sources.tolist())}
        self.table = {
            (places[external], tuple(places[task] for task in prefix)): [
                deque(maxlen=self.window) if old < 0 else entries[old] for old in sources
            ]
            for (external, prefix), entries in self.table.items()
            if places.keys() >= {external, *prefix} and any(entries[old] for old in sources if old >= 0)
        }

    def _standard_error(self, external: int, prefix: Prefix) -> float:
        """That of a typical value after ``prefix``."""
        tried = [np.array(returns) for returns in self.table[external, prefix[-self.memory :]] if returns]
        return float(np.sqrt(np.mean([returns.var() / len(returns) for returns in tried])))


def make_scheduler(
    choice: str | Mapping[str, float] | Scheduler | None, tasks: Sequence[str], options: dict[str, Any]
) -> Scheduler:
    """Build a scheduler from its name, or from a weight for each task that should act. SAC-Q's options imply it."""
    if isinstance(choice, Scheduler):
        return choice
    if choice is None:
        choice = "learned" if options.keys() & {"temperature", "window", "memory"} else "rare"
    if isinstance(choice, Mapping):
        choice, options = "weighted", {"weights": choice}
    if check_choice("scheduler", choice, SCHEDULERS) in ("rare", "learned"):
        return (RareScheduler if choice == "rare" else LearnedScheduler)(len(tasks), **options)
    if choice != "weighted":
        return (Scheduler if choice == "uniform" else ExternalOnly)(np.ones(len(tasks)), **options)
    weights = np.zeros(len(tasks))
    for name, weight in options.get("weights", {}).items():
        weights[tasks.index(check_choice("task", name, tasks))] = check_number(f"weights[{name!r}]", weight)
    if not weights.any():
        raise ValueError("The weighted scheduler has no weight above 0. Pass scheduler={'main': 1, 'other task': 2}.")
    return Scheduler(weights)


def _with_share(weights: np.ndarray, tasks: Sequence[int], share: float) -> np.ndarray:
    """Return chances that give ``tasks`` this share between them, and the others the rest in proportion."""
    chances = weights.copy()
    chances[tasks] = 0
    if not chances.any():
        share = 1.0
    else:
        chances *= (1 - share) / chances.sum()
    chances[tasks] = share / len(tasks)
    return chances
