"""The settings of SAC-X that follow from its env."""

import math
import warnings
from collections.abc import Mapping

from stable_baselines3.common.vec_env import VecEnv

from sb3_goalgan.sacx.tasks import SENSORS, Auxiliary
from sb3_goalgan.wrappers.vec_envs import attribute_of, horizon_of

#: An intention looks this share of the horizon ahead, within these limits. The critic's errors add up over those
#: steps, and drown the values of seldom paid tasks.
SIGHT, LEAST_SIGHT, GREATEST_SIGHT = 1 / 8, 10, 100
#: A slot lasts this many times as long, but an episode has at least this many.
SLOT, LEAST_SLOTS = 1.5, 3
#: For an env that declares no horizon.
GAMMA, SWITCH_EVERY = 0.95, 50
#: Relabelling makes more to learn from out of each step.
STEPS_PER_UPDATE, STEPS_PER_UPDATE_WITH_HINDSIGHT = 8, 4


def switch_every(env: VecEnv) -> int:
    horizon = horizon_of(env)
    return math.ceil(min(SLOT * _sight(horizon), horizon / LEAST_SLOTS)) if horizon else SWITCH_EVERY


def gamma(env: VecEnv) -> float:
    return 1 - 1 / _sight(horizon) if (horizon := horizon_of(env)) else GAMMA


def _sight(horizon: int) -> float:
    return min(max(SIGHT * horizon, LEAST_SIGHT), GREATEST_SIGHT)


def gradient_steps(env: VecEnv, train_freq: int | tuple[int, str], relabels: bool) -> int:
    steps_per_update = STEPS_PER_UPDATE_WITH_HINDSIGHT if relabels else STEPS_PER_UPDATE
    return max(1, env.num_envs * train_freq // steps_per_update) if isinstance(train_freq, int) else -1


def auxiliaries(env: VecEnv) -> Mapping[str, Auxiliary] | str:
    if (offered := attribute_of(env, "auxiliary_rewards")) is not None:
        return offered
    warnings.warn(
        "Neither the arguments nor the env give SACX any auxiliaries, so it learns to raise and to lower each entry "
        f'of the observation. Pass auxiliary_rewards="{SENSORS}" to say so, a dict of your own, or {{}} for none.',
        stacklevel=4,
    )
    return SENSORS
