"""Train the variants of a recipe that the manual compares.

python benchmarks/variants.py spiral-ablation --seeds 3000 4000 5000
"""

from pathlib import Path

import tyro

from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.sweep import sweep
from sb3_goalgan.wrappers.vec_envs import VecGoalEnv

SPIRAL, ANT, THESIS = (RECIPES[name] for name in ("point-spiral-ddpg", "ant-umaze-ddpg", "ant-umaze-thesis"))
STOCK_FEATURES = "stable_baselines3.common.torch_layers:CombinedExtractor"


def _for_stock_policy(networks):
    return {name: value for name, value in networks.items() if name != "action_penalty"}


def spiral_ablation():
    """From the thesis's settings to ours. Each step keeps the changes before it."""
    ours = SPIRAL.learner
    recipe = THESIS.changed(
        {
            **{name: getattr(SPIRAL, name) for name in ("env_id", "n_envs")},
            **{f"learner.{name}": ours[name] for name in ("train_freq", "gradient_steps", "learning_starts")},
            "steps": 120_000,
            "eval_every": 40_000,
            # The thesis's round of 500 episodes would be longer than this whole budget.
            "curriculum": {"task_share": 0.0, "round_episodes": 50, "n_label_goals": 10, "n_label_rollouts": 1},
            "n_label_envs": 10,
        }
    )
    tuning = ("buffer_size", "batch_size", "tau", "gamma", "learning_rate", "action_noise")
    networks = ours["policy_kwargs"]
    steps = {
        "thesis": {},
        "labels from training episodes": {
            "n_label_envs": 0,
            "curriculum": {**SPIRAL.curriculum, "explore_after_goal": False},
        },
        "buffer size, tau, noise and rates": {f"learner.{name}": ours[name] for name in tuning},
        "hindsight replay": {"learner.replay_buffer_class": ours["replay_buffer_class"]},
        "StablePolicy and goal features": {"learner.policy": ours["policy"], "learner.policy_kwargs": networks},
        "3-step returns": {"learner.replay_buffer_kwargs": ours["replay_buffer_kwargs"]},
        "exploring after the goal": {"curriculum.explore_after_goal": True},
        "frontier sampler": {"sampler": "goal-gan", "sampler_options": SPIRAL.sampler_options},
    }
    for number, (name, changes) in enumerate(steps.items()):
        recipe = recipe.changed({**changes, "name": f"{number} {'+ ' if number else ''}{name}"})
        yield recipe
        if name == "hindsight replay":
            yield from _halves_of_our_networks(recipe, number)


def _halves_of_our_networks(recipe, number):
    """Side branches, which no later step builds on."""
    networks = SPIRAL.learner["policy_kwargs"]
    plain_inputs = {
        **networks,
        "features_extractor_class": STOCK_FEATURES,
        "features_extractor_kwargs": {},
    }
    for name, policy, arguments in (
        ("a + goal features alone", "MultiInputPolicy", _for_stock_policy(networks)),
        ("b + StablePolicy alone", SPIRAL.learner["policy"], plain_inputs),
    ):
        yield recipe.changed({"name": f"{number}{name}", "learner.policy": policy, "learner.policy_kwargs": arguments})


def spiral_peer():
    """Stock DDPG, HerReplayBuffer and the env's own uniform goals, with our widths, batch size and update ratio."""
    kept = {name: value for name, value in SPIRAL.learner.items() if name not in ("policy", "replay_buffer_kwargs")}
    stock = {"replay_buffer_class": "stable_baselines3:HerReplayBuffer", "policy_kwargs": {"net_arch": [128, 128]}}
    learner = {**kept, **stock, "learning_starts": 6400, "learning_rate": 1e-3}
    yield SPIRAL.changed(
        {"name": "stock DDPG + HER", "sampler": None, "learner": learner, "steps": 400_000, "stop_at": 0.7}
    )


def ant_ablation():
    """Our recipe with one change undone, on a budget of 1M steps."""
    base = ANT.changed({"steps": 1_000_000, "eval_every": 250_000})
    stock_networks = _for_stock_policy(base.learner["policy_kwargs"])
    undone = {
        "all changes": {},
        "sparse reward only": {"learner.replay_buffer_kwargs.progress_weight": 0.0},
        "stock policy": {"learner.policy": "MultiInputPolicy", "learner.policy_kwargs": stock_networks},
        "one-step returns": {"learner.replay_buffer_kwargs.n_steps": 1},
        "no relabelling": {
            "learner.replay_buffer_kwargs.future_share": 0.0,
            "learner.replay_buffer_kwargs.curriculum_share": 0.0,
        },
        "stock features": {"learner.policy_kwargs.features_extractor_class": STOCK_FEATURES},
        "SAC in place of DDPG": {"algorithm": "sac", "learner": RECIPES["ant-umaze-sac"].learner},
    }
    return [base.changed({**changes, "name": name}) for name, changes in undone.items()]


def _beside_stock_her(recipe, suffix=""):
    """Our recipe, and the same learner with HerReplayBuffer and no curriculum. Both stop at 0.8."""
    ours = recipe.changed({"name": recipe.name + suffix, "stop_at": 0.8})
    # A curriculum gives the networks these bounds; the peer gets them as arguments.
    space = VecGoalEnv(build.make_env(ours, 1)).survey_goals().space
    bounds = {key: getattr(space, key).round(3).tolist() for key in ("low", "high", "tolerance")}
    peer = {
        "name": "stock SAC + HER" + suffix,
        "learner.replay_buffer_class": "stable_baselines3:HerReplayBuffer",
        "learner.replay_buffer_kwargs": {},
        **{f"learner.policy_kwargs.features_extractor_kwargs.{key}": value for key, value in bounds.items()},
    }
    return [ours, ours.changed(peer).with_sampler(None)]


def maze_peer():
    plain = RECIPES["point-maze-large-sac"]
    repeated = plain.changed(
        {
            "action_repeat": 5,
            "learner.gamma": 0.99,
            "learner.replay_buffer_kwargs": {"gamma": 0.99, "n_steps": 5},
            "learner.learning_starts": 1600,
            "learner.train_freq": 4,
            "learner.gradient_steps": 8,
        }
    )
    return _beside_stock_her(plain) + _beside_stock_her(repeated, ", repeat 5")


def push_peer():
    return _beside_stock_her(RECIPES["fetch-push-sac"])


STUDIES = {
    study.__name__.replace("_", "-"): study
    for study in (spiral_ablation, spiral_peer, ant_ablation, maze_peer, push_peer)
}


def main(
    study: str, /, seeds: tuple[int, ...] = (3000, 4000, 5000), out: Path = Path("runs"), workers: int = 2
) -> None:
    for folder, failure in sweep(STUDIES[study](), seeds, out / study, workers):
        print(folder, failure or "finished", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
