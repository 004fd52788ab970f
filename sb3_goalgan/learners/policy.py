"""A policy for stock DDPG and TD3 that keeps learning from sparse rewards."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import torch as th
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.td3.policies import Actor, TD3Policy
from torch import nn

from sb3_goalgan.arguments import check_number
from sb3_goalgan.goals import GOAL_KEYS
from sb3_goalgan.learners.features import GoalFeatures
from sb3_goalgan.learners.measured_features import MeasuredFeatures
from sb3_goalgan.networks import Layers, QuickAdam
from sb3_goalgan.replay.batches import FeaturedObservations


def _features(obs: PyTorchObs, extractor: BaseFeaturesExtractor, space: gym.Space, normalize_images: bool) -> th.Tensor:
    """As SB3's ``extract_features``, whose cast would round goals that lie far from the origin."""
    if isinstance(obs, FeaturedObservations) and obs.features is not None:
        return obs.features
    seen = preprocess_obs(obs, space, normalize_images)
    if type(extractor) in (GoalFeatures, MeasuredFeatures) and isinstance(obs, dict) and isinstance(seen, dict):
        seen |= {key: obs[key] for key in GOAL_KEYS if obs[key].dtype == th.float64}
    return extractor(seen)


class _ListedWeights(nn.Module):
    """TD3 walks the weights of four networks at every update."""

    def parameters(self, recurse: bool = True) -> Iterator[nn.Parameter]:
        if "_listed" not in vars(self):
            return super().parameters(recurse)
        return iter(vars(self)["_listed"])

    def list_weights(self) -> None:
        """Call it once the network is complete."""
        vars(self)["_listed"] = list(super().parameters())


class StableActor(_ListedWeights, Actor):
    def extract_features(self, obs: PyTorchObs, features_extractor: BaseFeaturesExtractor) -> th.Tensor:
        return _features(obs, features_extractor, self.observation_space, self.normalize_images)


class StableCritic(_ListedWeights):
    """Stands in for SB3's ``ContinuousCritic``. TD3's critic loss calls ``forward``; its actor loss, ``q1_forward``."""

    value_range: th.Tensor

    def __init__(self, policy: "StablePolicy", features_extractor: BaseFeaturesExtractor) -> None:
        super().__init__()
        self.features_extractor = features_extractor
        self.action_penalty, self.initial_logit = policy.action_penalty, policy.initial_logit
        self._extract = partial(_features, space=policy.observation_space, normalize_images=policy.normalize_images)
        n_inputs = features_extractor.features_dim + gym.spaces.flatdim(policy.action_space)
        shape: dict[str, Any] = policy.critic_kwargs
        self.q_networks = nn.ModuleList(
            policy.layers(n_inputs, 1, shape["net_arch"]) for _ in range(shape["n_critics"])
        )
        self.register_buffer("value_range", th.tensor(policy.value_range or (0.0, 0.0)))

    @property
    def is_bounded(self) -> bool:
        lowest, highest = self.value_range.tolist()
        return lowest < highest

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training:
            self.train(mode)

    def forward(self, obs: PyTorchObs, actions: th.Tensor) -> tuple[th.Tensor, ...]:
        inputs = th.cat([self._extract(obs, self.features_extractor), actions], dim=1)
        return tuple(self._to_value(network(inputs)) for network in self.q_networks)

    def q1_forward(self, obs: PyTorchObs, actions: th.Tensor) -> th.Tensor:
        """Return the actor's objective."""
        with th.no_grad():
            features = self._extract(obs, self.features_extractor)
        objective = self.q_networks[0](th.cat([features, actions], dim=1), frozen=True)
        if self.is_bounded:
            # The logarithm counts steps to the goal, so that far goals pull as hard as near ones.
            objective = nn.functional.logsigmoid(objective + self.initial_logit)
        # About a^2 for small actions, but unlike a^2 it still pushes back where tanh is flat.
        return objective + self.action_penalty * th.log1p(-0.9999 * actions.square()).mean(1, keepdim=True)

    def _to_value(self, outputs: th.Tensor) -> th.Tensor:
        lowest, highest = self.value_range.tolist()
        if lowest >= highest:
            return outputs
        logits = outputs.detach()
        values = (logits + self.initial_logit).sigmoid_().mul_(highest - lowest).add_(lowest)
        # The gradient skips the sigmoid, which turns TD3's squared error into a cross-entropy.
        return values.add(outputs - logits, alpha=highest - lowest) if outputs.requires_grad else values


class StablePolicy(TD3Policy):
    """For ``policy=`` of DDPG and TD3 on a goal env: LayerNorm, an action penalty and bounded values.

    It takes the arguments of SB3's ``TD3Policy``, with :class:`~sb3_goalgan.GoalFeatures` and two layers of 128 units
    as defaults, and these:

    :param action_penalty: Weight of a penalty on the actor that grows without limit as an action nears its bound
    :param value_range: The least and the greatest possible return. Values, and so targets, stay within it. With a
        sparse reward, :class:`~sb3_goalgan.HindsightReplayBuffer` finds it from the rewards and the discount.
    :param initial_logit: Bounded values start at the sigmoid of this, as a share of their range
    :param elementwise_affine: Whether each LayerNorm has weights of its own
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
        initial_logit: float = -2.0,
        elementwise_affine: bool = True,
        **kwargs: Any,
    ) -> None:
        self.action_penalty = check_number("action_penalty", action_penalty)
        self.value_range = None if value_range is None else (float(value_range[0]), float(value_range[1]))
        self.initial_logit, self.elementwise_affine = float(initial_logit), elementwise_affine
        if self.value_range is not None and not self.value_range[0] < self.value_range[1]:
            raise ValueError(
                f"`value_range` is {value_range}. Give (least, greatest), with the least below the greatest."
            )
        if kwargs.get("share_features_extractor"):
            raise ValueError("StablePolicy does not support `share_features_extractor`. Leave it False.")
        defaults: dict[str, Any] = {"features_extractor_class": GoalFeatures, "net_arch": [128, 128]}
        if "optimizer_kwargs" not in kwargs:
            defaults["optimizer_class"] = QuickAdam
        super().__init__(observation_space, action_space, lr_schedule, **defaults | kwargs)

    def follows_returns(self, may_start: bool) -> bool:
        """Whether the replay buffer should set the range of values. A critic that has learned unbounded stays so."""
        return self.value_range is None and (may_start or self.critic.is_bounded)

    def set_value_range(self, lowest: float, highest: float) -> None:
        for critic in (self.critic, self.critic_target):
            critic.value_range.copy_(th.tensor([lowest, highest]))

    def shared_features(self, obs: PyTorchObs) -> th.Tensor | None:
        """Return the features of ``obs`` if they are the same for all four networks, and so are needed only once."""
        extractor = self.actor.features_extractor
        if not isinstance(extractor, GoalFeatures) or next(extractor.parameters(), None) is not None:
            return None
        return self.actor.extract_features(obs, extractor)

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training or mode != self.actor.training:  # SB3 asks at every step.
            super().set_training_mode(mode)

    def layers(self, n_inputs: int, n_outputs: int, widths: list[int]) -> Layers:
        norm: Any = partial(nn.LayerNorm, elementwise_affine=self.elementwise_affine)
        layers = create_mlp(n_inputs, n_outputs, widths, self.activation_fn, post_linear_modules=[norm])
        with th.no_grad():
            for weights in layers[-1].parameters():
                weights.mul_(0.05)
        return Layers(*layers)

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> Actor:
        actor = StableActor(**self._update_features_extractor(self.actor_kwargs, features_extractor))
        n_actions = gym.spaces.flatdim(self.action_space)
        actor.mu = self.layers(actor.features_dim, n_actions, actor.net_arch).append(nn.Tanh())
        actor.list_weights()
        return actor.to(self.device)

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> StableCritic:  # type: ignore[override]
        critic = StableCritic(self, self.make_features_extractor())
        critic.list_weights()
        return critic.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = ("action_penalty", "value_range", "initial_logit", "elementwise_affine")
        return {**super()._get_constructor_parameters(), **{name: getattr(self, name) for name in own}}
