"""Where the curriculum touches the stock model."""

import numpy as np
from stable_baselines3 import DQN, TD3, HerReplayBuffer
from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_goalgan.goals import GoalSurvey
from sb3_goalgan.hindsight import GoalFeatures, HindsightReplayBuffer, StablePolicy


def restart_episodes(model: BaseAlgorithm) -> None:
    """Reset the training envs as ``learn`` does, so that the first episodes already have curriculum goals."""
    assert model.env is not None
    model._last_obs = model.env.reset()  # type: ignore[assignment]
    model._last_episode_starts = np.ones(model.env.num_envs, dtype=bool)
    if (normaliser := model.get_vec_normalize_env()) is not None:
        model._last_original_obs = normaliser.get_original_obs()
    buffer = getattr(model, "replay_buffer", None)
    if type(buffer) is HerReplayBuffer and (buffer._current_ep_start != buffer.pos).any():
        buffer.truncate_last_trajectory()


def rebind_buffer(model: BaseAlgorithm) -> None:
    """After ``set_env`` a hindsight buffer would go on asking the old env for rewards."""
    buffer = getattr(model, "replay_buffer", None)
    if isinstance(buffer, HindsightReplayBuffer) and model.env is not None and buffer.env is not model.env:
        buffer.set_env(model.env)


def supply_scales(model: BaseAlgorithm, survey: GoalSurvey) -> None:
    """Give this package's networks the scales that they were built without. A trained network keeps its inputs."""
    if model._n_updates or not hasattr(model.policy, "modules"):
        return
    for module in model.policy.modules():
        if isinstance(module, GoalFeatures) and not module.has_scale:
            module.set_scale(survey.space)
    policy, buffer, normaliser = model.policy, getattr(model, "replay_buffer", None), model.get_vec_normalize_env()
    if isinstance(policy, StablePolicy) and isinstance(buffer, HindsightReplayBuffer) and not policy.critic.is_bounded:
        rewards_are_raw = not buffer.progress_weight and not (normaliser and normaliser.norm_reward)
        gamma = model.gamma  # type: ignore[attr-defined]
        if survey.reward_range is not None and rewards_are_raw and gamma < 1:
            miss, hit = survey.reward_range
            returns = (0.0, miss / (1 - gamma), hit if buffer.ends_at_goal else hit / (1 - gamma))
            policy.set_value_range(min(returns), max(returns))


def share_goals(model: BaseAlgorithm, goals: np.ndarray) -> None:
    """Let the sampler choose some of the hindsight goals, as chapter 5 of the thesis proposes."""
    if isinstance(buffer := getattr(model, "replay_buffer", None), HindsightReplayBuffer):
        buffer.curriculum_goals = goals


def saturated_share(model: BaseAlgorithm) -> float | None:
    """Return the share of a deterministic actor's outputs that sit at their limits, on the current observations."""
    if not isinstance(model, TD3) or model._last_obs is None:
        return None
    actions, _ = model.policy.predict(model._last_obs, deterministic=True)
    return float(np.mean(np.abs(model.policy.scale_action(actions)) > 0.99))


def is_warming_up(model: BaseAlgorithm) -> bool:
    """Whether actions are still random, and so say nothing about the policy."""
    return model.num_timesteps <= getattr(model, "learning_starts", 0)


def is_deterministic(model: BaseAlgorithm) -> bool:
    """Whether the policy repeats itself exactly when asked to explore. DDPG is a TD3."""
    return isinstance(model, TD3 | DQN) or model.use_sde
