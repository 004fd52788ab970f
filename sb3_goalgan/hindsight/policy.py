"""EXPERIMENTAL"""
from typing import Any

import torch as th
from stable_baselines3.common.torch_layers import create_mlp
from stable_baselines3.td3.policies import Actor, TD3Policy
from torch import nn

from sb3_goalgan.hindsight.features import GoalFeatures


def _mlp(i, o, arch, act, ln, squash=False):
    net = nn.Sequential(*create_mlp(i, o, arch, act, squash_output=squash, post_linear_modules=[nn.LayerNorm] if ln else []))
    last = net[-2 if squash else -1]
    last.weight.data *= 0.05
    last.bias.data *= 0
    return net


class Critic(nn.Module):
    def __init__(self, policy, extractor, is_target):
        super().__init__()
        self.p = [policy]
        self.features_extractor = extractor
        self.is_target = is_target
        k, x = policy.critic_kwargs, policy.x
        self.x = x
        f, a = extractor.features_dim, policy.action_space.shape[0]
        self.q = _mlp(f + a, 1, k["net_arch"], k["activation_fn"], True) if x.get("duel") != 2 else _mlp(f, a, k["net_arch"], k["activation_fn"], True)
        if x.get("duel"):
            self.v = _mlp(f, 1, k["net_arch"], k["activation_fn"], True)

    def set_training_mode(self, mode):
        self.training = mode

    def adv(self, f, a):
        if self.x.get("duel") == 2:
            return (self.q(f) * a).sum(1, keepdim=True) * self.x.get("dt", 0.1)
        return self.q(th.cat([f, a], 1)) * (self.x.get("dt", 0.1) if self.x.get("duel") else 1)

    def forward(self, obs, a):
        p, x = self.p[0], self.x
        f = self.features_extractor(obs)
        if not x.get("duel"):
            z = self.adv(f, a)
        elif self.is_target:
            z = self.v(f)
        else:
            with th.no_grad():
                mu = p.actor.mu(f)
            if x["duel"] == 2:
                z = self.v(f) + self.adv(f, a - mu)
            else:
                both = self.adv(th.cat([f, f]), th.cat([a, mu]))
                z = self.v(f) + both[: len(f)] - both[len(f) :]
        lo, hi = p.vr
        if x.get("logit"):
            v = th.sigmoid(z.detach() - 2)
            if not self.is_target:
                v = v + (z - z.detach()) * (v + 0.01) ** -x.get("pw", 0.0)
        else:
            v = z.clamp(0, 1) if self.is_target and p.has_value_range else z
        return (lo + (hi - lo) * v,)

    def q1_forward(self, obs, a):
        x = self.x
        f = self.features_extractor(obs)
        an = (a + x["sm"] * th.randn_like(a)).clamp(-1, 1) if x.get("sm") else a
        z = self.adv(f, an)
        if x.get("logit") and not x.get("duel"):
            z = nn.functional.logsigmoid(z - 2)
        elif x.get("rel"):
            z = z / (z.detach().clamp(min=0) + x["rel"])
        return z - x.get("pen", 0.005) * a.square().mean(1, keepdim=True)


class StablePolicy(TD3Policy):
    def __init__(self, *args: Any, x=None, **kwargs: Any) -> None:
        self.x = x or {}
        self.vr = (0.0, 1.0)
        self.has_value_range = False
        self._n = 0
        kwargs.setdefault("features_extractor_class", GoalFeatures)
        super().__init__(*args, **kwargs)

    def set_value_range(self, lo, hi):
        self.vr, self.has_value_range = (lo, hi), True

    def make_actor(self, features_extractor=None) -> Actor:
        actor = super().make_actor(features_extractor)
        actor.mu = _mlp(actor.features_dim, self.action_space.shape[0], actor.net_arch, self.activation_fn, self.x.get("aln", 1), True)
        return actor

    def make_critic(self, features_extractor=None):
        self._n += 1
        return Critic(self, self.make_features_extractor(), self._n == 2)
