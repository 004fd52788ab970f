import numpy as np

from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.pictures.plots import LabelledGoals, film_goals, plot_goals, to_pixels


def test_each_frame_of_a_film_is_the_picture_of_its_round():
    rng, space, walls = np.random.default_rng(0), GoalSpace.of(3, 0, 1, 0.1), np.array([[0, 0, 0.2, 0.2]])
    rounds = [LabelledGoals(steps, *(rng.random((n, 3)) for n in (steps, 5, 0))) for steps in (0, 30, 60)]
    frames = film_goals(rounds, space, walls)
    for frame, labelled in zip(frames, rounds, strict=True):
        np.testing.assert_array_equal(frame, to_pixels(plot_goals([labelled], space, walls)))
