"""Files saved at format version 1 must open, whole, in every later release.

`formats_v1.zip` holds what `save_examples` wrote then, and a short run of point-2d-ppo. `formats_v1_more.zip` holds
what `save_more_examples` wrote with the same release and its recipes, where `main` was in `sb3_goalgan.cli`. Never
write either again: add a new archive for a new version.
"""

import json
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from stable_baselines3 import DDPG, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from sb3_goalgan import (
    SACX,
    CurriculumCallback,
    GoalFeatures,
    GoalGANCallback,
    GoalWrapper,
    HindsightReplayBuffer,
    StablePolicy,
)
from sb3_goalgan.callbacks import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
from sb3_goalgan.envs import make_batched
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.cli import main
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.report import load_results
from sb3_goalgan.experiments.run_folder import RunFolder, read_json
from sb3_goalgan.hindsight import AntFeatures, BatchedNoise
from sb3_goalgan.sacx import rewards

OPTIONS = {"round_episodes": 4, "round_steps": 0, "gan_steps": 2, "gan_width": 8}


def maze():
    return make_batched("sb3_goalgan/PointMaze-v0", 2, max_episode_steps=10)


def table():
    return make_batched("sb3_goalgan/Lift-v0", 2, max_episode_steps=12)


def save_examples(folder):
    shared = {"buffer_size": 1000, "batch_size": 8, "train_freq": 10, "learning_starts": 20, "seed": 0}
    saver = AtomicCheckpointCallback(folder / "ddpg", every_seconds=0, keep=1)
    DDPG(
        StablePolicy, maze(), replay_buffer_class=HindsightReplayBuffer, policy_kwargs={"net_arch": [8]}, **shared
    ).learn(220, [GoalGANCallback(**OPTIONS), saver])
    SACX("MlpPolicy", table(), policy_kwargs={"net_arch": [8]}, **shared).learn(
        220, AtomicCheckpointCallback(folder / "sacx", every_seconds=0, keep=1)
    )


class Slider(gym.Env):
    """A user's goal env, which pays -1 for a miss and 0 for a hit. The archive depends on it, so it must not change."""

    _box = gym.spaces.Box(-4, 4, (2,), np.float32)
    observation_space = gym.spaces.Dict(observation=_box, achieved_goal=_box, desired_goal=_box)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.goal, self.steps = self.np_random.uniform(-0.1, 0.1, 2), self.np_random.uniform(1, 2, 2), 0
        return self.observe(), {}

    def observe(self):
        x = np.float32(self.x)
        return {"observation": x, "achieved_goal": x.copy(), "desired_goal": np.float32(self.goal)}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) < 0.25) - 1.0

    def step(self, action):
        self.x, self.steps = self.x + 0.3 * action, self.steps + 1
        obs = self.observe()
        reward = float(self.compute_reward(obs["achieved_goal"], obs["desired_goal"], {}))
        return obs, reward, False, self.steps == 10, {"is_success": reward == 0}


def slider():
    return make_vec_env(Slider, 2, seed=0, wrapper_class=GoalWrapper)


def ant():
    return make_batched("sb3_goalgan/AntUMaze-v0", 2, max_episode_steps=10)


def curriculum(sampler):
    return CurriculumCallback(sampler, round_episodes=8, round_steps=0)


OTHER_SAMPLERS = ("mega", "oracle", "sagg-riac", "uniform")
#: Recipes whose models name classes or functions of their own.
OTHER_RECIPES = {"ant-umaze-thesis": DDPG, "fetch-push-sac": SAC, "fetch-pick-sacx": SACX}
#: The folder of each other model, with its class and its env.
MODELS = {
    "hindsight": (DDPG, slider),
    "ant": (PPO, ant),
    "auxiliaries": (SACX, slider),
    **dict.fromkeys(OTHER_SAMPLERS, (PPO, slider)),
}


def save_more_examples(folder, monkeypatch):
    def save(name, model):
        (folder / name).mkdir(exist_ok=True)
        model.save(folder / name / "model.zip")
        env = model.get_env()
        env.reset()
        obs = env.step(np.random.default_rng(0).uniform(-1, 1, (2, *env.action_space.shape)))[0]
        actions = {"action": model.predict(obs, deterministic=True)[0]}
        for task in getattr(model, "tasks", ()):
            actions[f"action_{task}"] = model.predict(obs, deterministic=True, task=task)[0]
        np.savez(folder / name / "acts.npz", **obs, **actions)

    def save_buffer(name, model):
        (folder / name).mkdir()
        model.save_replay_buffer(folder / name / "buffer.pkl")
        np.save(folder / name / "stored.npy", stored_steps(model))

    tiny = {"net_arch": [8]}
    on_policy = {"n_steps": 35, "batch_size": 70, "n_epochs": 2, "seed": 0}
    off_policy = {"buffer_size": 300, "batch_size": 8, "train_freq": 5, "learning_starts": 20, "gamma": 0.9, "seed": 0}

    model = DDPG(
        StablePolicy,
        slider(),
        policy_kwargs={**tiny, "features_extractor_class": GoalFeatures},
        action_noise=BatchedNoise(2, 2, sigma=0.3, theta=0.5),
        replay_buffer_class=HindsightReplayBuffer,
        replay_buffer_kwargs={"n_steps": 3, "gamma": 0.9},
        **off_policy,
    ).learn(400, GoalGANCallback(**OPTIONS))
    save_buffer("hindsight", model)
    save("hindsight", model)

    model = PPO("MultiInputPolicy", ant(), policy_kwargs={**tiny, "features_extractor_class": AntFeatures}, **on_policy)
    save("ant", model.learn(210, curriculum("uniform")))

    x, goal = ("achieved_goal", slice(0, 2)), ("desired_goal", slice(0, 2))
    auxiliaries = {
        "right": rewards.increase(("observation", 0), by=0.1),
        "high": rewards.all_of(rewards.high(("observation", 1), 0.2), rewards.move(x, 0.1)),
        "near": rewards.all_of(rewards.close(x, goal, 2.0), rewards.beyond(goal, x, 0, 0.0)),
    }
    model = SACX("MultiInputPolicy", slider(), auxiliary_rewards=auxiliaries, policy_kwargs=tiny, **off_policy)
    save_buffer("auxiliaries", model.learn(200))
    save("auxiliaries", model)

    for sampler in OTHER_SAMPLERS:
        # One round ends after two rollouts, and the episodes of the third are pending.
        model = PPO("MultiInputPolicy", slider(), policy_kwargs=tiny, **on_policy)
        save(sampler, model.learn(210, curriculum(sampler)))

    for name in OTHER_RECIPES:
        sizes = {"policy_kwargs.net_arch": [8], "buffer_size": 100, "learning_starts": 8, "batch_size": 8}
        recipe = RECIPES[name].changed({f"learner.{path}": value for path, value in sizes.items()})
        save(name, build.make_model(recipe, build.make_env(recipe, 2), 0, "cpu").learn(32))

    env = VecNormalize(slider(), norm_obs_keys=["observation"], norm_reward=False, clip_obs=2.0)
    saver = AtomicCheckpointCallback(folder / "normalised", every_seconds=0)
    PPO("MultiInputPolicy", env, policy_kwargs=tiny, **on_policy).learn(210, [curriculum("uniform"), saver])
    model, _ = load_checkpoint(list_checkpoints(folder / "normalised")[-1], PPO, slider())
    obs = slider().reset()
    action = model.predict(model.get_env().normalize_obs(obs), deterministic=True)[0]
    np.savez(folder / "normalised/acts.npz", **obs, action=action)

    # A run that stops just before it would write its outputs.
    monkeypatch.setattr("sb3_goalgan.experiments.train._save_outputs", lambda *_: 1 / 0)
    options = ["--steps", "1600", "--sampler", "uniform", "--threads", "1", "--checkpoint-seconds", "0"]
    changes = ["n_envs=2", "learner.batch_size=40", "learner.policy_kwargs.net_arch=[8]"]
    with pytest.raises(ZeroDivisionError):
        main(["train", "point-2d-ppo", *options, "--out", str(folder / "unfinished"), "--set", *changes])


def stored_steps(model):
    """Every stored pair of an observation and its action, as far as 20,000 samples show them."""
    batch = model.replay_buffer.sample(20_000)
    return np.unique(np.hstack([batch.observations["observation"], batch.actions]), axis=0)


@pytest.fixture(autouse=True)
def torch_as_it_was():
    """The command line changes process-wide settings, under which actions are less exact."""
    yield
    th.set_flush_denormal(False)
    th.set_float32_matmul_precision("highest")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    for name in ("formats_v1.zip", "formats_v1_more.zip"):
        with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
            archive.extractall(folder)
    return folder


def test_a_goal_gan_checkpoint_continues(saved):
    model, _ = load_checkpoint(list_checkpoints(saved / "ddpg")[0], DDPG, maze())
    assert (model.replay_buffer.size(), model.goal_curriculum["counters"]["rounds"]) == (100, 5)
    assert model.critic.value_range.tolist() == [0, 1]
    visits = model.goal_curriculum["sampler"]["explored"]["visited"]["counts"].sum()
    callback = GoalGANCallback(round_episodes=4, round_steps=0)
    model.learn(60, callback, reset_num_timesteps=False)
    assert callback.state.counters["rounds"] == 6
    assert callback.sampler.explored.visited.counts.sum() > visits


def test_a_sacx_checkpoint_continues(saved):
    model, _ = load_checkpoint(list_checkpoints(saved / "sacx")[0], SACX, table())
    assert (model.tasks, sum(map(len, model.scheduler.table[0, ()]))) == (["main", "reach", "grasp", "raise"], 16)
    assert model.learn(40, reset_num_timesteps=False).replay_buffer.size() == 120
    assert np.isfinite(model.policy.parameters_to_vector()).all()


def test_a_run_folder_opens(saved, capsys):
    recipe, seed = RunFolder(saved / "run").read()
    assert (recipe.name, seed) == ("point-2d-ppo", 0)
    assert list(load_results([saved / "run"])) == ["point-2d-ppo, goal-gan"]
    main(["evaluate", str(saved / "run")])
    printed = capsys.readouterr().out
    assert float(printed.split()[1]) == pytest.approx(read_json(saved / "run/result.json")["score"], abs=0.05)


def assert_acts_as_recorded(model, folder, normalise=dict):
    with np.load(folder / "acts.npz") as recorded:
        obs = normalise({key: recorded[key] for key in model.observation_space})
        np.testing.assert_allclose(model.predict(obs, deterministic=True)[0], recorded["action"], atol=1e-5)
        for task in getattr(model, "tasks", ()):
            action = model.predict(obs, deterministic=True, task=task)[0]
            np.testing.assert_allclose(action, recorded[f"action_{task}"], atol=1e-5)


def assert_trains_on(model, callback=None, steps=70):
    before = model.policy.parameters_to_vector()
    after = model.learn(steps, callback, reset_num_timesteps=False).policy.parameters_to_vector()
    assert np.isfinite(after).all()
    assert (after != before).any()


#: SB3 only warns of a part that it cannot unpickle, and goes on without it.
whole = pytest.mark.filterwarnings("error:Could not deserialize")


@whole
@pytest.mark.parametrize("name", MODELS)
def test_a_model_acts_as_it_did(name, saved):
    algorithm, make_env = MODELS[name]
    assert_acts_as_recorded(algorithm.load(saved / name / "model.zip", make_env()), saved / name)


@whole
@pytest.mark.parametrize("name", OTHER_RECIPES)
def test_a_recipes_model_acts_as_it_did_and_trains_on(name, saved):
    if name.startswith("fetch"):
        pytest.importorskip("gymnasium_robotics")
    model = OTHER_RECIPES[name].load(saved / name / "model.zip", build.make_env(RECIPES[name], 2))
    assert_acts_as_recorded(model, saved / name)
    assert_trains_on(model, steps=16)


@whole
def test_an_n_step_hindsight_buffer_keeps_its_steps_and_rewards_and_the_model_its_noise(saved):
    model = DDPG.load(saved / "hindsight/model.zip", slider())
    model.load_replay_buffer(saved / "hindsight/buffer.pkl")
    np.testing.assert_array_equal(stored_steps(model), np.load(saved / "hindsight/stored.npy"))
    # Every sum of -1, -0.9 and -0.81.
    returns = {round(value, 3) for value in model.replay_buffer.sample(20_000).rewards.flatten().tolist()}
    assert returns == {0, -0.81, -0.9, -1, -1.71, -1.81, -1.9, -2.71}
    assert (model.action_noise.sigma, model.action_noise.theta) == (0.3, 0.5)
    rounds = model.goal_curriculum["counters"]["rounds"]
    assert_trains_on(model, GoalGANCallback(round_episodes=4, round_steps=0), steps=100)
    assert model.goal_curriculum["counters"]["rounds"] > rounds > 5


@whole
def test_sacx_keeps_its_steps_and_pays_its_auxiliaries_as_it_did(saved):
    model = SACX.load(saved / "auxiliaries/model.zip", slider())
    model.load_replay_buffer(saved / "auxiliaries/buffer.pkl")
    np.testing.assert_array_equal(stored_steps(model), np.load(saved / "auxiliaries/stored.npy"))
    assert (model.reward_scales.lowest.tolist(), model.reward_scales.highest.tolist()) == ([-1, 0, 0, 0], [0, 1, 1, 1])
    assert_trains_on(model)
    batch = model.replay_buffer.sample_windows(np.ones(500, dtype=int), 1, 0)
    x = batch.observations["observation"][:, 0]
    assert model.tasks == ["main", "right", "high", "near"]
    assert batch.rewards[:, 0].tolist() == (x[1::2] - x[::2] > 0.1).tolist()


@whole
@pytest.mark.parametrize("name", [*OTHER_SAMPLERS, "ant"])
def test_a_curriculum_goes_on_with_its_pending_episodes(name, saved):
    model = PPO.load(saved / name / "model.zip", MODELS[name][1]())
    assert model.goal_curriculum["counters"]["rounds"] == 1
    # The 6 episodes of the first rollout fill a round of 8 only together with those that were pending.
    assert_trains_on(model, curriculum("uniform" if name == "ant" else name), steps=140)
    assert model.goal_curriculum["counters"]["rounds"] == 2


@whole
def test_a_vec_normalize_checkpoint_acts_as_it_did_and_is_pruned_as_the_runs_own(saved, tmp_path):
    folder, env = shutil.copytree(saved / "normalised", tmp_path / "run"), VecNormalize(slider())
    shutil.copytree(list_checkpoints(folder)[0], folder / "checkpoint-000000009999")
    assert [int(path.name[-12:]) for path in list_checkpoints(folder)] == [70, 140]
    model, _ = load_checkpoint(list_checkpoints(folder)[-1], PPO, env)
    assert_acts_as_recorded(model, folder, env.normalize_obs)
    assert_trains_on(model, [curriculum("uniform"), AtomicCheckpointCallback(folder, every_seconds=0)], steps=210)
    assert [int(path.name[-12:]) for path in sorted(folder.glob("checkpoint-*"))] == [210, 280, 9999]


def test_a_finished_run_is_extended(saved, tmp_path):
    folder = shutil.copytree(saved / "run", tmp_path / "run")
    before = read_json(folder / "result.json")
    main(["resume", str(folder), "--steps", str(before["env_steps"] + 1), "--no-progress-bar"])
    after = read_json(folder / "result.json")
    assert after["env_steps"] > before["env_steps"] and after["curve"][: len(before["curve"])] == before["curve"]


def test_a_sacx_run_folder_keeps_its_ladder_and_its_defaults(tmp_path):
    learner = {"external_tasks": ["main", "one_inside"], "buffer_size": 100}
    recipe = {"name": "old", "env_id": "sb3_goalgan/CleanUp-v0", "algorithm": "sacx", "learner": learner}
    recipe |= {"steps": 8, "n_envs": 1, "eval_every": 8, "sampler": None, "test": "success"}
    (tmp_path / "recipe.json").write_text(json.dumps({"format_version": 1, "seed": 0, "recipe": recipe}))
    recipe, _ = RunFolder(tmp_path).read()
    model = build.make_model(recipe, build.make_env(recipe, 1), 0, "cpu")
    assert (model.gamma, type(model.scheduler).__name__, model.tasks[1]) == (0.95, "LearnedScheduler", "handle")


def test_an_unfinished_run_resumes_unless_its_recipe_was_edited(saved, tmp_path):
    folder = shutil.copytree(saved / "unfinished", tmp_path / "run")
    edited = read_json(folder / "recipe.json")
    edited["recipe"]["learner"]["n_epochs"] = 9
    (folder / "recipe.json").write_text(json.dumps(edited))
    with pytest.raises(SystemExit, match=r"learner\.n_epochs from 4 to 9"):
        main(["resume", str(folder)])
    shutil.copy(saved / "unfinished/recipe.json", folder)
    main(["resume", str(folder), "--no-progress-bar"])
    assert read_json(folder / "result.json")["env_steps"] == 1600
    assert not (folder / "checkpoints").exists()
