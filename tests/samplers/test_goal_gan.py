"""The generator against outcomes that depend only on distance. There is no RL here."""

from dataclasses import replace

import numpy as np
import pytest
import torch as th

from sb3_goalgan.goals import GoalSpace, Source
from sb3_goalgan.samplers import GoalGANSampler
from sb3_goalgan.samplers.difficulty import success_rates
from sb3_goalgan.samplers.lsgan import NOISE_SKIP
from tests.toys import straight_episodes


def started(seed=0, **options):
    sampler = GoalGANSampler(**options)
    sampler.setup(GoalSpace.of(2, -6, 6, 0.4), np.zeros((1, 2)), np.random.default_rng(seed))
    return sampler


def play_round(sampler, reach, rates=None):
    episodes = straight_episodes(sampler.propose(), reach)
    rates = success_rates(episodes.goals, episodes.successes, 8) if rates is None else np.full(len(episodes), rates)
    return sampler.update(episodes, rates)


def new_goals(sampler):
    return sampler.propose()[: sampler.n_new_goals]


def follow_ring(sampler):
    """Grow the agent's reach from 1 to 4.5, and yield it with 600 new goals after every tenth round."""
    for number, reach in enumerate(np.linspace(1, 4.5, 30), 1):
        play_round(sampler, reach)
        if number % 10 == 0:
            yield reach, np.vstack([new_goals(sampler) for _ in range(3)])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_tracks_a_growing_ring_and_keeps_all_its_sides(seed):
    for reach, goals in follow_ring(started(seed)):
        assert abs(np.median(np.linalg.norm(goals, axis=1)) - reach) < 0.6
        sides, _ = np.histogram(np.arctan2(*goals.T), 8, (-np.pi, np.pi))
        assert sides.min() >= 0.02 * len(goals)


@pytest.mark.slow
def test_the_papers_method_tracks_the_radius_of_a_growing_ring():
    for reach, goals in follow_ring(started(frontier=0)):
        assert abs(np.median(np.linalg.norm(goals, axis=1)) - reach) < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("frontier", [GoalGANSampler().frontier, 0.0])
@pytest.mark.parametrize("rate", [0.0, 0.5, 1.0, np.nan])
def test_uniform_labels_leave_goals_near_what_was_visited(rate, frontier):
    sampler = started(frontier=frontier)
    for _ in range(6):
        play_round(sampler, 2, rate)
    goals = new_goals(sampler)
    assert np.median(np.linalg.norm(goals, axis=1)) < 2.6
    assert goals.std(0).min() > 0.25


def poison(generator):
    generator[0].weight.fill_(np.nan)


def displace(generator):
    generator[-1].bias.fill_(500)


def collapse(generator):
    generator.register_forward_hook(lambda _, inputs, outputs: 0 * outputs - NOISE_SKIP * inputs[0][:, :2])


@pytest.mark.slow
@pytest.mark.parametrize("damage", [poison, displace, collapse])
def test_recovers_from_a_generator_that_is_broken_collapsed_or_far_off(damage):
    sampler = started()
    for _ in range(3):
        play_round(sampler, 3)
    with th.no_grad():
        damage(sampler.gan.generator)
    assert (np.abs(sampler.propose()) <= 6).all()
    assert play_round(sampler, 3)["gan/restarts"] == 1
    assert new_goals(sampler).std(0).min() > 0.5


def test_the_three_starts():
    first, fitted = {}, {}
    for start in ("radius", "hybrid", "visited"):
        sampler = started(start=start, start_radius=2, frontier=0)
        first[start] = np.linalg.norm(sampler.propose(), axis=1).max()
        sampler.update(straight_episodes(sampler.space.sample(300, sampler.rng), 6), np.zeros(300))
        fitted[start] = np.linalg.norm(new_goals(sampler), axis=1).mean()
    assert max(first["radius"], first["hybrid"]) <= 0.8 < 6 < first["visited"]
    assert fitted["radius"] + 0.2 < fitted["hybrid"] < fitted["visited"] - 0.2


def test_rounds_mix_new_goals_with_archived_ones():
    sampler = started(n_new_goals=100, n_old_goals=50)
    for _ in range(3):
        play_round(sampler, 3)
    goals = sampler.propose()
    archived = np.isclose(goals[:, None], sampler.archive.points).all(2).any(1)
    assert archived.tolist() == [False] * 100 + [True] * 50


def test_sharpness_moves_the_first_goals_out_to_the_edge_of_what_was_visited():
    radii = []
    for sharpness in (0, 3):
        sampler = started(start="visited", frontier=0.9, sharpness=sharpness, max_stride=0.5)
        play_round(sampler, 4)
        radii.append(np.median(np.linalg.norm(new_goals(sampler), axis=1)))
    assert radii[0] + 0.4 < radii[1] < 4.3


@pytest.mark.parametrize("ours_are_reached", [False, True])
def test_the_stride_follows_the_samplers_goals_and_not_the_envs_own(ours_are_reached):
    sampler = started(gan_steps=2)
    play_round(sampler, 4)
    sources = np.where(np.arange(100) < 10, Source.CURRICULUM, Source.TASK)
    reached = (sources == Source.CURRICULUM) == ours_are_reached
    episodes = replace(straight_episodes(sampler.propose()[:100], 4), sources=sources, successes=reached)
    assert (sampler.update(episodes, reached.astype(float))["gan/stride"] > 1) == ours_are_reached


def test_goals_fall_back_while_none_is_reached_and_move_out_again_once_some_are():
    sampler, radii = started(gan_steps=20), []
    for reached in [True] * 2 + [False] * 4 + [True] * 2:
        episodes = straight_episodes(sampler.space.sample(100, sampler.rng), 4)
        sampler.update(replace(episodes, successes=np.full(100, reached)), np.full(100, float(reached)))
        radii.append(np.median(np.linalg.norm(new_goals(sampler), axis=1)))
    assert radii[5] < 0.75 * min(radii[1], radii[-1])


@pytest.mark.parametrize(
    ("roams", "given", "n_goals"),
    [(False, {}, 300), (True, {}, 210), (True, {"n_old_goals": 50}, 250), (True, {"frontier": 0}, 300)],
)
def test_an_agent_that_roams_rehearses_less_unless_the_user_says_otherwise(roams, given, n_goals):
    sampler = GoalGANSampler(gan_steps=2, **given)
    sampler.setup(GoalSpace.of(2, -30, 30, 0.3), np.zeros((1, 2)), rng := np.random.default_rng(0))
    sampler.agent_roams = roams
    for _ in range(2):
        sampler.update(straight_episodes(rng.uniform(-20, 20, (200, 2)), reach=99), np.full(200, 0.5))
    assert len(sampler.propose()) == n_goals
