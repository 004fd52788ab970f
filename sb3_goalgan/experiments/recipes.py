"""The built-in recipes."""

from dataclasses import replace
from typing import Any

from sb3_goalgan.experiments.recipe import Recipe

_GOAL_FEATURES = "sb3_goalgan.hindsight:GoalFeatures"
_ANT_FEATURES = "sb3_goalgan.hindsight:AntFeatures"
_STABLE_POLICY = "sb3_goalgan.hindsight:StablePolicy"
#: The papers' tasks keep their goal distribution from the curriculum, so no episode gets the env's own goal.
_NO_TASK_GOALS = {"task_share": 0.0}


def _networks(features: str, width: int, **more: Any) -> dict[str, Any]:
    return {"features_extractor_class": features, "net_arch": [width, width], "activation_fn": "torch.nn:ReLU", **more}


def _on_policy_networks(features: str, width: int, **more: Any) -> dict[str, Any]:
    return _networks(features, width, optimizer_kwargs={"fused": True, "eps": 1e-5}, **more)


def _hindsight(gamma: float, **buffer: Any) -> dict[str, Any]:
    return {
        "gamma": gamma,
        "replay_buffer_class": "sb3_goalgan.hindsight:HindsightReplayBuffer",
        "replay_buffer_kwargs": {"gamma": gamma, **buffer},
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
        "gamma": 0.99,
        "learning_rate": 1e-3,
        "ent_coef": 0.02,
        "policy_kwargs": _on_policy_networks(_GOAL_FEATURES, 64, features_extractor_kwargs={"n_frequencies": 3}),
    },
    sampler_options={"frontier": 0.75, "max_stride": 6.0},
    curriculum={**_NO_TASK_GOALS, "round_episodes": 128, "round_steps": 16_000},
)

ANT_UMAZE_PPO = Recipe(
    name="ant-umaze-ppo",
    env_id="sb3_goalgan/AntUMaze-v0",
    algorithm="ppo",
    steps=9_500_000,
    n_envs=128,
    eval_every=500_000,
    learner={
        "n_steps": 128,
        "batch_size": 1024,
        "n_epochs": 4,
        "gamma": 0.995,
        "gae_lambda": 0.9,
        "learning_rate": [6e-4, 2e-4],
        "policy_kwargs": _on_policy_networks(_ANT_FEATURES, 128, log_std_init=-1.0),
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
    steps=12_000_000,
    learner={
        "n_steps": 256,
        "batch_size": 1024,
        "gamma": 0.995,
        "target_kl": 0.03,
        "cg_max_steps": 10,
        "n_critic_updates": 4,
        # With ReLU a run can settle on a gait that keeps falling.
        "policy_kwargs": _on_policy_networks(_ANT_FEATURES, 64, log_std_init=-0.8, activation_fn="torch.nn:Tanh"),
    },
)

POINT_SPIRAL_DDPG = Recipe(
    name="point-spiral-ddpg",
    env_id="sb3_goalgan/PointSpiral-v0",
    algorithm="ddpg",
    steps=200_000,
    n_envs=32,
    eval_every=20_000,
    learner={
        "policy": _STABLE_POLICY,
        "policy_kwargs": _networks(
            _GOAL_FEATURES, 128, features_extractor_kwargs={"n_frequencies": 3}, action_penalty=0.001
        ),
        **_hindsight(0.98, n_steps=3),
        "buffer_size": 500_000,
        "learning_starts": 3200,
        "batch_size": 256,
        "tau": 0.1,
        "learning_rate": [2e-3, 2e-4],
        "train_freq": 4,
        "gradient_steps": 8,
        "action_noise": {"sigma": 0.3},
    },
    sampler_options={"start": "visited", "frontier": 0.75, "sharpness": 1.7, "max_stride": 0.05, "n_old_goals": 30},
    curriculum={**_NO_TASK_GOALS, "round_episodes": 32, "round_steps": 4000, "explore_after_goal": True},
)

_ANT_OFF_POLICY = {
    **_hindsight(0.99, n_steps=5, future_share=0.3, curriculum_share=0.1, progress_weight=0.5),
    "buffer_size": 500_000,
    "learning_starts": 0,
    "batch_size": 256,
    "tau": 0.05,
    "learning_rate": [6e-4, 1e-4],
    "train_freq": 4,
    "gradient_steps": 12,
}

ANT_UMAZE_DDPG = Recipe(
    name="ant-umaze-ddpg",
    env_id="sb3_goalgan/AntUMaze-v0",
    algorithm="ddpg",
    steps=7_500_000,
    n_envs=128,
    eval_every=500_000,
    action_repeat=2,
    learner={
        **_ANT_OFF_POLICY,
        "policy": _STABLE_POLICY,
        "policy_kwargs": _networks(_ANT_FEATURES, 256, action_penalty=0.005),
        "action_noise": {"sigma": 0.2},
    },
    curriculum={**_NO_TASK_GOALS, "round_episodes": 256, "round_steps": 24_000},
    test_horizon=400,
)

ANT_UMAZE_SAC = replace(
    ANT_UMAZE_DDPG,
    name="ant-umaze-sac",
    algorithm="sac",
    learner={
        **_ANT_OFF_POLICY,
        "ent_coef": 0.001,
        "policy_kwargs": _networks(_ANT_FEATURES, 256, optimizer_kwargs={"fused": True}),
    },
)

ANT_UMAZE_LARGE_DDPG = replace(
    ANT_UMAZE_DDPG,
    name="ant-umaze-large-ddpg",
    env_id="sb3_goalgan/AntUMazeLarge-v0",
    steps=9_000_000,
    eval_every=1_000_000,
    action_repeat=1,
    learner={**ANT_UMAZE_DDPG.learner, "buffer_size": 1_000_000, "gradient_steps": 10},
    sampler_options={"max_stride": 4.0},
    curriculum={**_NO_TASK_GOALS, "round_episodes": 128, "round_steps": 24_000},
    test_horizon=None,
)

#: Section 4.5 of the thesis, with a policy that sees the goal. What that section leaves open is our choice.
ANT_UMAZE_THESIS = Recipe(
    name="ant-umaze-thesis",
    env_id="sb3_goalgan/AntUMazeLarge-v0",
    algorithm="ddpg",
    steps=1_000_000,
    n_envs=10,
    eval_every=250_000,
    learner={
        "policy": "sb3_goalgan.experiments.thesis:BatchNormPolicy",
        "policy_kwargs": {"net_arch": [128, 128], "optimizer_kwargs": {"fused": True}},
        "buffer_size": 10_000,
        "learning_starts": 1000,
        "batch_size": 128,
        "gamma": 0.99,
        "tau": 0.001,
        "learning_rate": 1e-3,
        "train_freq": 2,
        "gradient_steps": 1,
        "action_noise": {"sigma": 0.2, "theta": 0.15},
    },
    sampler="paper-gan",
    sampler_options={"n_new_goals": 100, "n_old_goals": 50, "gan_steps": 150, "gan_optimizer": "rmsprop"},
    curriculum={**_NO_TASK_GOALS, "round_episodes": 500, "n_label_goals": 100, "n_label_rollouts": 1},
    n_label_envs=50,
)

ANT_FREE_PPO = replace(ANT_UMAZE_PPO, name="ant-free-ppo", env_id="sb3_goalgan/AntFree-v0", steps=3_000_000)
POINT_MULTIPATH_DDPG = replace(
    POINT_SPIRAL_DDPG,
    name="point-multipath-ddpg",
    env_id="sb3_goalgan/PointMultiPath-v0",
    # The spiral's narrow frontier would neglect a branch that was often visited before it was mastered.
    sampler_options={"start": "visited", "max_stride": 0.5},
)


def _point_nd_ppo(n_dims: int) -> Recipe:
    return replace(
        POINT_SPIRAL_PPO,
        name=f"point-{n_dims}d-ppo",
        env_id="sb3_goalgan/PointND-v0",
        env={"n_dims": n_dims},
        steps=600_000,
        n_envs=16,
        eval_every=25_000,
        action_repeat=10,
        learner={
            "n_steps": 20,
            "batch_size": 160,
            "n_epochs": 4,
            "gamma": 0.85,
            "gae_lambda": 1.0,
            # Normalising would blow a rollout without a success up into a full step of noise.
            "normalize_advantage": False,
            "learning_rate": [8e-4, 3e-4],
            "policy_kwargs": _on_policy_networks(
                _GOAL_FEATURES, 128, net_arch=[128], activation_fn="torch.nn:Tanh", log_std_init=-0.5
            ),
        },
        # In many dimensions a rarely visited state is seldom hit again, so the goals start easy and stay near old ones.
        sampler_options={"frontier": 0.1, "start": "radius", "start_radius": 1.5, "n_old_goals": 200},
        curriculum={**_NO_TASK_GOALS, "round_episodes": 128, "round_steps": 1000},
    )


#: The map of PointMaze_Large-v3, with "r" as the only start.
_LARGE_MAZE = """
111111111111
1r0001000001
101101010101
100000010001
101111011101
100101000001
110101010111
100100010001
111111111111
"""


def _stock_sac(features: str, **extractor: Any) -> dict[str, Any]:
    networks = _networks(features, 128, optimizer_kwargs={"fused": True}, features_extractor_kwargs=extractor)
    return {"policy_kwargs": networks, "batch_size": 256, "learning_rate": 1e-3, "tau": 0.05, "ent_coef": "auto_0.1"}


POINT_MAZE_LARGE_SAC = Recipe(
    name="point-maze-large-sac",
    env_id="gymnasium_robotics:PointMaze_Large-v3",
    env={"maze_map": [[cell if cell == "r" else int(cell) for cell in row] for row in _LARGE_MAZE.split()]},
    algorithm="sac",
    steps=300_000,
    n_envs=8,
    eval_every=20_000,
    learner={
        **_stock_sac(_GOAL_FEATURES, n_frequencies=3),
        **_hindsight(0.997, n_steps=20),
        "learning_starts": 6500,
        "train_freq": 8,
        "gradient_steps": 4,
    },
    sampler_options={"frontier": 0.75, "max_stride": 6.0},
    curriculum={"round_episodes": 8, "round_steps": 0, "explore_after_goal": True},
)

FETCH_PUSH_SAC = Recipe(
    name="fetch-push-sac",
    env_id="gymnasium_robotics:FetchPush-v4",
    algorithm="sac",
    steps=200_000,
    n_envs=8,
    eval_every=10_000,
    learner={
        **_stock_sac("sb3_goalgan.experiments.fetch_features:FetchFeatures"),
        **_hindsight(0.95, n_steps=3),
        "learning_starts": 2000,
        "train_freq": 4,
        "gradient_steps": 8,
    },
    test="success",
)

LIFT_SACX = Recipe(
    name="lift-sacx",
    env_id="sb3_goalgan/Lift-v0",
    algorithm="sacx",
    steps=120_000,
    n_envs=16,
    eval_every=20_000,
    sampler=None,
    test="success",
)
STACK_SACX = replace(LIFT_SACX, name="stack-sacx", env_id="sb3_goalgan/Stack-v0", steps=250_000, eval_every=25_000)
CLEANUP_SACX = replace(
    LIFT_SACX, name="cleanup-sacx", env_id="sb3_goalgan/CleanUp-v0", steps=1_500_000, eval_every=50_000
)
FETCH_PICK_SACX = replace(
    STACK_SACX,
    name="fetch-pick-sacx",
    env_id="gymnasium_robotics:FetchPickAndPlace-v4",
    learner={"auxiliary_rewards": "sb3_goalgan.experiments.fetch_auxiliaries:SCENE"},
)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        POINT_SPIRAL_PPO,
        POINT_SPIRAL_DDPG,
        POINT_MULTIPATH_DDPG,
        *map(_point_nd_ppo, range(2, 7)),
        ANT_UMAZE_PPO,
        ANT_UMAZE_TRPO,
        ANT_UMAZE_DDPG,
        ANT_UMAZE_SAC,
        ANT_UMAZE_LARGE_DDPG,
        ANT_UMAZE_THESIS,
        ANT_FREE_PPO,
        POINT_MAZE_LARGE_SAC,
        FETCH_PUSH_SAC,
        LIFT_SACX,
        STACK_SACX,
        CLEANUP_SACX,
        FETCH_PICK_SACX,
    )
}
