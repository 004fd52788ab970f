import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import DDPG, PPO, SAC, HerReplayBuffer
from stable_baselines3.common.callbacks import EveryNTimesteps
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_goalgan import (
    CoverageCallback,
    CurriculumCallback,
    CurriculumWarning,
    GoalGANCallback,
    GoalSampler,
    GoalWrapper,
)
from sb3_goalgan.envs import make_batched
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.hindsight import BatchedNoise
from tests.toys import QUICK, Walker, record_logs, small


class Fixed(GoalSampler):
    def __init__(self, goals):
        self.goals, self.rounds = goals, []

    def propose(self):
        return self.goals

    def update(self, episodes, success_rates):
        self.rounds.append((episodes, success_rates))
        return {"curriculum/mine": 1.0}


def fixed(goals, eval_env=None, **options):
    return CurriculumCallback(
        Fixed(goals), eval_env, **{"round_episodes": 4, "round_steps": 0, "task_share": 0, **options}
    )


def test_every_episode_from_the_first_has_the_samplers_goal_and_then_the_env_has_its_own_again():
    env, callback = GoalWrapper(Walker()), fixed([[-0.5, 0.25]])
    model = small(SAC, env, learning_starts=10**6)
    logs = record_logs(model)
    model.learn(200, callback)
    assert (model.replay_buffer.observations["desired_goal"][:200] == [-0.5, 0.25]).all()
    assert logs["curriculum/mine"] == [1, 1]
    assert env.reset()[0]["desired_goal"].min() >= 1


def test_default_rounds_start_short():
    callback = CurriculumCallback(Fixed([[1.0, 1.0]]))
    small(SAC, GoalWrapper(Walker(horizon=200)), learning_starts=10**6, train_freq=200).learn(9200, callback)
    assert [len(episodes) for episodes, _ in callback.sampler.rounds] == [3, 6, 12, 24]


def test_warm_up_and_episodes_solved_at_reset_are_not_labelled():
    callback = fixed([[0.1, 0], [0.5, 0]], round_episodes=8)
    small(SAC, GoalWrapper(Walker()), learning_starts=200, train_freq=20).learn(400, callback)
    (_, warm_up), (episodes, rates) = callback.sampler.rounds
    assert np.isnan(warm_up).all()
    np.testing.assert_array_equal(np.isnan(rates), episodes.goals[:, 0] == 0.1)


@pytest.mark.parametrize("dedicated", [False, True])
def test_a_deterministic_policy_gets_intermediate_labels_from_both_sources(dedicated):
    goals = np.stack([np.linspace(0.3, 8, 60), np.zeros(60)], axis=1)
    eval_env = DummyVecEnv([lambda: GoalWrapper(Walker())] * 4) if dedicated else None
    callback = fixed(goals, eval_env, round_episodes=60, n_label_goals=60, n_label_rollouts=2, label_noise=0)
    model = small(DDPG, GoalWrapper(Walker()), learning_starts=0, gradient_steps=0, train_freq=20)
    model.actor.mu[-2].weight.data.zero_()
    model.actor.mu[-2].bias.data = th.tensor([20.0, 0.0])  # Straight along x, 4 units in an episode.
    logs = record_logs(model)
    model.learn(1220, callback)
    labelled = callback.labelled
    assert labelled.easy[:, 0].max() < 4.3 < labelled.hard[:, 0].min()
    assert len(labelled.intermediate)
    assert (np.abs(labelled.intermediate[:, 0] - 4.25) < 1.2).all()
    assert logs["curriculum/labelling_steps"][-1] == (60 * 2 * 20 if dedicated else 0)


def test_bounds_grow_with_the_states_visited_unless_they_were_given():
    for bounds, grows in (({}, True), ({"low": 0, "high": 2}, False)):
        callback = GoalGANCallback(**QUICK)
        small(PPO, GoalWrapper(Walker(), **bounds)).learn(256, callback)
        assert (callback.sampler.space.low < 0).all() == grows


@pytest.mark.slow
def test_episodes_shift_to_the_envs_own_goals_as_those_come_within_reach():
    shares = {}
    for name, walker in (("far", Walker(horizon=5)), ("near", Walker(start_spread=2.0))):
        model = small(PPO, GoalWrapper(walker))
        logs = record_logs(model)
        model.learn(2000, GoalGANCallback(**QUICK))
        shares[name] = logs["curriculum/task_share"][-1]
        assert {"curriculum/task_success", "curriculum/success"} <= set(logs)
    assert shares["far"] < 0.11 and shares["near"] > 0.5


def weights_after(callbacks, seed=3):
    model = small(PPO, GoalWrapper(Walker()), seed=seed).learn(320, callbacks)
    return model.policy.parameters_to_vector()


def test_the_same_seed_gives_the_same_run():
    runs = [weights_after(GoalGANCallback(GoalWrapper(Walker()), **QUICK, n_label_goals=2), seed) for seed in (3, 3, 4)]
    np.testing.assert_array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])


def test_the_gan_labelling_and_coverage_leave_the_agents_random_streams_alone():
    busy = [
        GoalGANCallback(GoalWrapper(Walker()), **QUICK, n_label_goals=2, task_share=1),
        CoverageCallback(GoalWrapper(Walker()), goals=[[1, 1]], eval_freq=100, deterministic=False),
    ]
    idle = fixed([[0, 0]], task_share=1, round_episodes=10**6)
    np.testing.assert_array_equal(weights_after(busy), weights_after(idle))


def test_coverage_plays_each_goal_with_the_models_own_normalisation():
    env = VecNormalize(make_batched("sb3_goalgan/PointSpiral-v0", 2), norm_obs_keys=["desired_goal"])
    model = small(DDPG, env)
    env.obs_rms["desired_goal"].mean[:] = [-100, 0]
    # Go right if the goal looks far to the right, as it does only after normalisation.
    model.actor.forward = lambda obs: th.stack(
        [(obs["desired_goal"][:, 0] > 9).float(), th.zeros(len(obs["desired_goal"]))], 1
    )
    eval_env = VecNormalize(make_batched("sb3_goalgan/PointSpiral-v0", 2))
    coverage = CoverageCallback(eval_env, goals=[[8, 8], [3, 0], [0, 4], [7, 0], [5, 0.1]], n_rollouts=2)
    assert coverage.score(model) == pytest.approx(0.6)
    assert coverage.success_rates.tolist() == [0, 1, 0, 1, 1]


@pytest.mark.slow
def test_tensorboard_gets_every_metric_and_both_pictures(tmp_path):
    model = small(PPO, make_batched("sb3_goalgan/PointMaze-v0", 4, max_episode_steps=20), tensorboard_log=str(tmp_path))
    model.learn(1024, [GoalGANCallback(**QUICK), CoverageCallback(make_batched("sb3_goalgan/PointMaze-v0", 112))])
    tags = EventAccumulator(str(tmp_path / "PPO_1")).Reload().Tags()
    names = ("easy", "intermediate", "hard", "archive_size", "labelling_steps", "seconds")
    assert {
        *(f"curriculum/{name}" for name in names),
        "gan/generator_loss",
        "gan/discriminator_loss",
        "coverage/mean",
    } <= set(tags["scalars"])
    assert set(tags["images"]) == {"curriculum/goals", "coverage/map"}


def same_env_twice(wrap=lambda env: env):
    env = GoalWrapper(Walker())
    return env, GoalGANCallback(wrap(env))


def same_batch_twice():
    env = make_batched("sb3_goalgan/PointMaze-v0", 2)
    return VecMonitor(env), CoverageCallback(env)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: (Walker(), GoalGANCallback()), r"training env cannot take goals.*GoalWrapper\("),
        (lambda: (gym.make("Pendulum-v1"), GoalGANCallback()), "no goals.*AsGoalEnv"),
        (lambda: (GoalWrapper(Walker()), GoalGANCallback(Walker())), "`eval_env` cannot take goals"),
        (same_env_twice, "`eval_env` is the training env.*second env"),
        (lambda: same_env_twice(lambda env: GoalWrapper(env.unwrapped)), "is the training env"),
        (same_batch_twice, "is the training env"),
        (
            lambda: (GoalWrapper(Walker()), GoalGANCallback(gym.make("sb3_goalgan/AntFree-v0"))),
            "same arguments and wrappers",
        ),
        (lambda: (None, GoalGANCallback(r_min=0.9, r_max=0.1)), r"`r_min` \(0.9\) exceeds `r_max`.*r_min <= r_max"),
        (lambda: (None, GoalGANCallback(rmin=0.2)), "no option `rmin`.*r_min"),
        (lambda: (None, GoalGANCallback(start="middle")), "`start` is 'middle'.*hybrid"),
        (lambda: (None, CurriculumCallback("gan")), "Choose one of: goal-gan"),
        (lambda: (GoalWrapper(Walker()), fixed([[np.nan, 0]])), r"Fixed.propose\(\).*not finite"),
        (
            lambda: (GoalWrapper(Walker()), CoverageCallback(GoalWrapper(Walker()), goals=[[1, 2, 3]])),
            "each with 2 numbers",
        ),
        (lambda: (GoalWrapper(Walker()), EveryNTimesteps(5, GoalGANCallback())), "inside EveryNTimesteps.*directly"),
    ],
)
def test_bad_input_is_explained_before_any_training(make, message):
    model = None
    with pytest.raises((ValueError, TypeError), match=message):
        env, callback = make()
        model = small(PPO, env)
        model.learn(64, callback)
    assert model is None or model.num_timesteps == 0


def test_numbers_may_come_as_yaml_text():
    assert GoalGANCallback(gan_learning_rate="1e-3").sampler.gan_learning_rate == 0.001


class Frozen(Walker):
    def step(self, action):
        return super().step(0 * action)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "goals", "steps", "message"),
    [
        (GoalWrapper(Frozen()), [[1, 1]], 1400, "never moves `achieved_goal`"),
        (GoalWrapper(Walker()), [[50, 50]], 1400, "may be unreachable"),
        (GoalWrapper(Walker()), [[0, 0]], 1400, "stuck at the start"),
        (GoalWrapper(Walker(), is_feasible=lambda goal: False), [[1, 1]], 1400, "rejects all"),
        (GoalWrapper(Walker(horizon=10**9)), [[1, 1]], 20_100, "time limit"),
    ],
)
def test_a_stuck_curriculum_says_so(env, goals, steps, message):
    with pytest.warns(CurriculumWarning) as caught:
        small(DDPG, env, learning_starts=10**6, train_freq=20).learn(steps, fixed(goals))
    assert sum(message in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: small(PPO, VecNormalize(make_batched("sb3_goalgan/PointMaze-v0", 1), norm_reward=False)),
            "norm_obs_keys",
        ),
        (
            lambda: small(PPO, VecNormalize(make_batched("sb3_goalgan/PointMaze-v0", 1), norm_obs=False)),
            "norm_reward=False",
        ),
        (
            lambda: small(SAC, make_batched("sb3_goalgan/PointMaze-v0", 2), replay_buffer_class=HerReplayBuffer),
            "at least 400",
        ),
        (
            lambda: small(SAC, make_batched("sb3_goalgan/PointMaze-v0", 2), replay_buffer_class=HerReplayBuffer),
            "does not end relabelled",
        ),
    ],
)
def test_stock_settings_that_work_against_a_curriculum_are_pointed_out(make, message):
    with pytest.warns(CurriculumWarning) as caught:
        make().learn(2, GoalGANCallback())
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.slow
def test_the_gan_beats_uniform_goals_where_little_of_the_box_can_be_reached():
    scores = {}
    for sampler in ("goal-gan", "uniform"):
        recipe = RECIPES["point-6d-ppo"].with_sampler(sampler)
        model = build.make_model(recipe, build.make_env(recipe, recipe.n_envs), seed=0, device="cpu")
        scores[sampler] = build.make_scorer(recipe, 1).score(model.learn(30_000, build.make_curriculum(recipe, 1)))
    assert scores["goal-gan"] > 0.6
    assert scores["uniform"] < 0.25


@pytest.mark.parametrize("has_noise", [False, True])
def test_ddpg_without_noise_is_pointed_to_recommended_once(has_noise, recwarn):
    noise = BatchedNoise(1, 2, 0.3) if has_noise else None
    small(DDPG, GoalWrapper(Walker()), action_noise=noise).learn(80, GoalGANCallback(**QUICK))
    assert sum("recommended(DDPG, env)" in str(warning.message) for warning in recwarn) == (not has_noise)
