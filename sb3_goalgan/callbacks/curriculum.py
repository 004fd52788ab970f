"""The curriculum loop: propose goals, let the stock algorithm train, label the goals, learn from the labels."""

import time

import gymnasium as gym
import numpy as np
from stable_baselines3.common.callbacks import BaseCallback, EventCallback
from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan import evaluation
from sb3_goalgan.arguments import check_count, check_number
from sb3_goalgan.callbacks import checks, labelling, learner, steering
from sb3_goalgan.callbacks.advice import Advisor
from sb3_goalgan.callbacks.state import ATTRIBUTE, CurriculumState
from sb3_goalgan.episodes import GoalPool
from sb3_goalgan.goals import Episodes, Source, as_goals
from sb3_goalgan.pictures import PictureLog
from sb3_goalgan.plotting import LabelledGoals, plot_goals
from sb3_goalgan.samplers import GoalSampler, make_sampler
from sb3_goalgan.samplers.difficulty import Difficulty
from sb3_goalgan.seeding import make_rng

#: The default round. The first few are shorter, so that the goals start to move soon.
ROUND_EPISODES, ROUND_STEPS = 24, 4000
FIRST_ROUND_SHARES = (1 / 8, 1 / 4, 1 / 2)


class CurriculumCallback(BaseCallback):
    """Train any SB3 algorithm on the goals that a sampler proposes.

    The curriculum is saved with the model, and continues after ``load`` or in a second ``learn``. Pass the callback
    to ``learn`` directly or in a list, not inside another callback. When training ends the env has its own goals again.

    :param sampler: A :class:`~sb3_goalgan.GoalSampler`, or the name of a built-in one
    :param eval_env: If given, goals are labelled by extra episodes in it. Otherwise by the training episodes.
    :param seed: For the curriculum's private random streams; by default the model's seed
    :param round_episodes: A round has at least this many training episodes; by default 3, 6, 12, and then 24
    :param round_steps: It also has at least this many training steps; by default 500, 1000, 2000, and then 4000
    :param n_neighbours: Each success rate comes from at least this many episodes with the nearest goals
    :param n_label_goals: Goals that are labelled in ``eval_env`` each round
    :param n_label_rollouts: Episodes for each of those
    :param label_noise: Action noise in those episodes, as a share of half the action range, for a policy that is
        deterministic
    :param task_share: Share of episodes that keep the env's own goal. By default it rises from 0.1 to 0.9 as those
        goals come within reach.
    :param explore_after_goal: Whether an episode that reaches its goal goes on, to further goals nearby.
        It is meant for off-policy learners.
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
        n_neighbours: int = 8,
        n_label_goals: int = 16,
        n_label_rollouts: int = 3,
        label_noise: float = 0.2,
        task_share: float | None = None,
        explore_after_goal: bool = False,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.sampler = sampler if isinstance(sampler, GoalSampler) else make_sampler(sampler)
        self.eval_env = None if eval_env is None else evaluation.as_eval_env(eval_env)
        self.seed = None if seed is None else check_count("seed", seed, least=0)
        self.round_episodes = None if round_episodes is None else check_count("round_episodes", round_episodes)
        self.round_steps = None if round_steps is None else check_count("round_steps", round_steps, least=0)
        self.n_neighbours = check_count("n_neighbours", n_neighbours)
        self.n_label_goals = check_count("n_label_goals", n_label_goals)
        self.n_label_rollouts = check_count("n_label_rollouts", n_label_rollouts)
        self.label_noise = check_number("label_noise", label_noise)
        self.task_share = None if task_share is None else check_number("task_share", task_share, most=1)
        self.explore_after_goal = explore_after_goal
        #: The goals of the latest round, by label.
        self.labelled: LabelledGoals | None = None
        self._difficulty: Difficulty = getattr(self.sampler, "difficulty", Difficulty())
        self._pictures = PictureLog("curriculum/goals")
        self._advisor = Advisor()
        self._n_finished = 0
        self._running = False

    def _init_callback(self) -> None:
        if isinstance(getattr(self, "parent", None), EventCallback):
            raise ValueError(
                f"{type(self).__name__} is inside {type(self.parent).__name__}, which does not pass on the hooks that "
                "it needs. Pass it to learn() directly, or in a list."
            )

    def _on_training_start(self) -> None:
        started, env = time.perf_counter(), self.training_env
        evaluation.require_goal_env(env, "training env")
        if self.eval_env is not None:
            checks.check_separate(self.eval_env, env)
            evaluation.require_goal_env(self.eval_env, "`eval_env`")

        checks.check_learner(self.model)
        for message in checks.doubts(self.model):
            self._advisor.warn(message)

        saved = getattr(self.model, ATTRIBUTE, None)
        if saved is None and self.model.num_timesteps:
            self._advisor.warn(
                "This model has been trained, but carries no curriculum, so a new one starts near the start state."
            )
        if saved is None:
            seed = self.model.seed if self.seed is None else self.seed
            self.state = CurriculumState.start(self.sampler, evaluation.survey_goals(env), make_rng(seed, "curriculum"))
            learner.supply_scales(self.model, self.state.survey)
            self._propose()
        else:
            self.state = CurriculumState.restore(self.sampler, saved if isinstance(saved, dict) else saved.snapshot())
        setattr(self.model, ATTRIBUTE, self.state)
        learner.rebind_buffer(self.model)
        self._push_goals()
        if saved is None or self.model.num_timesteps == 0:
            learner.restart_episodes(self.model)
        env.env_method("collect_episodes")  # Whatever a reset cut short.
        self._n_finished = sum(map(len, self.state.pending))
        self._running = True
        self.state.counters["seconds"] += time.perf_counter() - started

    def _on_step(self) -> bool:
        self._n_finished += int(np.count_nonzero(self.locals["dones"]))
        self.state.counters["round_steps"] += self.model.n_envs
        return True

    def _on_rollout_start(self) -> None:
        # Here the update has just run, and the buffers are between two steps.
        if self._round_is_over():
            started = time.perf_counter()
            self._collect()
            self._finish_round()
            self.state.counters["seconds"] += time.perf_counter() - started
            self._log_totals()
        elif not self._n_finished:
            self._advisor.review_silence(self.state.counters["round_steps"] / self.model.n_envs)

    def _on_training_end(self) -> None:
        if self._running:
            self._running = False
            self._collect()
            self.training_env.env_method("set_goal_pool", None)
            setattr(self.model, ATTRIBUTE, self.state.snapshot())
            self._log_totals(force_picture=True)

    def _round_is_over(self) -> bool:
        number = int(self.state.counters["rounds"])
        share = FIRST_ROUND_SHARES[number] if number < len(FIRST_ROUND_SHARES) else 1
        episodes = share * ROUND_EPISODES if self.round_episodes is None else self.round_episodes
        steps = share * ROUND_STEPS if self.round_steps is None else self.round_steps
        return self._n_finished >= episodes and self.state.counters["round_steps"] >= steps

    def _collect(self) -> None:
        collected = self.training_env.env_method("collect_episodes")
        self.state.pending += [episodes for episodes in collected if episodes is not None]

    def _finish_round(self) -> None:
        state = self.state
        if not state.pending:
            raise RuntimeError(
                "Episodes are ending, but the goal env is not being reset, so none was recorded. "
                "Move any wrapper that ends episodes without resetting the env inside GoalWrapper."
            )
        episodes = Episodes.concatenate(state.pending)
        state.pending, self._n_finished, state.counters["round_steps"] = [], 0, 0
        state.counters["rounds"] += 1
        steering.track_task(state, episodes, self._began_unsolved(episodes))
        self._log_outcomes(episodes)
        moved = self.sampler.space.distance(episodes.paths, episodes.paths[:, :1]).max(1)
        self._advisor.review(episodes, moved, self._began_unsolved(episodes), self._task_share())

        informative = np.full(len(episodes), self.eval_env is None and not learner.is_warming_up(self.model))
        if self.eval_env is not None and not learner.is_warming_up(self.model):
            trials = self._play_trials(self.eval_env)
            episodes = Episodes.concatenate([episodes, trials])
            informative = np.concatenate([informative, np.ones(len(trials), dtype=bool)])
        rates = self._label(episodes, informative & self._began_unsolved(episodes))

        visited = episodes.paths.reshape(-1, self.sampler.space.n_dims)
        self.sampler.space = self.sampler.space.grown_to(visited, state.survey.open_axes)
        for tag, value in self.sampler.update(episodes, rates).items():
            self.logger.record(tag, value)
        self._propose()
        self._push_goals()

    def _began_unsolved(self, episodes: Episodes) -> np.ndarray:
        return self.sampler.space.distance(episodes.starts, episodes.goals) > 1

    def _play_trials(self, eval_env: VecEnv) -> Episodes:
        rng = self.sampler.rng
        goals = self.sampler.goals_to_label(self.state.goals, self.n_label_goals).repeat(self.n_label_rollouts, axis=0)
        noise = self.label_noise if learner.is_deterministic(self.model) else 0.0
        with evaluation.acting(self.model, rng, deterministic=False, action_noise=noise) as policy:
            trials, n_steps = evaluation.play_goals(policy, eval_env, goals, rng)
        self.state.counters["labelling_steps"] += n_steps
        return trials

    def _label(self, episodes: Episodes, informative: np.ndarray) -> np.ndarray:
        """Return each episode's success rate, or NaN where it is not ``informative``."""
        rates = np.full(len(episodes), np.nan)
        if n_new := int(informative.sum()):
            goals, recent_rates = labelling.rate_recent_goals(self.state, episodes[informative], self.n_neighbours)
            rates[informative] = recent_rates[-n_new:]
            masks = labelling.classify(self._difficulty, recent_rates)
            self.labelled = LabelledGoals(
                self.model.num_timesteps, **{name: goals[mask] for name, mask in masks.items()}
            )
            for name, mask in masks.items():
                self.logger.record(f"curriculum/{name}", mask[-n_new:].mean())
        return rates

    def _propose(self) -> None:
        try:
            self.state.goals = as_goals(self.sampler.propose(), self.sampler.space.n_dims)
        except ValueError as error:
            raise ValueError(f"{type(self.sampler).__name__}.propose() failed: {error}") from error

    def _task_share(self) -> float:
        return steering.task_share(self.state) if self.task_share is None else self.task_share

    def _push_goals(self) -> None:
        share = self._task_share()
        pool = GoalPool(self.state.goals, share, self.sampler.space if self.explore_after_goal else None)
        self.training_env.env_method("set_goal_pool", pool)
        learner.share_goals(self.model, self.state.goals)
        self.logger.record("curriculum/task_share", share)

    def _log_outcomes(self, episodes: Episodes) -> None:
        for source, tag in ((Source.CURRICULUM, "curriculum/success"), (Source.TASK, "curriculum/task_success")):
            if len(outcomes := episodes.successes[episodes.sources == source]):
                self.logger.record(tag, outcomes.mean())
        if (saturated := learner.saturated_share(self.model)) is not None:
            self.logger.record("curriculum/saturated_actions", saturated)

    def _log_totals(self, force_picture: bool = False) -> None:
        for name in ("rounds", "labelling_steps", "seconds"):
            self.logger.record(f"curriculum/{name}", self.state.counters[name])
        if (labelled := self.labelled) is not None:
            space, walls = self.sampler.space, self.state.survey.walls
            self._pictures.record(self.logger, lambda: plot_goals([labelled], space, walls), force=force_picture)
        # SB3 keeps only the last value of each tag until its own next dump.
        self.logger.dump(self.model.num_timesteps)
