import pytest
import torch as th

from sb3_goalgan.sacx.standardiser import Standardiser

#: Of a normal variable, the mean square over the mean absolute deviation, in standard deviations.
NORMAL_SCALE = (th.pi / 2) ** 0.5


@pytest.fixture(autouse=True)
def seeded():
    th.manual_seed(0)


def fitted(states, discovered=None):
    discovered = th.zeros(len(states), 1, dtype=th.bool) if discovered is None else discovered
    standardiser = Standardiser(states.shape[1], discovered.shape[1])
    for batch in zip(states.split(16), discovered.split(16), strict=True):
        standardiser.update(*batch)
    return standardiser


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1000, 50), (0, 1e-4)])
def test_inputs_of_any_scale_come_out_alike(offset, unit):
    states = offset + unit * th.randn(8000, 1)
    inputs = fitted(states)(states)
    assert inputs.mean().item() == pytest.approx(0, abs=0.01)
    assert inputs.std().item() == pytest.approx(1 / NORMAL_SCALE, rel=0.03)


def test_a_rare_contact_and_a_constant_are_not_magnified():
    states = th.stack([(th.rand(20_000) < 0.005).float(), th.full((20_000,), 0.3)], dim=1)
    contact, constant = fitted(states)(th.tensor([1.0, 0.3]))
    assert contact.item() == pytest.approx(2, abs=0.3)
    assert constant.item() == pytest.approx(0, abs=0.01)


def test_only_the_inputs_that_a_reward_depends_on_are_magnified():
    states = th.randn(8000, 3)
    discovered = th.stack([states[:, 0].abs() < 0.02, (states[:, 1] - 1).abs() < 0.02], dim=1)
    emphasis = fitted(states, discovered).gain / fitted(states).gain
    assert (emphasis[:2] > 3.5 * emphasis[2]).all()
    assert emphasis.square().mean().item() == pytest.approx(1, abs=0.05)


def test_a_single_discovery_changes_little():
    states = th.randn(2000, 5)
    emphasis = fitted(states, (th.arange(2000) == 7)[:, None]).gain / fitted(states).gain
    assert emphasis.max() < 1.3 * emphasis.min()
