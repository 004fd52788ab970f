"""The actor and the critic of all intentions."""

import copy
from typing import Any

import gymnasium as gym
import torch as th
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.torch_layers import get_actor_critic_arch
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import nn

from sb3_goalgan.goals import GOAL_KEYS
from sb3_goalgan.networks import QuickAdam
from sb3_goalgan.sacx.networks import Gaussians, MultiHead
from sb3_goalgan.sacx.standardiser import Standardiser

#: Values start at sigmoid(-4) = 0.02 of the greatest possible: most rewards begin out of reach.
INITIAL_LOGIT = -4.0
#: The action is a few of the critic's many inputs, but its effect is all that the actor learns from.
ACTION_GAIN = 2.0


class SACXPolicy(BasePolicy):
    """``"MlpPolicy"`` and ``"MultiInputPolicy"`` of SAC-X. Observations are flattened and standardised.

    With a goal env, the difference of the two goals is an input too.

    :param observation_space: Box or Dict
    :param action_space: A bounded Box
    :param lr_schedule: Learning rate
    :param n_tasks: Heads; the main task is the first
    :param net_arch: Widths of the shared torsos, or ``dict(pi=[...], qf=[...])``
    :param activation_fn: In the torsos
    :param optimizer_class: For both networks
    :param optimizer_kwargs: Its arguments, but for the learning rate
    """

    def __init__(
        self,
        observation_space: gym.Space,
        action_space: gym.spaces.Box,
        lr_schedule: Schedule,
        n_tasks: int = 1,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[nn.Module] = nn.ReLU,
        optimizer_class: type[th.optim.Optimizer] = QuickAdam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(
            observation_space,
            action_space,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
            squash_output=True,
        )
        self.n_tasks, self.net_arch, self.activation_fn = n_tasks, net_arch or [128, 128], activation_fn
        actor_widths, critic_widths = get_actor_critic_arch(self.net_arch)
        n_inputs, n_actions = gym.spaces.flatdim(observation_space), gym.spaces.flatdim(action_space)
        parts = getattr(observation_space, "spaces", {})
        self._has_goals = (
            all(isinstance(parts.get(key), gym.spaces.Box) for key in GOAL_KEYS)
            and parts[GOAL_KEYS[0]].shape == parts[GOAL_KEYS[1]].shape
        )
        n_inputs += gym.spaces.flatdim(parts[GOAL_KEYS[0]]) if self._has_goals else 0
        self.standardiser = Standardiser(n_inputs, n_tasks)
        self.actor = MultiHead(n_inputs, actor_widths, activation_fn, n_tasks, 2 * n_actions)
        self.critic = MultiHead(n_inputs + n_actions, critic_widths, activation_fn, n_tasks, 1)
        self.critic_target = copy.deepcopy(self.critic).requires_grad_(False)
        self.actor_optimizer, self.critic_optimizer = (
            optimizer_class(network.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]
            for network in (self.actor, self.critic)
        )
        #: The head that ``predict`` uses, or one for each observation.
        self.acting_tasks = [0]

    def flatten(self, obs: PyTorchObs) -> th.Tensor:
        parts = preprocess_obs(obs, self.observation_space)
        if isinstance(parts, dict):
            columns = [parts[key] for key in sorted(parts)]
            if self._has_goals:
                # The standardiser can only magnify what is an input of its own.
                columns.append(parts[GOAL_KEYS[1]] - parts[GOAL_KEYS[0]])
            return th.cat([column.reshape(column.shape[0], -1) for column in columns], dim=1)
        return parts.reshape(parts.shape[0], -1)

    def states(self, obs: PyTorchObs) -> th.Tensor:
        """Return the networks' inputs, shape (n, n_inputs)."""
        return self.standardiser(self.flatten(obs))

    def distributions(self, states: th.Tensor, heads: th.Tensor) -> Gaussians:
        """``states`` has shape (m, ..., n_inputs), and ``heads`` the task for each of the m."""
        return Gaussians(self.actor(states, heads))

    def value_logits(
        self, states: th.Tensor, unsquashed: th.Tensor, heads: th.Tensor, target: bool = False
    ) -> th.Tensor:
        """Return the logit of each value as a share of the greatest possible, shape (m, ...)."""
        inputs = th.cat([states, ACTION_GAIN * unsquashed.tanh()], dim=-1)
        return (self.critic_target if target else self.critic)(inputs, heads)[..., 0] + INITIAL_LOGIT

    def forward(self, obs: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        return self._predict(obs, deterministic)

    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> th.Tensor:
        states = self.states(observation)
        distributions = self.distributions(states, th.tensor(self.acting_tasks, device=states.device))
        return (distributions.mean if deterministic else distributions.sample()).tanh()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = (
            "observation_space",
            "action_space",
            "n_tasks",
            "net_arch",
            "activation_fn",
            "optimizer_class",
            "optimizer_kwargs",
        )
        return {"lr_schedule": self._dummy_schedule, **{name: getattr(self, name) for name in names}}
