"""A recipe: everything that defines a run but its seed, as plain data."""

from __future__ import annotations

import copy
import re
from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from typing import Any

from sb3_goalgan.arguments import check_choice, check_count, check_name
from sb3_goalgan.experiments.signatures import check_arguments

ALGORITHMS = {
    "ddpg": "stable_baselines3:DDPG",
    "dqn": "stable_baselines3:DQN",
    "ppo": "stable_baselines3:PPO",
    "sac": "stable_baselines3:SAC",
    "sacx": "sb3_goalgan.sacx:SACX",
    "td3": "stable_baselines3:TD3",
    "tqc": "sb3_contrib:TQC",
    "trpo": "sb3_contrib:TRPO",
}


@dataclass(frozen=True)
class Recipe:
    """Classes and functions are named as ``"package.module:name"``.

    :param name: ``TASK-ALGO``
    :param env_id: One of this package's envs, or ``"package:Id-v0"`` for another
    :param algorithm: A key of ``ALGORITHMS``
    :param steps: The budget: training and labelling steps, with repeated actions counted each time
    :param n_envs: Training envs
    :param eval_every: Steps between evaluations
    :param env: Arguments of the env
    :param wrappers: From the inside out. Each is a name, or ``{name: arguments}``.
    :param action_repeat: Steps for each action
    :param recommended: Whether the learner starts from :func:`~sb3_goalgan.recommended`
    :param learner: Arguments of the algorithm, or overrides of those.
        ``action_noise`` is ``{"sigma": s, "theta": t}``, where a ``theta`` below 1 correlates it over time;
        ``learning_rate`` may be a pair, for a linear change from first to second; ``effector`` is
        ``[key, start, stop]``.
    :param sampler: Name of the goal sampler, or None for the env's own goals
    :param sampler_options: Arguments of the sampler
    :param curriculum: Arguments of :class:`~sb3_goalgan.CurriculumCallback`
    :param n_label_envs: Above 0, goals are labelled by extra episodes in this many envs
    :param test: ``"coverage"`` of fixed goals; ``"success"`` at the last step of 100 fresh episodes; ``"reached"``
        at any step of those; or their mean ``"return"``
    :param test_task: The SAC-X intention that ``"success"`` acts with and scores
    :param test_horizon: Steps of a test episode, if not the env's own horizon
    :param test_rollouts: Episodes for each test goal
    :param test_deterministic: Whether tests act without the policy's own noise
    :param stop_at: End the run at the first evaluation that scores this
    """

    name: str
    env_id: str
    algorithm: str
    steps: int
    n_envs: int
    eval_every: int
    env: dict[str, Any] = field(default_factory=dict)
    action_repeat: int = 1
    learner: dict[str, Any] = field(default_factory=dict)
    sampler: str | None = "goal-gan"
    sampler_options: dict[str, Any] = field(default_factory=dict)
    curriculum: dict[str, Any] = field(default_factory=dict)
    n_label_envs: int = 0
    test: str = "coverage"
    test_task: str = "main"
    test_horizon: int | None = None
    test_rollouts: int = 1
    test_deterministic: bool = True
    stop_at: float | None = None
    recommended: bool = False
    wrappers: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_arguments(Recipe, vars(self))
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("test", self.test, ("coverage", "success", "reached", "return"))
        for name in ("steps", "n_envs", "eval_every", "action_repeat", "test_rollouts"):
            check_count(name, getattr(self, name))
        check_count("n_label_envs", self.n_label_envs, least=0)
        if self.test_horizon is not None:
            check_count("test_horizon", self.test_horizon)
        self.wrapper_calls()

    def __str__(self) -> str:
        means = [f"{self.sampler} goals"] * bool(self.sampler)
        means += ["an intention to raise and to lower each sensor"] * (
            self.learner.get("auxiliary_rewards") == "sensors"
        )
        until = "" if self.stop_at is None else f" or until it scores {self.stop_at:g}"
        return self.name + (f" with {' and '.join(means)}" if means else "") + f", for {self.steps:,} steps{until}"

    def wrapper_calls(self) -> list[tuple[str, dict[str, Any]]]:
        """Return the name and the arguments of each wrapper."""
        calls = []
        for entry in self.wrappers:
            ((name, arguments),) = entry.items() if isinstance(entry, dict) and len(entry) == 1 else [(entry, None)]
            if not (isinstance(name, str) and isinstance(arguments, dict | None)):
                raise ValueError(
                    f"`wrappers` has {entry!r}. Give a name such as my_module:MyWrapper, or that name as the only key, "
                    "with its arguments indented under it."
                )
            calls.append((name, arguments or {}))
        return calls

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Recipe:
        """Build a recipe from what a person may have edited."""
        check_fields(values, needed=[name for name in _FIELDS if name not in DEFAULTS])
        return cls(**values)

    def with_sampler(self, sampler: str | None) -> Recipe:
        """Swap the sampler. Options of the old one do not carry over."""
        return self if sampler == self.sampler else replace(self, sampler=sampler, sampler_options={})

    def changed(self, changes: dict[str, Any]) -> Recipe:
        """Return a copy with values replaced by dotted path, such as ``{"learner.gamma": 0.9}``."""
        return Recipe(**with_changes(asdict(self), changes))


_FIELDS = [known.name for known in fields(Recipe)]
DEFAULTS = {
    known.name: known.default if known.default_factory is MISSING else known.default_factory()
    for known in fields(Recipe)
    if (known.default, known.default_factory) != (MISSING, MISSING)
}
#: The fields that hold text even where it reads as a number.
TEXT_FIELDS = tuple(known.name for known in fields(Recipe) if known.type == "str")


def check_fields(values: dict[str, Any], needed: Sequence[str] = ("env_id",)) -> None:
    """Check some fields of a recipe, by name and by kind."""
    check_arguments(Recipe, values)
    for name in needed:
        if name not in values:
            raise ValueError(f"The recipe has no `{name}`. Add it.")


def with_changes(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    values = copy.deepcopy(values)
    for path, value in changes.items():
        *parents, key = path.split(".")
        check_name("recipe field", path.partition(".")[0], _FIELDS)
        target = values
        for parent in parents:
            target = target.setdefault(parent, {})
            if not isinstance(target, dict):
                raise ValueError(f"`{path}` cannot be set: `{parent}` is {target!r}, with no parts. Set it whole.")
        target[key] = value
    return values


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values by dotted path."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def short_id(env_id: str) -> str:
    return re.split("[:/]", env_id)[-1]
