"""What holds for every sampler."""

import pickle

import numpy as np
import pytest
import torch as th

from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.samplers import SAMPLERS, make_sampler
from sb3_goalgan.samplers.difficulty import success_rates
from tests.toys import straight_episodes

every_sampler = pytest.mark.parametrize("name", SAMPLERS)
SPACES = {
    "line": GoalSpace.of(1, -3, 3, 0.3),
    "constant axis": GoalSpace.of(3, [-3, -3, 0], [3, 3, 0], 0.3),
    "millimetres": GoalSpace.of(2, -3000, 3000, 300),
    "thirty axes": GoalSpace.of(30, -1, 1, 0.5),
}


def started(name, space):
    sampler = make_sampler(name)
    sampler.setup(space, np.zeros((1, space.n_dims)), np.random.default_rng(0))
    return sampler


def play(sampler, n_rounds):
    for _ in range(n_rounds):
        episodes = straight_episodes(sampler.propose()[::3], 4 * sampler.space.tolerance[0])
        metrics = sampler.update(episodes, success_rates(episodes.goals, episodes.successes, 8))
        assert np.isfinite(list(metrics.values())).all()
    return sampler.propose()


@pytest.mark.slow
@every_sampler
@pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)
def test_goals_are_varied_and_inside_the_box(name, space):
    goals = play(started(name, space), 3)
    assert goals.shape[1] == space.n_dims
    assert ((space.low <= goals) & (goals <= space.high)).all()
    assert len(np.unique(goals, axis=0)) > 2


@pytest.mark.slow
@every_sampler
def test_a_restored_sampler_continues_exactly_and_no_global_stream_is_used(name):
    streams = th.get_rng_state(), np.random.get_state()[1].copy(), np.random.get_state()[2]  # noqa: NPY002
    original, restored = started(name, SPACES["millimetres"]), started(name, SPACES["millimetres"])
    play(original, 2)
    saved = pickle.dumps(original.state_dict())
    assert b"torch" not in saved
    assert b"sb3_goalgan" not in saved
    restored.load_state_dict(pickle.loads(saved))
    restored.rng.bit_generator.state = original.rng.bit_generator.state
    np.testing.assert_array_equal(play(restored, 2), play(original, 2))
    assert th.equal(streams[0], th.get_rng_state())
    assert (streams[1] == np.random.get_state()[1]).all() and streams[2] == np.random.get_state()[2]  # noqa: NPY002
