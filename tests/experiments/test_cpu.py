import torch as th
from stable_baselines3 import PPO

from sb3_goalgan.envs import make_batched
from sb3_goalgan.experiments.cpu import ThreadsForUpdates


def test_torch_has_its_threads_in_updates_and_one_while_the_envs_step():
    model = PPO("MultiInputPolicy", make_batched("sb3_goalgan/PointMaze-v0", 2), n_steps=4, batch_size=8, n_epochs=1)
    seen = set()
    model.policy.features_extractor.register_forward_hook(
        lambda module, *_: seen.add((module.training, th.get_num_threads()))
    )
    model.learn(16, ThreadsForUpdates(2))
    assert seen == {(False, 1), (True, 2)}
    assert th.get_num_threads() == 1
