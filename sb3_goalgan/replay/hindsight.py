"""Stored steps of a goal env, seen under any goal."""

import copy
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.goals import ACHIEVED, DESIRED, EnvFacts, GoalSpace
from sb3_goalgan.goals.echoes import Echoes
from sb3_goalgan.goals.judge import reported_success
from sb3_goalgan.replay import env_functions, evidence
from sb3_goalgan.replay.frames import Frames
from sb3_goalgan.replay.relabel import Outcome, Steps, relabel
from sb3_goalgan.replay.trajectories import Trajectories, Windows
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.spaces import as_stored, declared_bounds, goal_dims
from sb3_goalgan.wrappers.vec_envs import in_subprocesses, n_frames_of

#: The default shares of goals that are later states, and that are the curriculum's.
FUTURE_SHARE, CURRICULUM_SHARE = 0.7, 0.1
#: Candidates drawn for each sample, so that those which begin at their goal can be passed over.
OVERDRAW = 3
#: Where episodes go on at the goal, the critic must also learn the value of being there.
SHARE_AT_GOAL = 0.25
#: The steps are reviewed whenever they, or the terminal ones, have grown by this factor.
_REVIEW_GROWTH = 1.3
_REVIEWED_STEPS, _REVIEWED_ENDINGS = 2048, 256
#: Added by SB3 at the end of an episode, and large.
_NOT_THE_ENVS = ("terminal_observation", "episode")
_NO_INFO = np.array({})


class Hindsight:
    """It starts from the env's facts, if it has any. Wrappers outside ours can change them, so it checks the steps too.

    :param env: The env that the steps come from
    :param facts: Its facts, if known
    :param store: Its columns include those of :meth:`notes`, and ``_reward``
    :param end_at_goal: The user's word on whether goals end episodes, if any
    :param keep_infos: The user's word on whether ``compute_reward`` needs them, if any
    """

    def __init__(
        self,
        env: VecEnv,
        facts: EnvFacts | None,
        store: Trajectories,
        end_at_goal: bool | None,
        keep_infos: bool | None,
    ) -> None:
        self._env, self._store, self._end_at_goal, self._keep_infos = env, store, end_at_goal, keep_infos
        self._frames = Frames(n_frames_of(env))
        n_dims = goal_dims(env.observation_space, self._frames.n)
        self._judge = env_functions.judge_of(env)
        self.facts = facts
        self._judge.space = self._space = GoalSpace.of(n_dims, 0, 0, 1) if facts is None else facts.space
        if facts is not None and facts.echoes is None and len(facts.starts) > 1:
            evidence.refuse_leak(list(facts.goal_readers))
        if not in_subprocesses(env):  # A worker would die of a missing key of `info`.
            least, greatest = (bound[-n_dims:] for bound in declared_bounds(env.observation_space))  # type: ignore[arg-type]
            goal = as_stored(np.clip(n_dims**-0.5, least, greatest), store.columns[DESIRED].dtype)
            env_functions.check_batched(self._judge, goal, None)
        self._gain = 1.0 if facts is None else facts.reward_gain
        self._typical_extra = 0.0
        self._echoes: Echoes | None = None
        self._seen_to_end: bool | None = None
        self._has_seen_a_step = False
        self._n_endings = 0
        self._next_review = 0.0, 0.0

    @property
    def ends_at_goal(self) -> bool:
        if self._end_at_goal is not None:
            return self._end_at_goal
        # Exploring on after a goal stores hits that end nothing, so steps cannot refute the env's word that it ends.
        return bool((self.facts and self.facts.ends_at_goal) or self._judge.ends_at_goal or self._seen_to_end)

    @property
    def can_relabel(self) -> bool:
        """False while the observation is known to repeat the goal, but not yet how."""
        return self._echoes is not None

    @property
    def usual_rewards(self) -> np.ndarray | None:
        """What a miss and a hit are usually paid, if the reward is sparse."""
        levels = self._judge.levels
        return None if levels is None else self._gain * np.array(levels) + self._typical_extra

    def notes(self, next_obs: dict[str, np.ndarray], dones: np.ndarray, infos: list[dict[str, Any]]) -> dict[str, Any]:
        """Return what to store of one step of every env, beside its action and its reward."""
        if not self._has_seen_a_step:
            self._meet(next_obs, infos[0])
        terminated = dones.copy()
        for env in np.flatnonzero(dones):
            terminated[env] = not infos[env].get("TimeLimit.truncated", False)
        self._n_endings += int(terminated.sum())
        notes = {"_terminated": terminated, "_reported": np.zeros_like(dones)}
        if not self._judge.knows_success:
            notes["_reported"] = np.array([bool(reported_success(info)) for info in infos])
        if "_info" in self._store.columns:
            notes["_info"] = np.array([_kept(info) for info in infos])
        return notes

    def goals(self, key: str, places: np.ndarray) -> np.ndarray:
        """Return the achieved or the desired goal at each of ``places``."""
        return self._frames.newest(self._store.take(key, places.ravel())).reshape(*places.shape, -1)

    def draw(
        self,
        n: int,
        future_share: float,
        curriculum_share: float,
        curriculum_goals: np.ndarray | None,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the envs, rows and goals of ``n`` steps. Few begin at their goal, if enough others can be found."""
        store, n_at_goal = self._store, 0 if self.ends_at_goal else int(SHARE_AT_GOAL * n)
        envs, rows, last = store.draw(OVERDRAW * n, rng)
        kind = rng.random(len(rows)) if self.can_relabel else np.full(len(rows), np.inf)
        later = rows + 1 + (rng.random(len(rows)) * (last - rows)).astype(np.int64)
        goals = np.where(
            (kind < future_share + curriculum_share)[:, None],
            self.goals(ACHIEVED, store.locate(envs, later)),
            self.goals(DESIRED, store.locate(envs, rows + 1)),
        )
        if curriculum_goals is not None:
            chosen = np.flatnonzero(kind < curriculum_share)
            drawn = curriculum_goals[rng.integers(len(curriculum_goals), size=len(chosen))]
            goals[chosen] = as_stored(drawn, goals.dtype)
        places = store.locate(envs, rows)
        at_goal = self._judge.reached(self.goals(ACHIEVED, places), goals, self._infos(places))
        kept = np.argsort(at_goal & (at_goal.cumsum() > n_at_goal), kind="stable")[:n]
        kept = rng.permutation(kept)  # Those at their goal come first, and the batch may be split.
        return envs[kept], rows[kept], goals[kept]

    def observe(self, places: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        return self._frames.with_goals(self._store.observe(places), goals, self._echoes or Echoes())

    def outcome(self, windows: Windows, goals: np.ndarray) -> Outcome:
        after, take = windows.states[:, 1:], self._store.take
        paid, terminated, infos = (
            take("_reward", windows.steps),
            take("_terminated", windows.steps),
            self._infos(windows.steps),
        )
        steps = Steps(self.goals(ACHIEVED, after), self.goals(DESIRED, after), paid, terminated, infos, windows.valid)
        return relabel(steps, goals, self._judge, self._gain, self.ends_at_goal)

    def progress(self, windows: Windows, goals: np.ndarray) -> np.ndarray:
        """Return each step's decrease in distance to the goal, in the goals' own units."""
        ways = self._space.offset(self.goals(ACHIEVED, windows.states), goals[:, None])
        return -np.diff(np.linalg.norm(ways, axis=2), axis=1)

    def review(self) -> None:
        """Learn from the stored steps, if there are enough new ones."""
        store, judge, counts = self._store, self._judge, (self._store.n_steps, self._n_endings)
        if not store.n_steps or (counts[0] < self._next_review[0] and counts[1] <= self._next_review[1]):
            return
        envs, rows = store.survey(_REVIEWED_STEPS, "_terminated", _REVIEWED_ENDINGS, make_rng(counts[0], "review"))
        here, after = store.locate(envs, rows), store.locate(envs, rows + 1)
        pairs = self.goals(ACHIEVED, after), self.goals(DESIRED, after), self._infos(here)
        due, paid = judge.rewards(*pairs), store.take("_reward", here)
        judge.least_hit = min(judge.least_hit, due[store.take("_reported", here)].min(initial=np.inf))
        hits, is_last = judge.reached(*pairs, due), store.last_rows(envs, rows) == rows + 1
        if (ends := evidence.goals_end_episodes(hits, store.take("_terminated", here), is_last)) is not None:
            self._seen_to_end = ends
        if (kept := ~np.isnan(paid)).any():
            rewrite = env_functions.reward_rewrite_of(self._env)
            self._gain = evidence.reward_gain(due[kept], paid[kept], rewrite, self._gain)
            self._typical_extra = float(np.median((paid - self._gain * due)[kept]))
        self._echoes = evidence.echoes_in(self._frames.newest_of_all(store.observe(after)), self.facts)
        self._next_review = _REVIEW_GROWTH * counts[0], _REVIEW_GROWTH * counts[1]

    def _meet(self, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        """Find out from a first step whether ``compute_reward`` needs the infos."""
        achieved, desired = (self._frames.newest(obs[key])[0] for key in (ACHIEVED, DESIRED))
        env_functions.check_batched(self._judge, desired, info)
        if (keep := self._keep_infos) is None:
            if in_subprocesses(self._env):  # An `info` cannot be watched from here.
                keep = self.facts is None or self.facts.reads_info
            else:
                keep = self._judge.looks_into(info, achieved, desired)
        if keep and "_info" not in self._store.columns:
            # Steps that were stored without one get this step's.
            self._store.add_column("_info", _kept(info))
        self._judge.reads_info, self._has_seen_a_step = keep, True

    def _infos(self, places: np.ndarray) -> np.ndarray:
        if "_info" in self._store.columns:
            return self._store.take("_info", places)
        return np.broadcast_to(_NO_INFO, places.shape)


def _kept(info: dict[str, Any]) -> dict[str, Any]:
    return copy.deepcopy({key: value for key, value in info.items() if key not in _NOT_THE_ENVS})
