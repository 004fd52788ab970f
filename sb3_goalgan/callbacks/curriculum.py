"""The curriculum, driven by SB3's hooks."""

import time
from dataclasses import replace
from functools import partial
from itertools import groupby

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, EventCallback
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.arguments import check_count, check_number
from sb3_goalgan.callbacks import checks, evaluation, learner, logs
from sb3_goalgan.curriculum import Curriculum, RoundOptions
from sb3_goalgan.goals import Episodes
from sb3_goalgan.goals.tracker import GoalPool
from sb3_goalgan.pictures.log import PictureLog
from sb3_goalgan.pictures.plots import LabelledGoals, plot_goals
from sb3_goalgan.samplers import GoalSampler, make_sampler
from sb3_goalgan.seeding import make_rng
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv, time_limit_of

#: The attribute of the model that holds the curriculum. SB3 saves and restores every attribute.
ATTRIBUTE = "goal_curriculum"


class _TrainingEnv(VecGoalEnv):
    """Leases its pools, since SB3 calls no hook when ``learn`` is interrupted or another callback takes the env."""

    def set_goal_pool(self, pool: GoalPool | None) -> None:
        super().set_goal_pool(pool and replace(pool, leased=True, horizon=time_limit_of(self.env)))


class CurriculumCallback(BaseCallback):
    """Train any SB3 algorithm on the goals that a sampler proposes.

    The curriculum is saved with the model, and continues after ``load`` or in a second ``learn``. Pass the callback
    to ``learn`` directly or in a list, not inside another callback. Outside training the env has its own goals.

    :param sampler: A :class:`~sb3_goalgan.GoalSampler`, or the name of a built-in one
    :param eval_env: If given, goals are labelled by extra episodes in it. Otherwise by the training episodes.
    :param seed: For the curriculum's private random streams; by default the model's seed
    :param round_episodes: A round has at least this many training episodes; by default 3, 6, 12, and then 24, or
        8 for an off-policy model from :func:`~sb3_goalgan.recommended`
    :param round_steps: It also has at least this many training steps; by default 500, 1000, 2000, and then 4000, or
        2000 for such a model
    :param n_neighbours: Each success rate comes from at least this many episodes with the nearest goals
    :param n_label_goals: Goals that are labelled in ``eval_env`` each round; by default 16, or 8 for such a model
    :param n_label_rollouts: Episodes for each of those; by default 3, or 1 for such a model
    :param label_noise: Action noise in those episodes, as a share of half the action range, for a policy that is
        deterministic
    :param task_share: Share of episodes that keep the env's own goal. By default it rises from 0.1 to 0.9 as those
        goals come within reach, or for an on-policy model from ``recommended``, as they are mastered.
    :param explore_after_goal: Whether an episode that reaches its goal goes on, to further goals. It is meant
        for learners that relabel, and is on by default for an off-policy model from ``recommended``.
    :param verbose: SB3's verbosity
    """

    def __init__(
        self,
        sampler: GoalSampler | str,
        eval_env: gym.Env | VecEnv | None = None,
        *,
        seed: int | None = None,
        round_episodes: int | None = None,
        round_steps: int | None = None,
        n_neighbours: int = RoundOptions.n_neighbours,
        n_label_goals: int | None = None,
        n_label_rollouts: int | None = None,
        label_noise: float = 0.2,
        task_share: float | None = None,
        explore_after_goal: bool | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.sampler = sampler if isinstance(sampler, GoalSampler) else make_sampler(sampler)
        self.eval_env = None if eval_env is None else evaluation.as_vec_env(eval_env)
        self.seed = None if seed is None else check_count("seed", seed, least=0)
        self.label_noise = check_number("label_noise", label_noise)
        self.options = RoundOptions(
            round_episodes, round_steps, n_neighbours, n_label_goals, n_label_rollouts, task_share, explore_after_goal
        )
        #: The goals of the latest round, by label.
        self.labelled: LabelledGoals | None = None
        self._pictures = PictureLog("curriculum/goals")
        self._steps_without_an_end = 0
        self._running = False

    def _init_callback(self) -> None:
        if isinstance(getattr(self, "parent", None), EventCallback):
            raise ValueError(
                f"{type(self).__name__} is inside {type(self.parent).__name__}, which does not pass on the hooks that "
                "it needs. Pass it to learn() directly, or in a list."
            )

    def _on_training_start(self) -> None:
        started, model = time.perf_counter(), self.model
        self._env = _TrainingEnv(self.training_env, "training env")
        if self.eval_env is not None:
            checks.check_separate(self.eval_env, model)
            VecGoalEnv(self.eval_env, "`eval_env`")

        saved, was_surveyed = getattr(model, ATTRIBUTE, None), self._env.is_surveyed
        rng = make_rng(model.seed if self.seed is None else self.seed, "curriculum")
        snapshot = saved.snapshot() if isinstance(saved, Curriculum) else saved
        #: The curriculum itself.
        self.state = Curriculum(self.sampler, self._env, rng, self.options, snapshot)
        for message in checks.doubts(model, self.state.facts, has_curriculum=saved is not None):
            self.state.advisor.warn(message)
        setattr(model, ATTRIBUTE, self.state)

        learner.prepare(model, self.state.facts)
        self.state.pace = learner.pace_of(model)
        self.state.waits_for_mastery = learner.is_recommended_on_policy(model)
        self.state.offer()
        learner.share_round(model, self.state)
        if saved is None or model.num_timesteps == 0 or not was_surveyed:
            self._env.rewind_episodes()
            learner.restart_episodes(model)
        self._running = True
        self.state.counters["seconds"] += time.perf_counter() - started
        self.logger.record("curriculum/task_share", self.state.task_share)

    def _on_step(self) -> bool:
        finished = np.flatnonzero(self.locals["dones"]).tolist()
        self.state.count(self.model.n_envs, len(finished))
        self._steps_without_an_end = 0 if finished else self._steps_without_an_end + 1
        for mixed, rows in groupby(finished, partial(learner.is_mixed, self.model)):
            self._env.confirm_endings(list(rows), mixed)
        if not finished:
            self.state.advisor.review_silence(self._steps_without_an_end)
        return True

    def _on_rollout_start(self) -> None:
        # Here the update has just run, and the buffers are between two steps.
        if not self.state.round_is_over:
            return
        started, model, curriculum = time.perf_counter(), self.model, self.state
        curriculum.pace = learner.pace_of(model)
        metrics = curriculum.finish_round(
            acts_at_random=learner.is_warming_up(model), trials=None if self.eval_env is None else self._play_trials
        )
        learner.share_round(model, curriculum)
        if curriculum.labelled:
            self.labelled = LabelledGoals(model.num_timesteps, **curriculum.labelled)
        if (saturated := learner.saturated_share(model)) is not None:
            metrics["curriculum/saturated_actions"] = saturated
        curriculum.counters["seconds"] += time.perf_counter() - started
        self._log(metrics, force_picture=False)

    def _on_training_end(self) -> None:
        if self._running:
            self._running = False
            self.state.withdraw()
            setattr(self.model, ATTRIBUTE, self.state.snapshot())
            self._log({}, force_picture=True)

    def _play_trials(self, goals: np.ndarray) -> tuple[Episodes, int]:
        assert self.eval_env is not None
        rng, noise = self.sampler.rng, self.label_noise if learner.is_deterministic(self.model) else 0.0
        VecGoalEnv(self.eval_env).share_facts(self.state.facts)
        with evaluation.acting(self.model, self.eval_env, rng, deterministic=False, action_noise=noise) as policy:
            return evaluation.play_goals(policy, self.eval_env, goals, rng)

    def _log(self, metrics: dict[str, float], force_picture: bool) -> None:
        totals = {f"curriculum/{name}": self.state.counters[name] for name in ("rounds", "labelling_steps", "seconds")}
        if (labelled := self.labelled) is not None:
            space, walls = self.sampler.space, self.state.facts.walls
            self._pictures.record(self.logger, lambda: plot_goals([labelled], space, walls), force=force_picture)
        logs.add_columns(self.logger, metrics | totals, self._pictures.tag, self.model.num_timesteps)
