import copy

import torch as th
from torch import nn

from sb3_goalgan.networks import Layers, QuickAdam


def test_the_quick_classes_give_torchs_own_numbers_also_after_loading():
    th.manual_seed(0)
    stock = nn.Sequential(nn.Linear(3, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 1), nn.Tanh())
    quick, inputs = Layers(*copy.deepcopy(stock)), th.randn(16, 3)
    optimizers = th.optim.Adam(stock.parameters(), 0.1, fused=True), QuickAdam(quick.parameters(), 0.1)
    for step in range(8):
        if step == 4:
            optimizers[1].load_state_dict(copy.deepcopy(optimizers[0].state_dict()))
        for network, optimizer in zip((stock, quick), optimizers, strict=True):
            optimizer.param_groups[0]["lr"] *= 0.9
            optimizer.zero_grad()
            network(inputs).square().mean().backward()
            optimizer.step()
    assert th.equal(stock(inputs), quick(inputs))
    th.testing.assert_close(*(optimizer.state_dict()["state"] for optimizer in optimizers), rtol=0, atol=0)


def test_frozen_layers_pass_gradients_to_their_inputs_only():
    layers, inputs = Layers(nn.Linear(3, 1)), th.ones(1, 3, requires_grad=True)
    layers(inputs, frozen=True).sum().backward()
    assert th.equal(inputs.grad, layers[0].weight) and layers[0].weight.grad is None


def test_a_norm_without_weights_is_torchs_own():
    norm, inputs = nn.LayerNorm(8, elementwise_affine=False), 3 + 5 * th.randn(4, 8)
    th.testing.assert_close(Layers(norm)(inputs), norm(inputs))
