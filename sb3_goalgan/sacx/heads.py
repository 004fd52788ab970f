"""Keep each task's weights with its name. The networks know a task only by its place."""

import copy
import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.save_util import load_from_zip_file, open_path

from sb3_goalgan.sacx.tasks import sources_of

Parameters = dict[str, Any]
_HEADS = [f"{network}.{part}" for network in ("actor", "critic", "critic_target") for part in ("weight", "bias")]
#: Their first row is over all states.
_STATISTICS = [f"standardiser.{name}" for name in ("counts", "means", "spreads")]


def name_heads(parameters: Parameters, tasks: Sequence[str]) -> Parameters:
    """Note the tasks in the policy's metadata, which torch keeps through copying and saving."""
    parameters["policy"]._metadata[""]["tasks"] = list(tasks)
    return parameters


def read_parameters(source: str | Path | io.BufferedIOBase, device: th.device | str) -> Parameters:
    """Return the parameters in a model's zip, named. Nothing but tensors is unpickled."""
    saved = open_path(source, "r", suffix="zip")
    _, parameters, _ = load_from_zip_file(saved, device=device, load_data=False)
    with zipfile.ZipFile(saved) as archive:
        tasks = json.loads(archive.read("data")).get("tasks")
    if saved is not source:
        saved.close()
    return parameters if tasks is None else name_heads(parameters, tasks)


def in_order(parameters: Parameters, tasks: Sequence[str]) -> Parameters:
    """Return the parameters with their heads in the order of ``tasks``. Unnamed ones are taken to be in it."""
    saved = getattr(parameters.get("policy"), "_metadata", {}).get("", {}).get("tasks", list(tasks))
    if saved == list(tasks):
        return parameters
    if set(saved) != set(tasks):
        raise ValueError(
            f"The parameters are for the tasks {saved}, but this model has {list(tasks)}. Use the same auxiliaries, "
            "or SACX.load(path, auxiliary_rewards=...) to add or drop some."
        )
    return select(parameters, sources_of(tasks, saved))


def select(parameters: Parameters, sources: np.ndarray) -> Parameters:
    """Return the parameters with the heads ``sources``, in that order. A -1 gives a blank one."""

    def pick(tensor: th.Tensor, rows: np.ndarray = sources) -> th.Tensor:
        return th.cat([tensor, th.zeros_like(tensor[:1])])[rows]

    parameters = copy.deepcopy(parameters)
    policy = parameters["policy"]
    for key in policy.keys() & _HEADS:
        policy[key] = pick(policy[key])
    for key in policy.keys() & _STATISTICS:
        policy[key] = pick(policy[key], np.r_[0, sources + (sources >= 0)])
    for name in parameters.keys() - {"policy"}:
        for moments in parameters[name]["state"].values():
            # Only the heads' parameters have three axes.
            moments.update({key: pick(value) for key, value in moments.items() if getattr(value, "ndim", 0) == 3})
    policy._metadata[""].pop("tasks", None)
    return parameters
