"""Find an env's facts by experiment: some resets, and the same few steps under two goals."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import gymnasium as gym
import numpy as np

from sb3_goalgan.goals import ACHIEVED, DESIRED, EnvFacts, GoalSpace, as_goals, inference
from sb3_goalgan.goals.echoes import Echoes, find_echoes, keys_with_copies
from sb3_goalgan.goals.facts import N_TASK_GOALS
from sb3_goalgan.goals.judge import Judge
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.families import Family
from sb3_goalgan.wrappers.spaces import as_stored, declared_bounds, goal_dims, random_actions

_PLAY_STEPS = 5
#: A simulator may repeat itself only up to rounding.
_JITTER = 1e-7
SET_GOAL_REMEDY = "Pass GoalWrapper(env, set_goal=f), where f(unwrapped_env, goal) stores the goal"


def check_goal_held(goal: np.ndarray, shown: np.ndarray, family: Family, space: GoalSpace | None) -> None:
    """Raise unless the env shows the goal that it was given."""
    if shown.tolist() == goal.tolist():
        return
    if np.allclose(shown, goal, rtol=1e-5, atol=1e-6) if space is None else space.distance(shown, goal) < 0.05:
        return
    raise ValueError(
        f"The goal {goal.tolist()} was written through {family.name}, but the env then showed {shown.tolist()}. "
        f"{SET_GOAL_REMEDY} where the env reads it, and turn off any setting that moves the goal during an episode."
    )


@dataclass(frozen=True)
class _Play:
    """The observation at a reset, and a row for each step that followed."""

    first: dict[str, np.ndarray]
    obs: dict[str, np.ndarray]
    paid: np.ndarray
    terminated: np.ndarray
    infos: np.ndarray

    def rewards(self, judge: Judge) -> np.ndarray:
        return judge.rewards(self.obs[ACHIEVED], self.obs[DESIRED], self.infos)

    def differences(self, other: "_Play") -> dict[str, np.ndarray]:
        """For each key, a mask of the entries that differ at some step."""
        n = min(len(self.paid), len(other.paid))
        masks = {
            key: (np.abs(rows[:n] - other.obs[key][:n].astype(float)) > _JITTER).any(0)
            for key, rows in self.obs.items()
            if key != DESIRED
        }
        return {key: mask for key, mask in masks.items() if mask.any()}


class Survey:
    """One survey. The caller hides its traces.

    :param bounds: The user's, if any
    :param tolerance: The user's, if any
    """

    def __init__(
        self, env: gym.Env, family: Family, judge: Judge, bounds: GoalSpace | None, tolerance: np.ndarray | None
    ) -> None:
        self._env, self._family, self._judge, self._bounds, self._tolerance = env, family, judge, bounds, tolerance
        self._space = cast(gym.spaces.Dict, env.observation_space)
        self._dtype = np.dtype(self._space[DESIRED].dtype)
        self._seeds = make_rng(0, "survey").integers(2**31, size=N_TASK_GOALS).tolist()
        self._plan = list(random_actions(env.action_space, 0, _PLAY_STEPS))

    def run(self, thorough: bool) -> EnvFacts:
        # A reset may be costly, so an env whose bounds and tolerance were given gets three at most.
        n_resets = N_TASK_GOALS if thorough or self._bounds is None or self._tolerance is None else 1
        others = [copy.deepcopy(self._env.reset(seed=seed)[0]) for seed in self._seeds[1:n_resets]]
        own = self._play(self._seeds[0])
        resets = _stack([own.first, *others])
        space, open_axes = self._geometry(resets, own)
        if self._begins_at_goal(own) and others:
            farthest = space.distance(resets[ACHIEVED], resets[DESIRED]).argmax()
            self._seeds[0] = self._seeds[farthest]
            own = self._play(self._seeds[0])

        # The same steps again, with a goal that the first of them reaches.
        state = own.obs[ACHIEVED][0]
        goal = as_stored(space.project(np.where(open_axes, state, state.clip(space.low, space.high))), self._dtype)
        given = self._play(self._seeds[0], goal)
        check_goal_held(goal, given.obs[DESIRED][0], self._family, space)
        readers, echoes = self._echoes(resets, own, given)
        self._check_no_copy_is_stale(resets, own, given)
        return EnvFacts(
            space,
            open_axes,
            starts=resets[ACHIEVED].astype(float),
            task_goals=resets[DESIRED].astype(float),
            reward_range=self._judge.levels,
            ends_at_goal=self._ends_at_goal(own, given),
            reward_gain=self._reward_gain(own, given),
            reads_info=self._judge.reads_info,
            goal_readers=readers,
            echoes=echoes,
            limits=np.where(open_axes, declared_bounds(self._space), [space.low, space.high]),
            walls=self._family.walls,
        )

    def _play(self, seed: int, goal: np.ndarray | None = None) -> _Play:
        first, steps = copy.deepcopy(self._env.reset(seed=seed)[0]), []
        undo = None if goal is None else self._family.replace_goal(np.asarray(first[DESIRED]), goal.copy())
        try:
            for action in self._plan:
                steps.append(copy.deepcopy(self._env.step(copy.copy(action))))
                if any(steps[-1][2:4]):
                    break
        finally:
            if undo is not None:
                undo()
        obs, paid, terminated, _, infos = zip(*steps, strict=True)
        return _Play(first, _stack(obs), np.array(paid, dtype=float), np.array(terminated, dtype=bool), np.array(infos))

    def _geometry(self, resets: dict[str, np.ndarray], play: _Play) -> tuple[GoalSpace, np.ndarray]:
        judge, n_dims, info = self._judge, goal_dims(self._space), play.infos[0]
        starts, goals, path = (
            as_goals(rows, n_dims) for rows in (resets[ACHIEVED], resets[DESIRED], play.obs[ACHIEVED])
        )
        least, greatest = declared_bounds(self._space)
        examples = inference.Examples(starts, goals, path, least, greatest, whole=self._dtype.kind != "f")
        judge.calibrate(resets[ACHIEVED], resets[DESIRED], np.full(len(resets[DESIRED]), info))
        judge.reads_info = judge.has_reward and judge.looks_into(info, resets[ACHIEVED][0], resets[DESIRED][0])
        if self._tolerance is None and not judge.knows_success:
            raise ValueError(
                "The success radius cannot be read from this env: it has no sparse `compute_reward` and no "
                "`distance_threshold`. Pass GoalWrapper(env, tolerance=...)."
            )

        def asking(verdict: Callable[..., bool]) -> inference.Reached:
            dtype = self._dtype if examples.whole else np.dtype(float)
            return lambda achieved, desired: verdict(as_stored(achieved, dtype), as_stored(desired, dtype), info)

        judge.space = space = inference.infer_kinds(examples, asking(judge.coincide))
        reached = asking(judge.reached_one)
        probed = inference.probe_tolerance(space, examples, reached) if self._tolerance is None else self._tolerance
        space = replace(space, tolerance=probed)
        if self._bounds is None:
            return inference.settle_bounds(space, examples)
        return replace(space, low=self._bounds.low, high=self._bounds.high), np.zeros(n_dims, dtype=bool)

    def _echoes(
        self, resets: dict[str, np.ndarray], own: _Play, given: _Play
    ) -> tuple[dict[str, np.ndarray], Echoes | None]:
        """Return the entries that changed with the goal, and how, if that can be worked out."""
        if readers := own.differences(given):
            noisy = own.differences(self._play(self._seeds[0]))
            unclear = {*readers} if ACHIEVED in noisy else {*noisy, ACHIEVED}
            readers = {key: mask for key, mask in readers.items() if key not in unclear}
        seen = {key: np.concatenate([rows, own.obs[key], given.obs[key]]) for key, rows in resets.items()}
        echoes = find_echoes(seen, readers) if readers else Echoes()
        return readers, None if echoes.unexplained(readers) else echoes

    def _begins_at_goal(self, play: _Play) -> bool:
        return self._judge.reached_one(play.obs[ACHIEVED][0], play.obs[DESIRED][0], play.infos[0])

    def _ends_at_goal(self, own: _Play, given: _Play) -> bool | None:
        if self._judge.ends_at_goal:
            return True
        if not self._begins_at_goal(given) or (own.terminated[0] and not self._begins_at_goal(own)):
            return self._judge.ends_at_goal
        return bool(given.terminated[0])

    def _reward_gain(self, own: _Play, given: _Play) -> float:
        if not self._judge.has_reward:
            return 1.0
        n = min(len(own.paid), len(given.paid))
        due, paid = (given.rewards(self._judge)[:n] - own.rewards(self._judge)[:n]), given.paid[:n] - own.paid[:n]
        # A crash may cost the same whatever the goal.
        if due[~own.terminated[:n]].any() and not paid.any():
            raise ValueError(
                f"A goal was written through {self._family.name} and the env showed it, but its reward did not follow: "
                f"it keeps another copy, such as a target cached at reset. {SET_GOAL_REMEDY} in every place."
            )
        repeatable = ACHIEVED not in own.differences(given)
        gain = paid[0] / due[0] if repeatable and due[0] else 1.0
        return float(gain) if gain > 0 and abs(gain - 1) > 1e-3 else 1.0

    def _check_no_copy_is_stale(self, resets: dict[str, np.ndarray], own: _Play, given: _Play) -> None:
        if self._family.is_the_users or np.array_equal(own.obs[DESIRED][0], given.obs[DESIRED][0]):
            return
        usual = {key: np.concatenate([rows, own.obs[key]]) for key, rows in resets.items()}
        moved = own.differences(given)
        for key in keys_with_copies(usual):
            if key not in moved and np.ptp(resets[DESIRED], axis=0).any():
                raise ValueError(
                    f"The observation's {key!r} repeats the env's own goal, but did not follow a goal that was written "
                    f"through {self._family.name}: it shows a cached copy. {SET_GOAL_REMEDY} in every place."
                )


def _stack(observations: Any) -> dict[str, np.ndarray]:
    return {key: np.array([obs[key] for obs in observations]) for key in observations[0]}
