"""A finished run's policy as ONNX."""

import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from torch import nn

from sb3_goalgan import files
from sb3_goalgan.callbacks.success import acting_with
from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.evaluate import load_run
from sb3_goalgan.experiments.recipe import Recipe

#: The check plays this many steps in each of this many envs.
N_STEPS, N_ENVS = 50, 4
#: As a share of the action's range.
TOLERANCE = 1e-4
_PLAIN = "observation"


class _Predict(nn.Module):
    """Deterministic ``predict`` for a batch, in torch alone."""

    def __init__(self, policy: BasePolicy, keys: list[str]) -> None:
        super().__init__()
        self.policy, self.keys = policy, keys

    def forward(self, *parts: th.Tensor) -> th.Tensor:
        policy, space = self.policy, self.policy.action_space
        is_dict = isinstance(policy.observation_space, gym.spaces.Dict)
        actions = policy._predict(dict(zip(self.keys, parts, strict=True)) if is_dict else parts[0], deterministic=True)
        actions = actions.reshape(-1, *(space.shape or ()))
        if not isinstance(space, gym.spaces.Box):
            return actions
        low, high = (th.as_tensor(bound, dtype=actions.dtype) for bound in (space.low, space.high))
        return low + (actions + 1) / 2 * (high - low) if policy.squash_output else actions.clamp(low, high)


def export(folder: Path, out: Path, task: str | None = None) -> float:
    """Write the policy of the run in ``folder`` to ``out``, and return its greatest difference from ``predict``.

    :param task: Replaces the recipe's ``test_task``
    """
    if out.suffix.lower() != ".onnx":
        raise ValueError(f"{out} is not named as an ONNX file. Give a name that ends in .onnx.")
    try:
        import onnx  # noqa: F401  # torch writes with it.
        import onnxruntime
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"`export` needs {error.name}. Install it: pip install onnx onnxruntime") from error
    recipe, model = load_run(folder, task)
    files.make_folder(out.parent)
    with acting_with(model, recipe.test_task), files.atomic(out) as scratch:
        inputs, expected = _play(model, recipe)
        try:
            # The trace sees a batch of another size than the check, so a size that it took for fixed would show.
            _write(model.policy, {key: part[:2] for key, part in inputs.items()}, scratch)
            session = onnxruntime.InferenceSession(str(scratch))
            (actions,) = session.run(None, {used.name: inputs[used.name] for used in session.get_inputs()})
        except Exception as error:  # ONNX Runtime's errors have no common class.
            raise ValueError(f"This policy cannot be exported: {str(error).splitlines()[0]}. Use model.zip.") from error
        space = model.action_space
        spans = space.high - space.low if isinstance(space, gym.spaces.Box) else 1
        if not (difference := float(np.max(np.abs(actions - expected) / spans))) <= TOLERANCE:
            raise ValueError(
                f"The ONNX policy differs from `predict` by {difference:.2g} of the action's range, so it was not "
                "written. A part of this policy cannot be traced; use model.zip."
            )
    return difference


def _play(model: BaseAlgorithm, recipe: Recipe) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return observations that the policy really meets, by key, and its actions there."""
    env = build.make_env(recipe, N_ENVS)
    env.seed(0)
    obs: Any = env.reset()
    seen, actions = [], []
    for _ in range(N_STEPS):
        seen.append(obs if isinstance(obs, dict) else {_PLAIN: obs})
        actions.append(model.predict(obs, deterministic=True)[0])
        obs = env.step(actions[-1])[0]
    env.close()
    batches = {key: np.concatenate([step[key] for step in seen]) for key in seen[0]}
    # SB3 moves an image's channels to the front.
    tensors = model.policy.obs_to_tensor(batches if isinstance(obs, dict) else batches[_PLAIN])[0]
    parts = tensors if isinstance(tensors, dict) else {_PLAIN: tensors}
    return {key: part.contiguous().numpy() for key, part in parts.items()}, np.concatenate(actions)


def _write(policy: BasePolicy, example: dict[str, np.ndarray], path: Path) -> None:
    policy.set_training_mode(False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer doubts every branch on a trained constant. The check decides.
        th.onnx.export(
            _Predict(policy, [*example]),
            tuple(map(th.as_tensor, example.values())),
            str(path),
            input_names=[*example],
            output_names=["action"],
            dynamic_axes={name: {0: "batch"} for name in (*example, "action")},
            opset_version=17,
            dynamo=False,
        )
