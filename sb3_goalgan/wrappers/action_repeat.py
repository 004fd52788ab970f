"""Hold each action for several steps."""

from typing import Any, SupportsFloat

import gymnasium as gym

from sb3_goalgan.arguments import check_count
from sb3_goalgan.goals.judge import reported_success


class ActionRepeat(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Repeat each action of a goal env, stopping early at the goal or at the end of the episode.

    The reward is that of the last step taken, so that it still equals ``compute_reward`` of the observation.

    :param env: A goal env that reports ``is_success``, such as a :class:`GoalWrapper`
    :param repeat: Steps for each action
    """

    def __init__(self, env: gym.Env, repeat: int) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, repeat=repeat)
        super().__init__(env)
        self.action_repeat = check_count("repeat", repeat)
        self._at_goal = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._at_goal = False
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        for _ in range(self.action_repeat):
            obs, reward, terminated, truncated, info = self.env.step(action)
            was_at_goal, self._at_goal = self._at_goal, bool(reported_success(info))
            if terminated or truncated or (self._at_goal and not was_at_goal):
                break
        return obs, reward, terminated, truncated, info
