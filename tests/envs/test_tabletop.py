import gymnasium as gym
import numpy as np
import pytest

from sb3_goalgan.envs import tabletop as t
from sb3_goalgan.envs import tabletop_rewards as conditions
from tests import scripted
from tests.scripted import OPEN, SHUT, Script, position


def start(name, seed=0):
    return Script(gym.make(f"sb3_goalgan/{name}-v0"), seed)


def simulator(script):
    return script.env.unwrapped.batch.physics.simulator


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "solve"), [("Lift", scripted.lift), ("Stack", scripted.stack), ("CleanUp", scripted.clean_up)]
)
def test_a_script_solves_the_task_and_climbs_its_whole_ladder(name, solve, seed):
    script = start(name, seed)
    assert solve(script) == 1
    assert set(script.rewards) == {0, 1}
    history = np.array(script.history)
    for rung, reward in gym.make(f"sb3_goalgan/{name}-v0", auxiliaries="ladder").unwrapped.auxiliary_rewards.items():
        assert set(reward(history, None, history)) == {0, 1}, rung
    scene = script.env.unwrapped.auxiliary_rewards
    on_the_way = {"Lift": ["up_red"], "Stack": ["red_on_blue"], "CleanUp": ["lid_high", "blue_in_box", "fill_box"]}
    for task in ("hold_red", *on_the_way[name]):
        paid = scene[task](history, None, history)
        assert paid[0] == 0 and paid.max() > 0.9, task


def test_the_scene_is_the_same_whatever_the_task():
    lift, stack, clean_up = (set(start(name).env.unwrapped.auxiliary_rewards) for name in ("Lift", "Stack", "CleanUp"))
    assert lift == stack < clean_up


def test_a_thrown_block_is_not_lifted():
    script = start("Lift")
    simulator(script).qpos[0, :2] = 0.16
    simulator(script).qvel[0, 7] = 2.0
    script.finish(OPEN)
    assert max(position(obs, 0)[2] for obs in script.history) > 0.15
    assert not any(script.rewards)


@pytest.mark.parametrize("fingers", [SHUT, -0.3])
def test_pressing_on_a_block_is_no_grasp(fingers):
    script = start("Lift")
    x, y, _ = position(script.obs, 0)
    script.go([x, y, 0.09], fingers)
    script.go([x, y, 0.0], fingers)
    history = np.array(script.history)
    assert history[:, t.BLOCKS[0] :][:, t.FINGERS].all(1).any()
    assert not conditions.grasped(history).any()


@pytest.mark.parametrize("height", [0.08, 0.05])
def test_hovering_or_pressing_a_held_block_is_no_stack(height):
    script = start("Stack")
    script.pick(0, 0.08)
    target = position(script.obs, 1)[:2]
    script.go([*target, 0.08], SHUT)
    script.go([*target, height], SHUT)
    script.finish(SHUT)
    assert conditions.over_blue(script.obs[None])
    assert not any(script.rewards)


def test_a_block_that_skids_over_the_other_is_no_stack():
    script = start("Stack")
    qpos = simulator(script).qpos[0]
    qpos[:3], qpos[5:8] = (0.16, 0.16, 0.2), qpos[12:15] + np.array([-0.03, 0, 0.04])
    simulator(script).qvel[0, 5] = 1.5
    script.finish(OPEN)
    assert not any(script.rewards)


def test_blocks_on_the_shut_lid_are_not_inside():
    script = start("CleanUp")
    qpos = simulator(script).qpos[0]
    qpos[5:8], qpos[12:15] = (0.11, -0.03, 0.075), (0.11, 0.03, 0.075)
    script.finish(OPEN)
    assert not conditions.one_inside(np.array(script.history)).any()


def test_a_block_held_in_the_box_is_not_put_away():
    script = start("CleanUp")
    script.open_lid()
    script.pick(0, 0.1)
    script.go([*t.BOX_CENTRE, 0.1], SHUT)
    script.go([*t.BOX_CENTRE, 0.03], SHUT)
    script.finish(SHUT)
    assert conditions.lid_open(script.obs[None])
    assert conditions.over_box(script.obs[None], 0)
    assert not conditions.one_inside(np.array(script.history)).any()
