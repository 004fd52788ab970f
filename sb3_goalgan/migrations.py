"""Everything that opens the files of earlier releases: where classes have moved, and how their state has changed."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

#: Pickles, and filters of warnings, name the module of each class.
MOVED = {
    f"sb3_goalgan.{old}": f"sb3_goalgan.{new}"
    for old, new in {
        "callbacks.advice": "curriculum.advice",
        "hindsight.ant_features": "envs.ant_features",
        "hindsight.buffer": "replay.buffer",
        "hindsight.features": "learners.features",
        "hindsight.noise": "learners.noise",
        "hindsight.policy": "learners.policy",
        "trajectories": "replay.trajectories",
    }.items()
}


class _MovedModules:
    """An import hook that answers an old path with the contents of the new one."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        contents = vars(import_module(MOVED[module.__name__]))
        vars(module).update({name: value for name, value in contents.items() if not name.startswith("__")})


def install() -> None:
    sys.meta_path.append(_MovedModules())  # type: ignore[arg-type]


def upgrade_curriculum(saved: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the env's survey, and neither distances to its goals nor which episodes began solved."""
    if saved["format_version"] > 1:
        return saved
    tolerance = saved["space"]["tolerance"]
    pending = [
        {**part, "solved_at_start": np.linalg.norm((part["paths"][:, 0] - part["goals"]) / tolerance, axis=1) <= 1}
        for part in saved["pending"]
    ]
    steering = {
        "goals": saved["survey"]["task_goals"],
        "distances": np.where(saved["task_reached"], 0, np.inf),
        "successes": saved["task_successes"],
    }
    recent = {"goals": saved["recent_goals"], "successes": saved["recent_successes"]}
    sampler = saved["sampler"] | ({"n_failed_rounds": 0} if "gan" in saved["sampler"] else {})
    saved = {**saved, "sampler": sampler}
    return {**saved, "pending": pending, "steering": steering, "recent": recent, "visits": {}}


def upgrade_hindsight_buffer(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept no rewards. NaN stands for them, and replays as what that release gave: ``compute_reward``."""
    if state["format_version"] > 1:
        return state
    state, columns = dict(state), state["_store"].columns
    columns["_reward"] = np.full(len(columns["_terminated"]), np.nan, dtype=np.float32)
    columns["_reported"] = columns.pop("_at_goal")
    for key in ("achieved_goal", "desired_goal"):
        columns[key] = columns[key].astype(state["observation_space"][key].dtype)
    del state["_ended_minus_continued"], state["_n_dims"]
    return {"_gamma": state.pop("gamma"), **state, "copy_info_dict": None, "format_version": 2}


def upgrade_goal_features(weights: dict[str, Any], prefix: str, *_: Any) -> None:
    """The first ``GoalFeatures`` knew no angles."""
    if prefix + "tolerance" in weights:
        weights.setdefault(prefix + "periods", weights[prefix + "tolerance"].clone().zero_())


def upgrade_reward_scales(state: dict[str, Any], n_records: int) -> dict[str, Any]:
    """SAC-X's first scales held only their two bounds, which count as usual rewards."""
    if "middle" in state:
        return state
    lowest, highest = state["lowest"], state["highest"]
    records = np.tile(np.stack([-lowest, highest]), (2, n_records, 1, 1))
    readings = {"is_reading": np.zeros(len(lowest), dtype=bool), "_moments": np.zeros((5, len(lowest)))}
    return {**state, **readings, "_records": records, "middle": (lowest + highest) / 2, "_age": 0}


def upgrade_sacx_buffer(state: dict[str, Any], discoveries_class: type) -> dict[str, Any]:
    """Format 1 kept its discoveries itself, in rings of (env, row, first row), without what they paid."""
    if state["format_version"] > 1:
        return state
    state = {**state, "format_version": 2, "hindsight": None, "curriculum_goals": None}
    store, rings, counts = (state.pop(name) for name in ("_store", "_discoveries", "_n_discoveries"))
    del state["_discovered_in"]
    discoveries = discoveries_class(len(rings), store.n_envs)
    for task, (ring, count) in enumerate(zip(rings, counts, strict=True)):
        for env, row, first_row in np.roll(ring[:count], -count, axis=0):
            discoveries.append(task, env, row, first_row, store.take("_rewards", store.locate(env, row))[task])
    return {**state, "store": store, "discoveries": discoveries}


def upgrade_recipe(recipe: dict[str, Any], version: int) -> dict[str, Any]:
    """In a run folder of format 1, SAC-X had other defaults, and the tabletop offered its ladder."""
    if version > 1 or recipe.get("algorithm") != "sacx":
        return recipe
    env, learner = recipe.get("env", {}), {"gamma": 0.95, "scheduler": "learned", **recipe.get("learner", {})}
    if str(recipe.get("env_id")).endswith(tuple(f"sb3_goalgan/{name}-v0" for name in ("Lift", "Stack", "CleanUp"))):
        env = {**env, "auxiliaries": "ladder"}
    return {**recipe, "env": env, "learner": learner}
