"""The built-in recipes. Each is an env and a budget for the recommended settings, or says why it needs more."""

from typing import Any

from sb3_goalgan.experiments.recipe import Recipe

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
#: In the ant's own frame, one gait serves every heading.
_ANT_FRAME = {"policy_kwargs": {"features_extractor_class": "sb3_goalgan.hindsight:AntFeatures"}}
_ANT_ON_POLICY = {
    "learner": _ANT_FRAME,
    # As in Florensa et al., the curriculum never sees the env's own goals, and tests have the policy's own noise.
    "curriculum": {"task_share": 0.0},
    "test_rollouts": 3,
    "test_deterministic": False,
}
_ANT_OFF_POLICY = {
    "learner": {
        **_ANT_FRAME,
        # A sixth of the rule's updates, since this simulator's steps are cheap beside them.
        "gradient_steps": 42,
    }
}


def _goal_task(task: str, env_id: str, algorithm: str, steps: int, eval_every: int, **more: Any) -> Recipe:
    fields: dict[str, Any] = {"n_envs": 8, "recommended": True} | more
    return Recipe(f"{task}-{algorithm}", env_id, algorithm, steps, eval_every=eval_every, **fields)


def _point_nd(n_dims: int) -> Recipe:
    return _goal_task(
        f"point-{n_dims}d",
        "sb3_goalgan/PointND-v0",
        "ppo",
        800_000,
        50_000,
        env={"n_dims": n_dims},
        n_envs=16,
        # One step moves the point by a small part of the tolerance.
        action_repeat=10,
        # An episode is then only 20 actions, and the best policy is simple: short rollouts, and one layer.
        learner={
            "n_steps": 20,
            "batch_size": 64,
            "policy_kwargs": {"net_arch": [128], "activation_fn": "torch.nn:Tanh"},
        },
        # In many dimensions a rarely visited state is seldom hit again, so the goals start easy and stay near old ones.
        sampler_options={"frontier": 0.1, "start": "radius", "start_radius": 1.5, "n_old_goals": 200},
    )


def _ant(task: str, env: str, algorithm: str, steps: int, **more: Any) -> Recipe:
    fields = (
        {"n_envs": 128, "test_horizon": 400}
        | (_ANT_ON_POLICY if algorithm in ("ppo", "trpo") else _ANT_OFF_POLICY)
        | more
    )
    return _goal_task(task, f"sb3_goalgan/{env}-v0", algorithm, steps, 500_000, **fields)


def _scene(task: str, env_id: str, steps: int, eval_every: int, **more: Any) -> Recipe:
    return Recipe(f"{task}-sacx", env_id, "sacx", steps, 16, eval_every, sampler=None, test="success", **more)


#: Section 4.5 of the thesis, with a policy that sees the goal. What that section leaves open is our choice.
_THESIS = Recipe(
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
    curriculum={"task_share": 0.0, "round_episodes": 500, "n_label_goals": 100, "n_label_rollouts": 1},
    n_label_envs=50,
)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        _goal_task(
            "point-spiral",
            "sb3_goalgan/PointSpiral-v0",
            "ppo",
            3_000_000,
            200_000,
            n_envs=128,
            # Sines tell the sides of a thin wall apart, and entropy keeps the policy trying each next turn.
            learner={"policy_kwargs": {"features_extractor_kwargs": {"n_frequencies": 3}}, "ent_coef": 0.02},
        ),
        _goal_task("point-spiral", "sb3_goalgan/PointSpiral-v0", "ddpg", 200_000, 10_000),
        _goal_task("point-multipath", "sb3_goalgan/PointMultiPath-v0", "ddpg", 200_000, 10_000),
        *map(_point_nd, range(2, 7)),
        _ant("ant-umaze", "AntUMaze", "ppo", 9_500_000),
        _ant("ant-umaze", "AntUMaze", "trpo", 12_000_000),
        _ant("ant-umaze", "AntUMaze", "ddpg", 7_500_000, action_repeat=2),
        _ant("ant-umaze", "AntUMaze", "sac", 7_500_000, action_repeat=2),
        _ant("ant-umaze-large", "AntUMazeLarge", "ddpg", 9_000_000, test_horizon=None),
        _THESIS,
        _ant("ant-free", "AntFree", "ppo", 3_000_000),
        _goal_task(
            "point-maze-large",
            "gymnasium_robotics:PointMaze_Large-v3",
            "sac",
            300_000,
            20_000,
            env={"maze_map": [[cell if cell == "r" else int(cell) for cell in row] for row in _LARGE_MAZE.split()]},
        ),
        _goal_task("fetch-push", "gymnasium_robotics:FetchPush-v4", "sac", 100_000, 10_000, test="success"),
        _scene("lift", "sb3_goalgan/Lift-v0", 120_000, 20_000),
        _scene("stack", "sb3_goalgan/Stack-v0", 250_000, 25_000),
        _scene("cleanup", "sb3_goalgan/CleanUp-v0", 1_500_000, 50_000),
        _scene(
            "fetch-pick",
            "gymnasium_robotics:FetchPickAndPlace-v4",
            250_000,
            25_000,
            # This env offers no scene of its own.
            learner={"auxiliary_rewards": "sb3_goalgan.experiments.fetch_auxiliaries:SCENE"},
        ),
    )
}
