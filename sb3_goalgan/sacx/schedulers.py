"""Schedulers choose which intention acts in each slot of an episode. Tasks are numbered, with the main task 0."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_choice, check_count, check_number

Prefix = tuple[int, ...]
SCHEDULERS = ("learned", "uniform", "main", "weighted")
#: Standard errors added to the temperature. Without them, values that differ by luck alone would be acted on in full.
DOUBT = 2.0


class Scheduler:
    """Draws tasks with fixed probabilities: SAC-U if they are equal."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights / weights.sum()
        #: Which tasks have ever been paid. The model keeps it up to date.
        self.paid = np.zeros(len(weights), dtype=bool)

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

    def _standard_error(self, external: int, prefix: Prefix) -> float:
        """That of a typical value after ``prefix``."""
        tried = [np.array(returns) for returns in self.table[external, prefix[-self.memory :]] if returns]
        return float(np.sqrt(np.mean([returns.var() / len(returns) for returns in tried])))


def make_scheduler(
    choice: str | Mapping[str, float] | Scheduler, tasks: Sequence[str], options: dict[str, Any]
) -> Scheduler:
    """Build a scheduler from its name, or from a weight for each task that should act."""
    if isinstance(choice, Scheduler):
        return choice
    if isinstance(choice, Mapping):
        choice, options = "weighted", {"weights": choice}
    if check_choice("scheduler", choice, SCHEDULERS) == "learned":
        return LearnedScheduler(len(tasks), **options)
    if choice != "weighted":
        return (Scheduler if choice == "uniform" else ExternalOnly)(np.ones(len(tasks)), **options)
    weights = np.zeros(len(tasks))
    for name, weight in options.get("weights", {}).items():
        weights[tasks.index(check_choice("task", name, tasks))] = check_number(f"weights[{name!r}]", weight)
    if not weights.any():
        raise ValueError("The weighted scheduler has no weight above 0. Pass scheduler={'main': 1, 'other task': 2}.")
    return Scheduler(weights)
