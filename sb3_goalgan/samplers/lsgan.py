"""The least-squares GAN with negative examples (thesis eq. 4.5)."""

from typing import Any

import numpy as np
import torch as th
from torch import nn

from sb3_goalgan.networks import Layers, QuickAdam

NOISE_DIMS = 4
#: The positives of a batch, and the most negatives that join them.
BATCH_SIZE, MAX_NEGATIVES = 64, 32
#: The targets of eq. 4.5: for fakes and negatives, for positives, and the one that the generator aims at.
A, B, C = -1.0, 1.0, 0.0
#: The generator learns this much slower than the discriminator, or it circles between the sides of a ring.
GENERATOR_RATE_SHARE = 0.15
#: The generator's network adds to this share of its noise, so it starts out, and tends to stay, spread out.
NOISE_SKIP = 0.9
#: Standard deviation of the noise on the discriminator's inputs.
BLUR = 0.2


def discriminator_loss(real_scores: th.Tensor, labels: th.Tensor, fake_scores: th.Tensor) -> th.Tensor:
    """V(D) of eq. 4.5. ``labels`` is 1 for goals of intermediate difficulty and 0 for the rest. All shapes (n,)."""
    return (labels * (real_scores - B) ** 2 + (1 - labels) * (real_scores - A) ** 2).mean() + (
        (fake_scores - A) ** 2
    ).mean()


def generator_loss(fake_scores: th.Tensor) -> th.Tensor:
    """V(G) of eq. 4.5."""
    return ((fake_scores - C) ** 2).mean()


class LSGAN:
    """A generator and a discriminator for standardised points. They run on the CPU: they are tiny.

    :param n_dims: Length of a point
    :param rng: Source of all randomness; torch's global stream is never used
    :param width: Units in each of the two hidden layers
    :param learning_rate: The discriminator's
    :param optimizer: ``"adam"`` or ``"rmsprop"``
    """

    def __init__(self, n_dims: int, rng: np.random.Generator, width: int, learning_rate: float, optimizer: str) -> None:
        self._rng = rng
        self._n_dims = n_dims
        self._noise_dims = max(NOISE_DIMS, n_dims)
        with th.random.fork_rng(devices=[]):
            th.default_generator.manual_seed(int(rng.integers(2**31)))
            self.generator, self.discriminator = _mlp(self._noise_dims, width, n_dims), _mlp(n_dims, width, 1)
        self._optimizers = [
            th.optim.RMSprop(network.parameters(), rate)
            if optimizer == "rmsprop"
            else QuickAdam(network.parameters(), rate, betas=(0.0, 0.9))
            for network, rate in (
                (self.generator, GENERATOR_RATE_SHARE * learning_rate),
                (self.discriminator, learning_rate),
            )
        ]

    def sample(self, n: int) -> np.ndarray:
        with th.no_grad():
            return self._generate(self._noise(n, self._noise_dims)).double().numpy()

    def fit(self, positives: np.ndarray, negatives: np.ndarray, n_steps: int) -> tuple[float, float]:
        """Continue training, and return the mean losses of the discriminator and the generator.

        :param positives: What to generate, shape (n, n_dims)
        :param negatives: What to avoid; may be empty. They make up at most a third of each batch: where they
            outweigh the positives no point scores ``C``, and the generator has nothing to move towards.
        :param n_steps: Updates of each network
        """
        n_negatives = min(MAX_NEGATIVES, int(np.ceil(BATCH_SIZE * len(negatives) / len(positives))))
        draws = [
            data[self._rng.integers(max(len(data), 1), size=(n_steps, n))]
            for data, n in ((positives, BATCH_SIZE), (negatives, n_negatives))
        ]
        reals = th.as_tensor(np.concatenate(draws, axis=1), dtype=th.float32)
        n_reals = reals.shape[1]
        labels = (th.arange(n_reals) < BATCH_SIZE).float()
        seeds = self._noise(n_steps, BATCH_SIZE, self._noise_dims)
        blurs = self._noise(n_steps, n_reals + BATCH_SIZE, reals.shape[2]) * BLUR

        generator_optimizer, discriminator_optimizer = self._optimizers
        losses = np.zeros(2)
        with th.enable_grad():
            for real, seed, noise in zip(reals, seeds, blurs, strict=True):
                fake = self._generate(seed)
                scores = self.discriminator(th.cat([real, fake.detach()]) + noise)[:, 0]
                d_loss = discriminator_loss(scores[:n_reals], labels, scores[n_reals:])
                discriminator_optimizer.zero_grad()
                d_loss.backward()
                discriminator_optimizer.step()
                g_loss = generator_loss(self.discriminator(fake + noise[n_reals:], frozen=True))
                generator_optimizer.zero_grad()
                g_loss.backward()
                generator_optimizer.step()
                losses += d_loss.item(), g_loss.item()
        return losses[0] / n_steps, losses[1] / n_steps

    def state_dict(self) -> dict[str, Any]:
        return {
            "weights": [_as_arrays(network.state_dict()) for network in (self.generator, self.discriminator)],
            "optimizers": [
                {index: _as_arrays(entry) for index, entry in optimizer.state_dict()["state"].items()}
                for optimizer in self._optimizers
            ],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for network, weights in zip((self.generator, self.discriminator), state["weights"], strict=True):
            network.load_state_dict(_as_tensors(weights))
        for optimizer, entries in zip(self._optimizers, state["optimizers"], strict=True):
            moments = {index: _as_tensors(entry) for index, entry in entries.items()}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})

    def _generate(self, noise: th.Tensor) -> th.Tensor:
        return self.generator(noise) + NOISE_SKIP * noise[:, : self._n_dims]

    def _noise(self, *shape: int) -> th.Tensor:
        return th.from_numpy(self._rng.standard_normal(shape, dtype=np.float32))


def _mlp(n_inputs: int, width: int, n_outputs: int) -> Layers:
    return Layers(
        nn.Linear(n_inputs, width),
        nn.LeakyReLU(0.2),
        nn.Linear(width, width),
        nn.LeakyReLU(0.2),
        nn.Linear(width, n_outputs),
    )


def _as_arrays(tensors: dict[str, th.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy().copy() for name, tensor in tensors.items()}


def _as_tensors(arrays: dict[str, np.ndarray]) -> dict[str, th.Tensor]:
    return {name: th.tensor(array) for name, array in arrays.items()}
