"""A policy for stock DDPG and TD3 that keeps learning from sparse rewards."""

from typing import Any

import gymnasium as gym
import torch as th
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.td3.policies import Actor, TD3Policy
from torch import nn

from sb3_goalgan.arguments import check_number
from sb3_goalgan.hindsight.features import GoalFeatures

#: Bounded values start at sigmoid(-2) = 0.12 of their range: most goals begin out of reach.
_INITIAL_LOGIT = -2.0


def _mlp(n_inputs: int, n_outputs: int, widths: list[int], activation_fn: type[nn.Module]) -> nn.Sequential:
    layers = create_mlp(n_inputs, n_outputs, widths, activation_fn, post_linear_modules=[nn.LayerNorm])
    with th.no_grad():
        for weights in layers[-1].parameters():
            weights.mul_(0.05)
    return nn.Sequential(*layers)


class StableCritic(nn.Module):
    """Stands in for SB3's ``ContinuousCritic``. TD3's critic loss calls ``forward``; its actor loss, ``q1_forward``."""

    value_range: th.Tensor

    def __init__(self, policy: "StablePolicy", features_extractor: BaseFeaturesExtractor) -> None:
        super().__init__()
        self.features_extractor = features_extractor
        self.action_penalty = policy.action_penalty
        self._extract = policy.extract_features
        n_inputs = features_extractor.features_dim + gym.spaces.flatdim(policy.action_space)
        shape: dict[str, Any] = policy.critic_kwargs
        self.q_networks = nn.ModuleList(
            _mlp(n_inputs, 1, shape["net_arch"], policy.activation_fn) for _ in range(shape["n_critics"])
        )
        self.register_buffer("value_range", th.tensor(policy.value_range or (0.0, 0.0)))

    @property
    def is_bounded(self) -> bool:
        lowest, highest = self.value_range.tolist()
        return lowest < highest

    def set_training_mode(self, mode: bool) -> None:
        self.training = mode

    def forward(self, obs: PyTorchObs, actions: th.Tensor) -> tuple[th.Tensor, ...]:
        features = self._extract(obs, self.features_extractor)
        inputs = th.cat([features, actions], dim=1)
        return tuple(self._to_value(network(inputs)) for network in self.q_networks)

    def q1_forward(self, obs: PyTorchObs, actions: th.Tensor) -> th.Tensor:
        """Return the actor's objective."""
        with th.no_grad():
            features = self._extract(obs, self.features_extractor)
        # The actor's update has no use for the gradients of the critic's weights.
        network = self.q_networks[0].requires_grad_(False)
        objective = network(th.cat([features, actions], dim=1))
        network.requires_grad_(True)
        if self.is_bounded:
            # The logarithm counts steps to the goal, so that far goals pull as hard as near ones.
            objective = nn.functional.logsigmoid(objective + _INITIAL_LOGIT)
        # About a^2 for small actions, but unlike a^2 it still pushes back where tanh is flat.
        return objective + self.action_penalty * th.log1p(-0.9999 * actions.square()).mean(1, keepdim=True)

    def _to_value(self, outputs: th.Tensor) -> th.Tensor:
        if not self.is_bounded:
            return outputs
        # The gradient skips the sigmoid, which turns TD3's squared error into a cross-entropy.
        shares = th.sigmoid(outputs.detach() + _INITIAL_LOGIT) + (outputs - outputs.detach())
        return th.lerp(self.value_range[0], self.value_range[1], shares)


class StablePolicy(TD3Policy):
    """For ``policy=`` of DDPG and TD3 on a goal env: LayerNorm, an action penalty and bounded values.

    It takes the arguments of SB3's ``TD3Policy``, with :class:`~sb3_goalgan.GoalFeatures` and two layers of 128 units
    as defaults, and these:

    :param action_penalty: Weight of a penalty on the actor that grows without limit as an action nears its bound
    :param value_range: The least and the greatest possible return. Values, and so targets, stay within it. With a
        sparse reward and :class:`~sb3_goalgan.HindsightReplayBuffer`, a curriculum callback supplies it.
    """

    critic: StableCritic  # type: ignore[assignment]
    critic_target: StableCritic  # type: ignore[assignment]

    def __init__(
        self,
        observation_space: gym.Space,
        action_space: gym.spaces.Box,
        lr_schedule: Schedule,
        *,
        action_penalty: float = 0.003,
        value_range: tuple[float, float] | None = None,
        **kwargs: Any,
    ) -> None:
        self.action_penalty = check_number("action_penalty", action_penalty)
        self.value_range = None if value_range is None else (float(value_range[0]), float(value_range[1]))
        if self.value_range is not None and not self.value_range[0] < self.value_range[1]:
            raise ValueError(
                f"`value_range` is {value_range}. Give (least, greatest), with the least below the greatest."
            )
        if kwargs.get("share_features_extractor"):
            raise ValueError("StablePolicy does not support `share_features_extractor`. Leave it False.")
        defaults: dict[str, Any] = {"features_extractor_class": GoalFeatures, "net_arch": [128, 128]}
        if "optimizer_class" not in kwargs:
            defaults["optimizer_kwargs"] = {"fused": True}
        super().__init__(observation_space, action_space, lr_schedule, **defaults | kwargs)

    def set_value_range(self, lowest: float, highest: float) -> None:
        for critic in (self.critic, self.critic_target):
            critic.value_range.copy_(th.tensor([lowest, highest]))

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> Actor:
        actor = super().make_actor(features_extractor)
        n_actions = gym.spaces.flatdim(self.action_space)
        actor.mu = _mlp(actor.features_dim, n_actions, actor.net_arch, self.activation_fn).append(nn.Tanh())
        return actor.to(self.device)

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> StableCritic:  # type: ignore[override]
        return StableCritic(self, self.make_features_extractor()).to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = ("action_penalty", "value_range")
        return {**super()._get_constructor_parameters(), **{name: getattr(self, name) for name in own}}
