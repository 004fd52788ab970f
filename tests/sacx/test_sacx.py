import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_goalgan import SACX, SuccessCallback
from sb3_goalgan.envs import make_batched
from sb3_goalgan.sacx import losses, rewards
from tests.toys import Walker


class Corridor(gym.Env):
    """Pays at the far end, 20 full steps away: too far for random actions in 30."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Box(-2, 2, (1,))

    def __init__(self, unit=1.0, miss=0.0, hit=1.0, noise=0.0):
        self.unit, self.miss, self.hit, self.noise = unit, miss, hit, noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = 0.0, 0
        return np.float32([0]), {}

    def step(self, action):
        self.x = float(np.clip(self.x + action[0] / 2 + self.np_random.normal(0, self.noise), -5, 25))
        self.steps += 1
        info = {"is_success": self.x > 20, "left": self.x < -2}
        return np.float32([self.x * self.unit]), self.hit if self.x > 20 else self.miss, False, self.steps == 30, info


class Rope(gym.Env):
    """Pays from 10 steps along. A step needs all three actions above 0, and any other falls back to the start."""

    observation_space = gym.spaces.Box(0, 20, (1,))
    action_space = gym.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.steps = 0
        return np.float32([0]), {}

    def step(self, action):
        self.x, self.steps = (self.x + 1) * (action > 0).all(), self.steps + 1
        return np.float32([self.x]), float(self.x >= 10), False, self.steps == 20, {}


def sacx(env=None, unit=1.0, **kwargs):
    defaults = {
        "auxiliary_rewards": {"forward": rewards.increase(0, by=0.5 * unit), "left": "left"},
        "policy_kwargs": {"net_arch": [32, 32]},
        "learning_starts": 60,
        "switch_every": 10,
        "batch_size": 64,
        "seed": 0,
    }
    return SACX("MlpPolicy", env or Corridor(), **defaults | kwargs)


def stored_steps(model, n):
    return model.replay_buffer.sample_windows(np.zeros(n, dtype=int), 1, 0)


def success(model, **env_kwargs):
    return SuccessCallback(Corridor(**env_kwargs), n_episodes=10).score(model)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kwargs", [{}, {"unit": 1e3, "hit": 500.0}, {"unit": 1e-3, "miss": -1.0, "hit": 0.0}, {"noise": 0.5}], ids=str
)
def test_learns_a_sparse_task_through_its_auxiliaries_at_any_scale(kwargs):
    model = sacx(make_vec_env(Corridor, 8, seed=0, env_kwargs=kwargs), kwargs.get("unit", 1.0)).learn(20_000)
    assert success(model, **kwargs) == 1
    assert model.predict(np.zeros(1), deterministic=True, task="left")[0] < 0
    assert evaluate_policy(model.intention("left"), Monitor(Corridor(**kwargs)), 1)[0] == 30 * kwargs.get("miss", 0)


@pytest.mark.parametrize(("task", "expected"), [("main", 0), ("left", 1), ("forward", 1), ("backward", 0)])
def test_success_is_scored_by_the_tasks_own_head_and_last_reward(task, expected):
    auxiliaries = {"left": "left", "forward": rewards.increase(0, by=0.5), "backward": rewards.decrease(0, by=0.5)}
    model = sacx(auxiliary_rewards=auxiliaries)
    model.policy.actor.weight.data.zero_()
    # "backward" is paid at first, but ends against the wall. "forward" is slow enough to be moving still.
    model.policy.actor.bias.data[:, 0, 0] = th.tensor([0.0, -3.0, 0.7, -3.0])
    assert SuccessCallback(Corridor(), task=task, n_episodes=2).score(model) == expected
    together = SuccessCallback(make_vec_env(Corridor, 4), n_episodes=6).score_auxiliaries(model)
    assert together == {"left": 1, "forward": 1, "backward": 0}
    assert model.predict(np.zeros(1), deterministic=True)[0] == 0


@pytest.mark.slow
def test_an_intention_that_never_acts_is_learned_from_the_main_tasks_data():
    model = sacx(make_vec_env(Corridor, 8, seed=0), scheduler="main").learn(10_000)
    assert {task for task, _ in model.schedules.recent_slots} == {0}
    assert model.predict(np.zeros(1), deterministic=True, task="forward")[0] > 1


def test_the_entropy_term_widens_the_policy():
    policy, states, heads = sacx().policy, th.randn(3, 64, 1), th.arange(3)
    policy.actor.bias.data[..., 1] = -4
    before = policy.distributions(states, heads).log_std.mean()
    for _ in range(30):
        policy.actor_optimizer.zero_grad()
        losses.actor_loss(policy, states, heads, ent_coef=10).backward()
        policy.actor_optimizer.step()
    assert policy.distributions(states, heads).log_std.mean() > before + 0.05


def test_stored_densities_are_those_of_the_acting_intention_and_of_the_warm_up():
    model = sacx(scheduler={"left": 1}, learning_starts=0, gradient_steps=0, push_share=0)
    model.policy.actor.weight.data.zero_()
    model.policy.actor.bias.data[:, 0, 0] = th.tensor([0.0, 3.0, -3.0])
    batch = stored_steps(model.learn(64), 50)
    expected = model.policy.distributions(th.zeros(50, 1), th.tensor([2])).log_density(
        th.tensor(batch.unsquashed[:, 0])
    )
    th.testing.assert_close(th.tensor(batch.log_densities[:, 0]), expected)
    batch = stored_steps(sacx().learn(56), 50)
    np.testing.assert_allclose(np.exp(batch.log_densities), (1 - np.tanh(batch.unsquashed[..., 0]) ** 2) / 2, atol=1e-5)


def test_stored_densities_are_those_around_the_push():
    model = sacx(scheduler={"left": 1}, learning_starts=0, gradient_steps=0, push_share=1)
    model.policy.actor.weight.data.zero_()
    model.policy.actor.bias.data[:, 0] = th.tensor([9.0, -99.0])
    batch = stored_steps(model.learn(400), 2000)
    assert np.median(np.abs(batch.unsquashed)) < 2
    # Minus the entropy of a normal distribution with the least log standard deviation, -3.
    assert batch.log_densities.mean().item() == pytest.approx(3 - 0.5 * np.log(2 * np.pi * np.e), abs=0.15)


def test_auxiliaries_see_raw_observations_true_last_states_and_actions_in_the_envs_units():
    def error(obs, action, next_obs):
        return np.abs(next_obs - np.clip(obs + 100 * action / 2, -500, 2500))[:, 0] > 0.05

    env = VecNormalize(make_vec_env(Corridor, 2, seed=0, env_kwargs={"unit": 100.0}))
    assert sacx(env, auxiliary_rewards={"error": error}).learn(300).reward_scales.highest[1] == 0


def test_save_and_load_keep_intentions_and_table_and_go_on_with_other_n_envs(tmp_path):
    model = sacx(scheduler="learned", external_tasks=["main", "left"]).learn(400)
    model.save(tmp_path / "model.zip")
    loaded, obs = SACX.load(tmp_path / "model.zip"), np.float32([[3], [-1]])
    for task in (None, "forward", "left"):
        np.testing.assert_array_equal(
            loaded.predict(obs, deterministic=True, task=task)[0], model.predict(obs, deterministic=True, task=task)[0]
        )
    assert loaded.scheduler.table == model.scheduler.table
    assert {external for external, _ in loaded.scheduler.table} == {0, 2}
    resumed = SACX.load(tmp_path / "model.zip", make_vec_env(Corridor, 3)).learn(120, reset_num_timesteps=False)
    assert (resumed.num_timesteps, resumed.switch_every, resumed.tasks) == (520, 10, ["main", "forward", "left"])


def test_load_takes_the_constructors_arguments_as_changes(tmp_path):
    (model := sacx(scheduler="learned").learn(120)).save(tmp_path / "model.zip")
    same = SACX.load(tmp_path / "model.zip", Corridor(), scheduler="learned", n_steps=3)
    assert same.scheduler.table == model.scheduler.table != {} and same.window_length == 3
    other = SACX.load(tmp_path / "model.zip", Corridor(), scheduler={"left": 1}).learn(40)
    assert {task for task, _ in other.schedules.recent_slots} == {2}


@pytest.mark.parametrize(("scheduler", "expected"), [("rare", 1), ("main", 0)])
def test_a_task_is_learned_with_scheduling_and_not_without(scheduler, expected):
    env = make_vec_env(Rope, 8, seed=0)
    model = sacx(env, auxiliary_rewards={"step": rewards.increase(0)}, scheduler=scheduler).learn(4000)
    assert SuccessCallback(Rope(), n_episodes=1).score(model) == expected
    assert model.replay_buffer.discoveries.counts[0] > 10 if expected else not model.scheduler.paid[0]


def test_the_same_seed_gives_the_same_run():
    np.testing.assert_array_equal(*(sacx().learn(200).policy.parameters_to_vector() for _ in range(2)))


def test_a_stop_in_mid_step_stores_no_false_transition():
    class Stop(BaseCallback):
        def _on_step(self):
            return self.n_calls < 5

    batch = sacx().learn(20, Stop()).learn(16, reset_num_timesteps=False).replay_buffer.sample(200)
    th.testing.assert_close(batch.next_observations, (batch.observations + batch.actions).clamp(min=-5))


@pytest.mark.slow
def test_dict_observations_in_subprocesses():
    env = make_vec_env(Walker, 2, vec_env_cls=SubprocVecEnv)
    auxiliaries = {"right": rewards.increase(("achieved_goal", 0))}
    model = SACX(
        "MultiInputPolicy", env, auxiliary_rewards=auxiliaries, learning_starts=50, policy_kwargs={"net_arch": [16]}
    ).learn(100)
    assert model._n_updates > 0
    assert model.predict(env.reset())[0].shape == (2, 2)
    model.policy.actor.weight.data.zero_()
    model.policy.actor.bias.data[1, 0, :2] = th.tensor([0.01, 0.0])
    assert SuccessCallback(env, task="right", n_episodes=2).score(model) == 1
    env.close()


def test_a_goal_envs_inputs_end_with_the_way_to_the_goal():
    policy = SACX("MultiInputPolicy", Walker(), auxiliary_rewards={}, policy_kwargs={"net_arch": [8]}).policy
    obs = {key: th.full((1, *space.shape), 2.0) for key, space in policy.observation_space.items()}
    obs["desired_goal"] += 3
    n_given = gym.spaces.flatdim(policy.observation_space)
    assert policy.flatten(obs)[0, n_given:].tolist() == [3] * obs["desired_goal"].shape[1]


@pytest.mark.slow
def test_the_envs_own_auxiliaries_and_everything_in_tensorboard(tmp_path):
    env = make_batched("sb3_goalgan/Lift-v0", 8)
    model = SACX(
        "MlpPolicy", env, learning_starts=300, policy_kwargs={"net_arch": [16]}, tensorboard_log=str(tmp_path), seed=0
    )
    model.learn(1000, SuccessCallback(make_batched("sb3_goalgan/Lift-v0", 2), n_episodes=2))
    assert (len(model.tasks), model.switch_every, model.gamma) == (10, 15, 0.9)
    tags = EventAccumulator(str(tmp_path / "SACX_1")).Reload().Tags()
    assert {"sacx/share_hold_red", "sacx/return_near_red", "sacx/trace_coefficient"} <= set(tags["scalars"])
    assert {f"sacx/{task}_success" for task in model.tasks} <= set(tags["scalars"])
    assert tags["images"] == ["sacx/scheduler"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sacx(gym.make("CartPole-v1")), r"continuous actions.*Discrete\(2\)"),
        (lambda: sacx(action_noise=NormalActionNoise(np.zeros(1), np.ones(1))), "`action_noise`.*ent_coef"),
        (lambda: sacx(use_sde=True), "gSDE"),
        (lambda: sacx().predict(np.zeros(1), task="fly"), "'fly'.*main, forward, left"),
        (lambda: sacx().learn(1, SuccessCallback(Corridor(), task="fly")), "'fly'.*main, forward, left"),
        (lambda: sacx(external_tasks=["fly"]), "'fly'"),
        (lambda: sacx(scheduler={"fly": 1}), "'fly'"),
        (lambda: sacx(scheduler="greedy"), "'greedy'.*learned, uniform, main"),
        (
            lambda: sacx(auxiliary_rewards={"wide": lambda *step: np.zeros((1, 1))}).learn(1),
            r"'wide' returned shape \(1, 1\)",
        ),
        (lambda: sacx(auxiliary_rewards={"odd": lambda *step: [np.nan]}).learn(1), "'odd' is not finite"),
        (lambda: sacx(auxiliary_rewards={"absent": "key"}).learn(1), r"'absent' reads info\['key'\]"),
        (lambda: sacx(auxiliary_rewards={"main": "left"}), "named 'main'"),
        (lambda: sacx(auxiliary_rewards="sensor"), "'sensor'. Give \"sensors\""),
        (lambda: sacx(auxiliary_rewards={"far": rewards.high(slice(0, 3), 1)}).learn(1), "'far'.*has 1 entries"),
        (lambda: sacx(auxiliary_rewards={"far": lambda *step: step[2][:, 4]}).learn(1), "'far' reads something"),
        (lambda: sacx(gamma=1), "`gamma` is 1"),
    ],
)
def test_bad_input_names_the_culprit(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_buffer_of_other_tasks_is_refused_and_the_current_one_kept(tmp_path):
    sacx().learn(40).save_replay_buffer(tmp_path / "buffer.pkl")
    other = sacx(auxiliary_rewards={"left": "left"}).learn(16)
    with pytest.raises(ValueError, match=r"saved with the tasks \['main', 'forward', 'left'\]"):
        other.load_replay_buffer(tmp_path / "buffer.pkl")
    assert other.replay_buffer.size() == 16
    same = sacx()
    same.load_replay_buffer(tmp_path / "buffer.pkl")
    assert same.learn(80).replay_buffer.size() == 120


def test_another_models_buffer_brings_the_range_of_its_rewards(tmp_path):
    sacx(Corridor(miss=-3.0)).learn(40).save_replay_buffer(tmp_path / "buffer.pkl")
    model = sacx()
    model.load_replay_buffer(tmp_path / "buffer.pkl")
    assert model.reward_scales.lowest[0] == -3


class Glitch(gym.Wrapper):
    """Changes one observation, or one reward. Resets are counted as well as steps."""

    def __init__(self, env, at, obs=None, reward=None):
        super().__init__(env)
        self.left, self.obs, self.reward = at, obs, reward

    def reset(self, **kwargs):
        obs, info = self.env.reset(**kwargs)
        return self.changed(obs, 0)[0], info

    def step(self, action):
        obs, reward, *rest = self.env.step(action)
        return *self.changed(obs, reward), *rest

    def changed(self, obs, reward):
        self.left -= 1
        return (obs, reward) if self.left else (obs if self.obs is None else self.obs, self.reward or reward)


@pytest.mark.slow
@pytest.mark.parametrize("odd", [-1e4, 1e4])
def test_an_odd_reward_that_stays_in_the_buffer_does_not_stop_learning(odd):
    def env():
        """Pays most for the action 1."""
        paid = gym.Wrapper(Corridor())
        paid.step = lambda action: (np.float32([0]), 1 - abs(action[0] - 1) / 3, False, False, {})
        return Glitch(paid, at=5, reward=odd)

    model = sacx(make_vec_env(env, 8), auxiliary_rewards={}, gamma=0.5, learning_rate=3e-3).learn(4000)
    assert model.predict(np.zeros(1), deterministic=True)[0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("at", "value"),
    [(1, np.nan), (7, -np.inf), (7, 1e30), (31, np.nan), (32, np.inf)],
    ids=["first", "infinite", "overflowing", "last", "after_reset"],
)
def test_an_observation_that_is_not_finite_is_named_and_training_can_go_on(at, value):
    model = sacx(Glitch(Corridor(), at, obs=np.float32([value])), learning_starts=0)
    with pytest.raises(ValueError, match=r"env 0 has obs\[0\] = (nan|-?inf|1.*e\+30)"):
        model.learn(40)
    model.learn(16, reset_num_timesteps=False)
    assert all(tensor.isfinite().all() for tensor in model.policy.state_dict().values())


def test_the_key_of_an_observation_that_is_not_finite_is_named():
    broken = {"observation": np.array([0, np.nan]), "achieved_goal": np.zeros(2), "desired_goal": np.zeros(2)}
    with pytest.raises(ValueError, match=r"obs\['observation'\]\[1\] = nan"):
        SACX("MultiInputPolicy", Glitch(Walker(), 3, obs=broken), auxiliary_rewards="sensors", buffer_size=100).learn(8)


def constant(value):
    return lambda obs, action, next_obs: np.full(len(obs), value)


def with_constants(names):
    """Task "a" pays 1, "b" 2 and "c" 3."""
    return {name: constant(1 + "abc".index(name)) for name in names}


def stored_rewards(model):
    """What each task was paid for some stored step."""
    paid = model.replay_buffer.sample_windows(np.arange(len(model.tasks)), 1, 0).rewards[:, 0]
    return dict(zip(model.tasks, paid.tolist(), strict=True))


def test_load_pairs_auxiliaries_with_tasks_by_name(tmp_path):
    sacx(auxiliary_rewards=with_constants("abc")).save(tmp_path / "model.zip")
    model = SACX.load(tmp_path / "model.zip", Corridor(), auxiliary_rewards=with_constants("cab")).learn(8)
    assert stored_rewards(model) == {"main": 0, "a": 1, "b": 2, "c": 3}


@pytest.mark.parametrize("scheduler", ["rare", "learned", "uniform"])
def test_a_loaded_model_gains_and_drops_intentions_and_keeps_the_others(scheduler, tmp_path):
    first, obs = sacx(auxiliary_rewards=with_constants("ab"), scheduler=scheduler).learn(160), np.float32([[3], [-1]])
    first.save(tmp_path / "model.zip")
    first.save_replay_buffer(tmp_path / "buffer.pkl")
    model = SACX.load(tmp_path / "model.zip", Corridor(), auxiliary_rewards=with_constants("cb"))
    for task in ("main", "b"):
        np.testing.assert_array_equal(*(one.predict(obs, deterministic=True, task=task)[0] for one in (first, model)))
    model.load_replay_buffer(tmp_path / "buffer.pkl")
    assert stored_rewards(model) == {"main": 0, "b": 2, "c": 3}
    before = model.predict(obs, deterministic=True, task="c")[0]
    model.learn(160, reset_num_timesteps=False)
    assert (model.predict(obs, deterministic=True, task="c")[0] != before).all()


@pytest.mark.parametrize(
    ("auxiliaries", "message"),
    [
        ({"left": "left", "new": "is_success"}, r"\['new'\] read `info`"),
        ({"left": "left", "far": rewards.high(slice(0, 4), 1)}, "'far'.*outside the observation"),
        ({"forward": rewards.increase(0)}, r"external tasks \['left'\]"),
    ],
)
def test_a_change_of_auxiliaries_that_is_refused_changes_nothing(auxiliaries, message):
    model = sacx(external_tasks=["main", "left"]).learn(40)
    with pytest.raises(ValueError, match=message):
        model.set_auxiliaries(auxiliaries)
    assert [*stored_rewards(model.learn(80, reset_num_timesteps=False))] == ["main", "forward", "left"]


@pytest.mark.parametrize("through", ["zip", "dict"])
def test_set_parameters_gives_each_task_its_own_weights_statistics_and_moments(through, tmp_path):
    def by_task(model):
        policy = model.policy
        moments = policy.critic_optimizer.state[policy.critic.weight]["exp_avg"]
        parts = policy.actor.weight, policy.critic.bias, policy.critic_target.weight, moments
        return {
            task: [part[index].clone() for part in (*parts, policy.standardiser.means[1:])]
            for index, task in enumerate(model.tasks)
        }

    auxiliaries = {"up": rewards.increase(0), "down": rewards.decrease(0), "far": rewards.high(0, 0.5)}
    first = sacx(auxiliary_rewards=auxiliaries).learn(80)
    first.save(tmp_path / "model.zip")
    source, expected = tmp_path / "model" if through == "zip" else first.get_parameters(), by_task(first)
    second = sacx(auxiliary_rewards={name: auxiliaries[name] for name in ("far", "up", "down")}, seed=1)
    second.set_parameters(source)
    th.testing.assert_close(by_task(second), expected, rtol=0, atol=0)
    th.testing.assert_close(by_task(first), expected, rtol=0, atol=0)
    with pytest.raises(ValueError, match=r"'up', 'down', 'far'\], but this model has \['main', 'a', 'b', 'c'\]"):
        sacx(auxiliary_rewards=with_constants("abc")).set_parameters(source)
