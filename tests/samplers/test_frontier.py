import numpy as np
import pytest

from sb3_goalgan.goals import Episodes, GoalSpace
from sb3_goalgan.samplers.frontier import FRONTIER_REACH, Frontier

SPACE = GoalSpace.of(2, -100, 100, 1.0)


def corridor(stuck_at):
    """Episodes that run along x, one unit a step, and spend the rest of their 48 steps at `stuck_at`."""
    n = len(stuck_at)
    x = np.minimum(np.arange(48), np.array(stuck_at)[:, None])
    paths = np.stack([x, np.zeros_like(x)], axis=2).astype(float)
    return Episodes(paths[:, -1], np.zeros(n, dtype=bool), np.ones(n, dtype=int), paths, np.full(n, 48))


def explored(max_stride=2.0):
    frontier = Frontier(SPACE, max_stride, np.random.default_rng(0))
    frontier.add(corridor([30] * 90 + [40] * 10))
    return frontier


def test_a_place_where_every_episode_is_stuck_counts_no_more_than_one_that_all_pass():
    counts = dict(zip(explored().visited.points[:, 0], explored().visited.counts, strict=True))
    stuck, passed = (sum(counts.get(x, 0) for x in range(centre - 1, centre + 2)) for centre in (30, 15))
    assert stuck < 2 * passed  # By time spent it would be 6 times as much.


def test_rare_states_are_those_that_few_episodes_get_to():
    frontier = explored()
    assert frontier.rarity_at(np.array([[39.0, 0]])) > 3 * frontier.rarity_at(np.array([[15.0, 0]]))
    assert np.mean(frontier.sample_rare(1000)[:, 0] > 30) > 1.5 * 10 / 41


@pytest.mark.parametrize("max_stride", [0.5, 2.0])
def test_goals_stride_out_while_they_are_reached_and_fall_back_when_not(max_stride):
    frontier, far = explored(max_stride), np.full((50, 2), [90.0, 0])
    for success_rate, stride in ((1.0, max_stride), (0.0, min(1, max_stride))):
        for _ in range(5):
            frontier.adapt_stride(success_rate)
        beyond = SPACE.distance(frontier.within_reach(far, SPACE), np.array([40.0, 0]))
        assert beyond == pytest.approx(FRONTIER_REACH * stride)


def test_sharpness_is_a_power_on_the_chance_of_each_state():
    frontier = explored()
    points = frontier.visited.points
    for sharpness in (0, 1, 3):
        weights = frontier.rarity_at(points) ** sharpness
        expected = weights[points[:, 0] > 30].sum() / weights.sum()
        assert np.mean(frontier.sample_rare(5000, sharpness)[:, 0] > 30) == pytest.approx(expected, abs=0.02)
