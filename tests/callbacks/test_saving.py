import subprocess
import sys

import numpy as np
import pytest
from stable_baselines3 import PPO, SAC, HerReplayBuffer
from stable_baselines3.common.callbacks import CheckpointCallback

from sb3_goalgan import CurriculumCallback, GoalGANCallback, GoalWrapper
from tests.toys import QUICK, Walker, small


def walker():
    return GoalWrapper(Walker())


def test_the_curriculum_continues_after_load(tmp_path):
    first = GoalGANCallback(**QUICK)
    small(PPO, walker()).learn(640, first).save(tmp_path / "model.zip")
    second = GoalGANCallback(**{**QUICK, "round_episodes": 10**6})
    PPO.load(tmp_path / "model.zip", walker()).learn(64, second, reset_num_timesteps=False)
    assert second.state.counters["rounds"] == first.state.counters["rounds"] > 5
    np.testing.assert_array_equal(second.sampler.propose(), first.sampler.propose())


@pytest.mark.slow
def test_a_zip_from_the_middle_of_training_loads_without_this_package(tmp_path):
    small(PPO, walker()).learn(640, [CheckpointCallback(600, str(tmp_path)), GoalGANCallback(**QUICK)])
    script = (
        "import sys; sys.modules['sb3_goalgan'] = None\n"
        "from stable_baselines3 import PPO\n"
        "import warnings; warnings.simplefilter('error', UserWarning)\n"
        "saved = PPO.load(sys.argv[1]).goal_curriculum\n"
        "print(type(saved).__name__, saved['format_version'], saved['counters']['rounds'] > 5)"
    )
    command = [sys.executable, "-c", script, str(tmp_path / "rl_model_600_steps.zip")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "dict 2 True\n"


@pytest.mark.slow
@pytest.mark.parametrize("reset_num_timesteps", [True, False])
def test_repeated_learn_continues_and_glues_no_episodes_together(reset_num_timesteps):
    model = small(SAC, walker(), replay_buffer_class=HerReplayBuffer, learning_starts=40)
    rounds = []
    for _ in range(3):
        model.learn(130, GoalGANCallback(**QUICK), reset_num_timesteps=reset_num_timesteps)
        rounds.append(model.goal_curriculum["counters"]["rounds"])
    assert 0 < rounds[0] < rounds[1] < rounds[2]
    assert model.replay_buffer.ep_length.max() == 20


def test_one_callback_starts_afresh_for_another_model():
    callback = GoalGANCallback(**QUICK)
    first = small(PPO, walker()).learn(640, callback)
    second = small(PPO, walker()).learn(64, callback)
    assert second.goal_curriculum["counters"]["rounds"] == 0 < first.goal_curriculum["counters"]["rounds"]


def test_another_sampler_or_a_newer_format_is_refused_and_nothing_is_lost():
    model = small(PPO, walker()).learn(128, GoalGANCallback(**QUICK))
    saved = model.goal_curriculum
    with pytest.raises(ValueError, match=r"GoalGANSampler.*UniformSampler.*del model.goal_curriculum"):
        model.learn(64, CurriculumCallback("uniform"))
    saved["format_version"] = 99
    with pytest.raises(ValueError, match="Upgrade"):
        model.learn(64, GoalGANCallback())
    assert model.goal_curriculum is saved


def test_a_trained_model_without_a_curriculum_says_so():
    with pytest.warns(UserWarning, match="carries no curriculum"):
        small(PPO, walker()).learn(64).learn(64, GoalGANCallback(), reset_num_timesteps=False)
