"""The built-in recipes."""

from dataclasses import replace
from typing import Any

from sb3_goalgan.arguments import check_choice
from sb3_goalgan.experiments.recipe import Recipe

_GOAL_FEATURES = "sb3_goalgan.hindsight:GoalFeatures"
_ANT_FEATURES = "sb3_goalgan.hindsight:AntFeatures"
#: The papers' tasks keep their goal distribution from the curriculum, so no episode gets the env's own goal.
_NO_TASK_GOALS = {"task_share": 0.0}


def _networks(features: str, width: int, **more: Any) -> dict[str, Any]:
    return {
        "features_extractor_class": features,
        "net_arch": [width, width],
        "activation_fn": "torch.nn:ReLU",
        "optimizer_kwargs": {"fused": True, "eps": 1e-5 if "log_std_init" in more else 1e-8},
        **more,
    }


POINT_SPIRAL_PPO = Recipe(
    name="point-spiral-ppo",
    env_id="sb3_goalgan/PointSpiral-v0",
    algorithm="ppo",
    steps=2_000_000,
    n_envs=128,
    eval_every=100_000,
    learner={
        "n_steps": 64,
        "batch_size": 512,
        "n_epochs": 4,
        "gamma": 0.98,
        "learning_rate": 1e-3,
        "ent_coef": 0.003,
        "policy_kwargs": _networks(_GOAL_FEATURES, 64, features_extractor_kwargs={"n_frequencies": 3}),
    },
    curriculum={**_NO_TASK_GOALS, "round_episodes": 128, "round_steps": 16_000},
)

ANT_UMAZE_PPO = Recipe(
    name="ant-umaze-ppo",
    env_id="sb3_goalgan/AntUMaze-v0",
    algorithm="ppo",
    steps=6_000_000,
    n_envs=128,
    eval_every=500_000,
    learner={
        "n_steps": 128,
        "batch_size": 1024,
        "n_epochs": 5,
        "gamma": 0.995,
        "learning_rate": [7e-4, 1e-4],
        "policy_kwargs": _networks(_ANT_FEATURES, 128, log_std_init=-0.7),
    },
    curriculum={**_NO_TASK_GOALS, "round_episodes": 256, "round_steps": 48_000},
    test_horizon=400,
    test_rollouts=3,
    test_deterministic=False,
)

ANT_UMAZE_TRPO = replace(
    ANT_UMAZE_PPO,
    name="ant-umaze-trpo",
    algorithm="trpo",
    steps=8_000_000,
    learner={
        "n_steps": 256,
        "batch_size": 512,
        "gamma": 0.995,
        "target_kl": 0.03,
        "cg_max_steps": 10,
        "n_critic_updates": 4,
        "policy_kwargs": _networks(_ANT_FEATURES, 64, log_std_init=-0.7),
    },
)

POINT_SPIRAL_DDPG = Recipe(
    name="point-spiral-ddpg",
    env_id="sb3_goalgan/PointSpiral-v0",
    algorithm="ddpg",
    steps=300_000,
    n_envs=32,
    eval_every=25_000,
    learner={
        "policy": "sb3_goalgan.hindsight:StablePolicy",
        "policy_kwargs": _networks(_GOAL_FEATURES, 128, features_extractor_kwargs={"n_frequencies": 3}),
        "replay_buffer_class": "sb3_goalgan.hindsight:HindsightReplayBuffer",
        "replay_buffer_kwargs": {"n_steps": 3, "gamma": 0.98},
        "buffer_size": 500_000,
        "learning_starts": 3200,
        "batch_size": 256,
        "gamma": 0.98,
        "tau": 0.05,
        "learning_rate": 1e-3,
        "train_freq": 4,
        "gradient_steps": 8,
        "action_noise": {"sigma": 0.3},
    },
    curriculum={**_NO_TASK_GOALS, "round_episodes": 32, "round_steps": 4000, "explore_after_goal": True},
)

ANT_UMAZE_DDPG = Recipe(
    name="ant-umaze-ddpg",
    env_id="sb3_goalgan/AntUMaze-v0",
    algorithm="ddpg",
    steps=10_000_000,
    n_envs=128,
    eval_every=500_000,
    action_repeat=2,
    learner={
        "policy": "sb3_goalgan.hindsight:StablePolicy",
        "policy_kwargs": _networks(_ANT_FEATURES, 128),
        "replay_buffer_class": "sb3_goalgan.hindsight:HindsightReplayBuffer",
        "replay_buffer_kwargs": {"n_steps": 3, "gamma": 0.985, "future_share": 0.3, "curriculum_share": 0.1},
        "buffer_size": 500_000,
        "learning_starts": 0,
        "batch_size": 256,
        "gamma": 0.985,
        "tau": 0.05,
        "learning_rate": 5e-4,
        "train_freq": 4,
        "gradient_steps": 12,
        "action_noise": {"sigma": 0.3},
    },
    curriculum={**_NO_TASK_GOALS, "round_episodes": 256, "round_steps": 24_000},
    test_horizon=400,
)

LIFT_SACX = Recipe(
    name="lift-sacx",
    env_id="sb3_goalgan/Lift-v0",
    algorithm="sacx",
    steps=80_000,
    n_envs=16,
    eval_every=10_000,
    sampler=None,
    test="success",
)
STACK_SACX = replace(LIFT_SACX, name="stack-sacx", env_id="sb3_goalgan/Stack-v0", steps=240_000, eval_every=20_000)
CLEANUP_SACX = replace(
    LIFT_SACX,
    name="cleanup-sacx",
    env_id="sb3_goalgan/CleanUp-v0",
    steps=1_000_000,
    eval_every=100_000,
    learner={"external_tasks": ["main", "one_inside"], "switch_every": 20, "gamma": 0.96},
)
FETCH_PICK_SACX = replace(
    LIFT_SACX,
    name="fetch-pick-sacx",
    env_id="gymnasium_robotics:FetchPickAndPlace-v4",
    steps=250_000,
    n_envs=8,
    eval_every=50_000,
    learner={"auxiliary_rewards": "sb3_goalgan.experiments.fetch_auxiliaries:LADDER"},
)

RECIPES = {recipe.name: recipe for recipe in list(globals().values()) if isinstance(recipe, Recipe)}


def find_recipe(name: str) -> Recipe:
    return RECIPES[check_choice("recipe", name, RECIPES)]
