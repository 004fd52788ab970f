"""Where the curriculum touches the stock model."""

import numpy as np
from stable_baselines3 import DQN, TD3, HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from sb3_goalgan.curriculum import Curriculum
from sb3_goalgan.curriculum.options import Pace
from sb3_goalgan.goals import EnvFacts
from sb3_goalgan.learners.features import GoalFeatures
from sb3_goalgan.learners.measured_features import MeasuredFeatures
from sb3_goalgan.learners.measuring_buffer import MeasuringBuffer, stride_for
from sb3_goalgan.replay.buffer import HindsightReplayBuffer
from sb3_goalgan.sacx import SACX
from sb3_goalgan.sacx.buffers import SACXBuffer
from sb3_goalgan.sacx.goals import start_hindsight
from sb3_goalgan.wrappers.vec_envs import action_repeat_of


def prepare(model: BaseAlgorithm, facts: EnvFacts) -> None:
    """Tell this package's parts of the model what they were built without. A trained network keeps its inputs."""
    buffer = getattr(model, "replay_buffer", None)
    if isinstance(buffer, HindsightReplayBuffer) and isinstance(model, OffPolicyAlgorithm) and model.env is not None:
        buffer.serve(model)
        buffer.set_env(model.env)  # It may have been built before the env had facts.
    if isinstance(model, SACX):
        start_hindsight(model, may_survey=False)
    if not model._n_updates and hasattr(model.policy, "modules"):
        for module in model.policy.modules():
            if isinstance(module, GoalFeatures) and not module.has_scale:
                module.set_scale(facts.space)


def restart_episodes(model: BaseAlgorithm) -> None:
    """Reset the training envs as ``learn`` does, so that the first episodes already have curriculum goals."""
    assert model.env is not None
    if (normaliser := model.get_vec_normalize_env()) is not None:
        training, normaliser.training = normaliser.training, False  # It has counted these starts.
    if model.env.has_attr("allow_early_resets"):  # A Monitor may have been told to refuse those.
        model.env.env_method("set_wrapper_attr", "needs_reset", True)
    model._last_obs = model.env.reset()  # type: ignore[assignment]
    model._last_episode_starts = np.ones(model.env.num_envs, dtype=bool)
    if normaliser is not None:
        normaliser.training, model._last_original_obs = training, normaliser.get_original_obs()
    buffer = getattr(model, "replay_buffer", None)
    if type(buffer) is HerReplayBuffer and (buffer._current_ep_start != buffer.pos).any():
        buffer.truncate_last_trajectory()


def pace_of(model: BaseAlgorithm) -> Pace | None:
    """Return what the learner has measured, if it was built by ``recommended`` and relabels."""
    if not isinstance(buffer := getattr(model, "replay_buffer", None), MeasuringBuffer):
        return None
    assert model.env is not None
    return Pace(stride_for(buffer.horizon) * action_repeat_of(model.env), buffer.goal_is_object)


def is_recommended_on_policy(model: BaseAlgorithm) -> bool:
    extractor = getattr(model.policy, "features_extractor", None)
    return isinstance(extractor, MeasuredFeatures) and extractor.measures_itself


def share_round(model: BaseAlgorithm, curriculum: Curriculum) -> None:
    """Let the sampler choose some of the hindsight goals, as chapter 5 of the thesis proposes."""
    if isinstance(buffer := getattr(model, "replay_buffer", None), HindsightReplayBuffer | SACXBuffer):
        buffer.curriculum_goals = curriculum.goals
    if isinstance(buffer, MeasuringBuffer):
        buffer.task_success = curriculum.task_success


def saturated_share(model: BaseAlgorithm) -> float | None:
    """Return the share of a deterministic actor's outputs that sit at their limits, on the current observations."""
    if not isinstance(model, TD3) or model._last_obs is None:
        return None
    actions, _ = model.policy.predict(model._last_obs, deterministic=True)
    return float(np.mean(np.abs(model.policy.scale_action(actions)) > 0.99))


def is_mixed(model: BaseAlgorithm, env: int) -> bool:
    """Whether the episode that has just ended in ``env`` was partly played by a policy that ignores the goal."""
    return isinstance(model, SACX) and model.schedules is not None and model.schedules.is_mixed(env)


def is_warming_up(model: BaseAlgorithm) -> bool:
    """Whether actions are still random, and so say nothing about the policy."""
    return model.num_timesteps <= getattr(model, "learning_starts", 0)


def is_deterministic(model: BaseAlgorithm) -> bool:
    """Whether the policy repeats itself exactly when asked to explore. DDPG is a TD3."""
    return isinstance(model, TD3 | DQN) or model.use_sde
