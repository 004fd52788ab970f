import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import A2C, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from sb3_goalgan import GoalGANCallback, GoalWrapper, HindsightReplayBuffer
from sb3_goalgan.callbacks import AtomicCheckpointCallback, list_checkpoints, load_checkpoint
from tests.toys import QUICK, Walker, small


def walker():
    return GoalWrapper(Walker())


def normalised():
    return VecNormalize(DummyVecEnv([walker]), norm_obs_keys=["observation"], norm_reward=False)


@pytest.mark.slow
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


def plain():
    return DummyVecEnv([Walker])


def tiny(env=None, seed=0):
    """It is checkpointed every 10 steps."""
    return small(A2C, env or plain(), n_steps=10, seed=seed)


def train(model, folder, steps, **options):
    saver = AtomicCheckpointCallback(folder, every_seconds=0, **options)
    return model.learn(steps, saver, reset_num_timesteps=False)


def resumed(path, env=None):
    return load_checkpoint(path, A2C, env or plain())[0]


def steps_in(folder):
    return [int(path.name[-12:]) for path in list_checkpoints(folder)]


def test_a_resumed_run_prunes_its_earlier_checkpoints_also_in_a_moved_folder(tmp_path):
    train(tiny(), tmp_path / "old", 30)
    folder = (tmp_path / "old").rename(tmp_path / "new")
    train(resumed(list_checkpoints(folder)[-1]), folder, 30).save(tmp_path / "model.zip")
    assert steps_in(folder) == [30, 40]
    train(A2C.load(tmp_path / "model.zip", plain()), folder, 10)
    assert (steps_in(folder), len(list(folder.iterdir()))) == ([40, 50], 2)


@pytest.mark.parametrize("name", ["checkpoint-good", "checkpoint-000000000010 (copy)", "checkpoint-999999999999"])
def test_a_copy_is_never_pruned_or_listed_and_the_run_can_go_back_to_it(name, tmp_path):
    model = train(tiny(), tmp_path, 20)
    copy = shutil.copytree(list_checkpoints(tmp_path)[-1], tmp_path / name)
    train(model, tmp_path, 40)
    assert steps_in(tmp_path) == [40, 50]
    train(resumed(copy), tmp_path, 10)
    assert steps_in(tmp_path) == [50, 10]


@pytest.mark.parametrize("steps", [20, 90])
def test_a_checkpoint_brought_in_from_another_run_is_never_pruned_or_listed(steps, tmp_path):
    model = train(tiny(), tmp_path / "mine", 40)
    train(tiny(), tmp_path / "other", steps)
    theirs = list_checkpoints(tmp_path / "other")[-1]
    guest = shutil.copytree(theirs, tmp_path / "mine" / theirs.name)
    assert steps_in(tmp_path / "mine") == [20, 30]
    train(model, tmp_path / "mine", 20)
    assert steps_in(tmp_path / "mine") == [40, 50]
    assert guest.exists()


def test_two_runs_from_one_saved_model_cannot_share_a_folder(tmp_path):
    train(tiny(), tmp_path / "pretraining", 20).save(tmp_path / "model.zip")
    train(A2C.load(tmp_path / "model.zip", plain()), tmp_path / "tuning", 20)
    with pytest.raises(FileExistsError, match="another run"):
        train(A2C.load(tmp_path / "model.zip", plain()), tmp_path / "tuning", 50)
    assert steps_in(tmp_path / "tuning") == [20, 30]


def test_one_run_can_keep_checkpoints_in_two_folders(tmp_path):
    model = tiny()
    for _ in range(2):
        savers = [AtomicCheckpointCallback(tmp_path / str(keep), every_seconds=0, keep=keep) for keep in (1, 2)]
        model.learn(20, savers, reset_num_timesteps=False)
    assert (steps_in(tmp_path / "1"), steps_in(tmp_path / "2")) == ([30], [20, 30])


def test_every_vec_normalize_is_filled_in_place_and_the_wrappers_stay(tmp_path):
    def stack(**options):
        return VecMonitor(VecNormalize(VecNormalize(plain(), norm_obs=False), norm_reward=False, **options))

    before, after, obs = stack(clip_obs=0.5), stack(), plain().reset()
    # The checkpoint at 10 steps is the state in which a run of 10 steps ends.
    tiny(before).learn(10)
    train(tiny(stack(clip_obs=0.5)), tmp_path, 20)
    model = resumed(list_checkpoints(tmp_path)[-1], after)
    assert model.get_env() is after
    np.testing.assert_equal(after.venv.normalize_obs(obs), before.venv.normalize_obs(obs))
    assert after.venv.venv.ret_rms.count == pytest.approx(10, abs=0.01)


def test_a_missing_vec_normalize_is_added_a_frozen_one_stays_so_and_a_new_one_is_refused(tmp_path):
    train(tiny(VecNormalize(plain())), tmp_path / "with", 20)
    train(tiny(), tmp_path / "without", 20)
    (with_statistics,), (without,) = list_checkpoints(tmp_path / "with"), list_checkpoints(tmp_path / "without")
    assert resumed(with_statistics).get_vec_normalize_env().ret_rms.count == pytest.approx(10, abs=0.01)
    assert not resumed(with_statistics, VecNormalize(plain(), training=False)).get_env().training
    with pytest.raises(ValueError, match="0 VecNormalize, but the env has 1"):
        resumed(without, VecNormalize(plain()))


@pytest.mark.parametrize("name", ["state.pkl", "model.zip", "replay_buffer.pkl", "vec_normalize.pkl"])
def test_a_damaged_file_is_named_and_the_users_statistics_are_left_alone(name, tmp_path):
    train(small(SAC, VecNormalize(plain()), buffer_size=50), tmp_path, 16)
    (path,), env = list_checkpoints(tmp_path), VecNormalize(plain())
    os.truncate(path / name, (path / name).stat().st_size // 2)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        load_checkpoint(path, SAC, env)
    assert env.ret_rms.count < 1


def test_a_checkpoint_and_its_name_are_on_disk_before_an_older_one_goes(tmp_path, monkeypatch):
    folder, events, fsync, replace = tmp_path / "new", [], os.fsync, Path.replace
    monkeypatch.setattr(os, "fsync", lambda file: (events.append(os.fstat(file).st_ino), fsync(file)))
    monkeypatch.setattr(Path, "replace", lambda old, new: (events.append(new.name), replace(old, new)))
    train(tiny(), folder, 30, keep=1)
    (path,) = list_checkpoints(folder)
    first, named = events.index("checkpoint-000000000010"), events.index(path.name)
    assert tmp_path.stat().st_ino in events[:first]
    assert {part.stat().st_ino for part in (path, *path.iterdir())} <= set(events[first:named])
    assert events[named + 1] == folder.stat().st_ino
    assert events[named + 2].endswith("old-checkpoint-000000000010")
