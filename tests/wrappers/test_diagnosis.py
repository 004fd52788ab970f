import numpy as np

from sb3_goalgan import check_goal_env
from tests.toys import HiddenGoalWalker, Walker, set_target


class Leaky(Walker):
    def observe(self):
        return {**super().observe(), "observation": np.tanh(self.goal - self.x)}


def test_a_plain_env_is_described():
    diagnosis = check_goal_env(Walker(miss=-1.0, hit=0.0, flag="success"))
    assert diagnosis.ok
    assert [diagnosis.facts[topic] for topic in ("reward", "success", "start", "horizon")] == [
        "sparse: -1 for a miss, 0 for a hit", "info['success']", "fixed", "not declared"
    ]  # fmt: skip
    assert diagnosis.facts["leak"].startswith("none")


def test_a_leak_and_a_random_start_are_found():
    text = str(check_goal_env(Leaky(start_spread=2.0)))
    assert "The goal leaks into ['observation']" in text
    assert "The start is random" in text


def test_problems_come_with_their_remedy():
    assert "set_goal=" in check_goal_env(HiddenGoalWalker()).problems[0]
    assert check_goal_env(HiddenGoalWalker(), set_goal=set_target).ok
    assert "AsGoalEnv" in check_goal_env("CartPole-v1").problems[0]
    assert not check_goal_env("NoSuchEnv-v0").ok
