"""Add and drop the intentions of a model that has learned. The others keep their weights, statistics and rewards."""

from typing import TYPE_CHECKING, Any

import numpy as np

from sb3_goalgan.sacx import checks, heads
from sb3_goalgan.sacx.buffers import SACXBuffer
from sb3_goalgan.sacx.tasks import MAIN, Auxiliary, mark_readings, reward_vectors, sources_of

if TYPE_CHECKING:
    from sb3_goalgan.sacx.sacx import SACX


def change_tasks(model: "SACX", auxiliaries: dict[str, Auxiliary]) -> None:
    """Whatever can be refused comes first, so a refusal changes nothing."""
    tasks = [MAIN, *auxiliaries]
    checks.check_kept(model.external_tasks, tasks)
    select_rewards(model, model.replay_buffer, auxiliaries)
    sources = sources_of(tasks, model.tasks)
    parameters = heads.select(model.get_parameters(), sources)
    model.earlier_tasks.append(model.tasks)
    model.tasks, model.policy_kwargs["n_tasks"], model.schedules = tasks, len(tasks), None
    arguments: Any = model.observation_space, model.action_space, model.lr_schedule
    model.policy = type(model.policy)(*arguments, **model.policy_kwargs).to(model.device)
    model.set_parameters(parameters, device=model.device)
    model.scheduler.select(sources)
    model.reward_scales.select(sources, mark_readings(auxiliaries))
    cover_stored_rewards(model)


def select_rewards(model: "SACX", buffer: SACXBuffer, auxiliaries: dict[str, Auxiliary]) -> None:
    """Make ``buffer`` hold the rewards of ``auxiliaries``, working out those that it lacks."""

    def pay(names: list[str], obs: Any, actions: np.ndarray, next_obs: Any) -> np.ndarray:
        checks.check_replayable(new := {name: auxiliaries[name] for name in names})
        actions = model.policy.unscale_action(actions.reshape(-1, *(model.action_space.shape or ())))
        return reward_vectors(new, obs, actions, next_obs, np.zeros(len(actions)), [])[:, 1:]

    if buffer.tasks != (MAIN, *auxiliaries):
        buffer.select([MAIN, *auxiliaries], pay)


def cover_stored_rewards(model: "SACX") -> None:
    for rewards, terminated in model.replay_buffer.stored_rewards():
        model.reward_scales.cover(model.reward_scales.rates(rewards, terminated, model.gamma))
