"""The networks of section 4.5 of the thesis."""

from stable_baselines3.common.policies import ContinuousCritic
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.td3.policies import Actor, MultiInputPolicy
from torch import nn


class BatchNormPolicy(MultiInputPolicy):
    """SB3's DDPG networks, with batch normalisation after the first layer of the actor and of the critic."""

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> Actor:
        actor = super().make_actor(features_extractor)
        _normalise_first_layer(actor.mu)
        return actor.to(self.device)

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> ContinuousCritic:
        critic = super().make_critic(features_extractor)
        for network in critic.q_networks:
            _normalise_first_layer(network)  # type: ignore[arg-type]
        return critic.to(self.device)


def _normalise_first_layer(network: nn.Sequential) -> None:
    network.insert(1, nn.BatchNorm1d(network[0].out_features))  # type: ignore[arg-type]
