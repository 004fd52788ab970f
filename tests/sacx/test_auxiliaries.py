"""Auxiliaries from a description of the scene, and from the observation alone."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from sb3_goalgan import SACX, Joint, Region, scene_rewards, sensor_rewards
from tests.toys import Walker

#: The gripper, blocks a and b, the opening, two fingers, and a door's angle.
LAYOUT = {
    "gripper": slice(0, 3),
    "objects": {"a": slice(3, 6), "b": slice(6, 9)},
    "opening": 9,
    "touch": [10, 11],
    "joints": {"door": Joint(12, low=0, high=2)},
}


def paid(unit=1.0, gripper=(9, 9, 9), a=(0, 0, 0.5), b=(20, 0, 0.5), opening=2, fingers=(0, 0), door=0, **changes):
    """What a scene pays, but for the zeros. Blocks are one unit wide, and the bin is 4 by 4 around (10, 0)."""
    obs = np.array([[*(unit * np.r_[gripper, a, b, opening]), *fingers, door]])
    regions = {"bin": Region(unit * np.array([8, -2, 0]), unit * np.array([12, 2, 2]))}
    auxiliaries = pickle.loads(pickle.dumps(scene_rewards(**LAYOUT | changes, size=unit, regions=regions)))
    values = {name: round(float(reward(None, None, obs)[0]), 2) for name, reward in auxiliaries.items()}
    return {name: value for name, value in values.items() if value and name not in ("no_touch", "door_low")}


@pytest.mark.parametrize("unit", [0.04, 1, 300])
@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({}, {}),
        ({"gripper": (0, 1.6875, 0.5)}, {"near_a": 0.5}),
        ({"gripper": (20, 0, 0.5), "opening": 1, "fingers": (1, 1)}, {"near_b": 1, "hold_b": 1}),
        ({"gripper": (20, 0, 0.5), "opening": 1, "fingers": (1, 0)}, {"near_b": 1}),
        ({"gripper": (20, 0, 0.5), "opening": 0, "fingers": (1, 1)}, {"near_b": 1}),
        ({"gripper": (20, 0, 0.5), "opening": 1, "touch": None}, {"near_b": 1, "hold_b": 1}),
        ({"gripper": (20, 0, 0.5), "opening": 2, "touch": None}, {"near_b": 1}),
        ({"a": (20, 0, 1.5)}, {"up_a": 0.54, "a_on_b": 1}),
        ({"b": (0, 0, 1.5)}, {"up_b": 0.54, "b_on_a": 1}),
        ({"a": (10, 0, 5)}, {"up_a": 1, "a_over_bin": 1}),
        ({"a": (10, 0, 0.5)}, {"a_over_bin": 1, "a_in_bin": 1, "fill_bin": 0.5}),
        ({"door": 1.5}, {"door_high": 1}),
    ],
    ids=str,
)
def test_a_scene_pays_the_same_for_each_object_and_at_any_size(state, expected, unit):
    assert paid(unit, **state) == expected


def test_every_auxiliary_of_a_scene_is_within_0_and_1():
    obs = np.random.default_rng(0).normal(0, 2, (5000, 13))
    for name, reward in scene_rewards(**LAYOUT, size=1.5, regions={"bin": Region([-2] * 3, [2] * 3)}).items():
        values = reward(None, None, obs)
        assert values.shape == (5000,) and values.min() == 0 < values.max() <= 1, name


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"objects": {"a": slice(11, 14)}}, r"slice\(11, 14, None\) is outside the observation, which has 13"),
        ({"objects": {"a": slice(3, 5)}}, r"has shape \(2,\). Give one of \(x, y, z\)"),
        ({"objects": {"a": ("robot", slice(0, 3))}}, "Leave the key out"),
        ({"touch": {"c": 10}}, r"`touch` names \['c'\]"),
        ({"joints": {"a": Joint(12, 0, 1, handle=slice(0, 3))}}, "one name"),
    ],
)
def test_a_wrong_description_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        paid(**changes)


def test_sensors_raise_and_lower_each_entry_but_the_desired_goal():
    auxiliaries = sensor_rewards(Walker().observation_space)
    obs = {"achieved_goal": np.array([[1.0, 2.0]]), "observation": np.array([[3.0, 4.0]])}
    assert [reward(None, None, obs)[0] for reward in auxiliaries.values()] == [3, -3, 4, -4, 1, -1, 2, -2]
    assert [*auxiliaries][-1] == "less_achieved_goal_1"


def test_a_wide_observation_is_refused_at_once_with_the_way_to_choose():
    env = gym.make("Pendulum-v1")
    env.observation_space = gym.spaces.Box(-1, 1, (129,))
    with pytest.raises(ValueError, match=r"129 entries.*at most 128.*entries=\[slice\(0, 20\)\]"):
        SACX("MlpPolicy", env, auxiliary_rewards="sensors")
    assert [*sensor_rewards(env.observation_space, [slice(0, 1), -1])] == ["more_0", "less_0", "more_128", "less_128"]


def test_without_auxiliaries_sacx_takes_the_sensors_and_says_so():
    with pytest.warns(UserWarning, match='auxiliary_rewards="sensors"'):
        model = SACX("MlpPolicy", gym.make("Pendulum-v1"), buffer_size=10)
    assert (len(model.tasks), model.switch_every, model.gamma) == (7, 38, 0.96)
