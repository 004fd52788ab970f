"""Start a real Ray head and workers, and kill a worker under a sweep and under SAC-X. test_ray.py isolates it."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this only in a network namespace of its own."
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  # By default workers starve on a busy machine.

import gymnasium as gym
import numpy as np
import ray
from ray.cluster_utils import Cluster
from stable_baselines3.common.callbacks import BaseCallback

from sb3_goalgan import SACX
from sb3_goalgan.sacx import rewards
from sb3_goalgan.sacx.actors import learn_with_actors

out = Path(sys.argv[1])
FAST_FAILURE = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500, "health_check_failure_threshold": 4}
NODE = {"object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
# An address of its own, or a driver might attach to the node that is about to be killed.
WORKER = {**NODE, "num_cpus": 1, "node_ip_address": "127.0.0.2"}
cluster = Cluster(
    initialize_head=True,
    head_node_args={"num_cpus": 0, "include_dashboard": False, "_system_config": FAST_FAILURE, **NODE},
)
report = {}


def replace_worker():
    global worker
    cluster.remove_node(worker, allow_graceful=False)
    worker = cluster.add_node(**WORKER)


class KillOnce(BaseCallback):
    def _on_step(self):
        if self.n_calls == 5:
            replace_worker()
        return True


try:
    worker = cluster.add_node(**WORKER)
    command = [
        sys.executable,
        "-m",
        "sb3_goalgan",
        "sweep",
        "sb3_goalgan/PointMaze-v0",
        "--seeds",
        "0",
        "--steps",
        "2400",
    ]
    sweep = subprocess.Popen(
        [*command, "--ray", cluster.address, "--out", str(out / "sweep")], stdout=subprocess.PIPE, text=True
    )
    while sweep.poll() is None and not list(out.glob("tmp*/recipe.json")):
        time.sleep(0.05)
    report["killed_mid_run"] = sweep.poll() is None
    replace_worker()
    report["sweep"] = sweep.communicate()[0]

    def make_env():
        return gym.make("Pendulum-v1", max_episode_steps=30)

    auxiliaries = {"spin": rewards.high(2, 1.0)}
    small = {"learning_starts": 60, "policy_kwargs": {"net_arch": [16]}}
    model = SACX("MlpPolicy", make_env(), auxiliary_rewards=auxiliaries, scheduler="learned", **small)
    learn_with_actors(model, make_env, 450, address=cluster.address, n_actors=1, callback=KillOnce())
    batch = model.replay_buffer.sample_windows(np.zeros(200, dtype=int), 3, 0)
    report["sacx"] = {
        "steps": model.num_timesteps,
        "stored": model.replay_buffer.size(),
        "updates": model._n_updates,
        "schedules": sum(map(len, model.scheduler.table[0, ()])),
        "whole_windows": batch.valid.all(1).mean(),
        "dead_nodes": sum(not node["Alive"] for node in ray.nodes()),
    }
finally:
    (out / "report.json").write_text(json.dumps(report))
    ray.shutdown()
    cluster.shutdown()
