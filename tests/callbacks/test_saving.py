import errno
import subprocess
import sys

import numpy as np
import pytest
from stable_baselines3 import PPO, SAC, HerReplayBuffer
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sb3_goalgan import CurriculumCallback, GoalGANCallback, GoalWrapper, HindsightReplayBuffer
from sb3_goalgan.callbacks import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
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
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "dict 1 True\n"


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


def normalised():
    return VecNormalize(DummyVecEnv([walker]), norm_obs_keys=["observation"], norm_reward=False)


def test_checkpoints_are_pruned_and_hold_everything(tmp_path):
    model = small(SAC, normalised(), replay_buffer_class=HindsightReplayBuffer, train_freq=50)
    model.learn(
        300, [GoalGANCallback(**QUICK), AtomicCheckpointCallback(tmp_path, every_seconds=0, extra=lambda: "mine")]
    )
    assert [path.name[-3:] for path in sorted(tmp_path.iterdir())] == ["200", "250"]
    loaded, extra = load_checkpoint(list_checkpoints(tmp_path)[-1], SAC, normalised())
    assert (extra, loaded.num_timesteps, loaded.replay_buffer.size()) == ("mine", 250, 250)
    assert loaded.get_vec_normalize_env().obs_rms["observation"].count > 250
    assert loaded.learn(50, GoalGANCallback(**QUICK), reset_num_timesteps=False).replay_buffer.size() == 300
    with pytest.raises(FileExistsError, match="another run"):
        small(SAC, walker()).learn(10, AtomicCheckpointCallback(tmp_path))


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path):
    model = small(SAC, walker(), train_freq=50)

    def fill_disk_at_150():
        if model.num_timesteps == 150:
            type(model).save_replay_buffer = full

    def full(self, path):
        path.write_bytes(b"half a file")
        raise OSError(errno.ENOSPC, "No space left on device")

    model.__class__ = type("SAC", (SAC,), {})
    with pytest.raises(OSError, match="No space"):
        model.learn(300, AtomicCheckpointCallback(tmp_path, every_seconds=0, keep=1, extra=fill_disk_at_150))
    (survivor,) = tmp_path.iterdir()
    assert load_checkpoint(survivor, SAC, DummyVecEnv([walker]))[0].num_timesteps == 100
