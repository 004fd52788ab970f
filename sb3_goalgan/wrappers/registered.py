"""From an id to someone else's env."""

from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import gymnasium as gym

#: Packages that register goal envs when they are imported.
_ENV_PACKAGES = ("gymnasium_robotics", "panda_gym", "highway_env")


def make_registered(env_id: str, **kwargs: Any) -> gym.Env:
    """Like ``gym.make``, but it imports the known packages of goal envs, and explains their version trouble."""
    import_home(env_id)
    try:
        return gym.make(env_id, **kwargs)
    except AssertionError as error:
        if "Fetch" in env_id or "Hand" in env_id:
            raise ValueError(
                f"gymnasium-robotics {version('gymnasium-robotics')} cannot build Fetch or Hand envs on MuJoCo 3.12 "
                f"and later, and this is MuJoCo {version('mujoco')}. Install the `robotics` extra, or pip install "
                "'mujoco<3.12'."
            ) from error
        raise


def import_home(env_id: str) -> None:
    """Import the module that an id names, or else the known packages that may register it."""
    if module := env_id.rpartition(":")[0]:
        import_module(module)
    elif env_id not in gym.registry:
        for package in filter(find_spec, _ENV_PACKAGES):
            import_module(package)
