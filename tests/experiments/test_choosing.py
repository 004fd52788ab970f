"""From an env's id, or a file, to a recipe."""

import os

import pytest

from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.choosing import choose
from sb3_goalgan.experiments.cli import main

WALKER = "tests.toys:Walker-v0"
CLEAN = f"""\
env_id: {WALKER}
steps: 100000
env:
  ends: true
  horizon: 10
learner:
  learning_rate: 0.001
"""


def from_file(tmp_path, text):
    (path := tmp_path / "run.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return choose(str(path), {})[0]


@pytest.mark.parametrize(
    ("env_id", "changes", "expected"),
    [
        (WALKER, {}, ("ddpg", "goal-gan", "reached", 100_000, 0.95)),
        (WALKER, {"env.horizon": 300}, ("ddpg", "goal-gan", "reached", 300_000, 0.95)),
        (WALKER, {"env.discrete": True, "steps": 50}, ("dqn", "goal-gan", "reached", 50, None)),
        (WALKER, {"algorithm": "PPO"}, ("ppo", "goal-gan", "reached", 2_000_000, 0.95)),
        ("tests.toys:PuckPush-v0", {"algorithm": "SAC-X"}, ("sacx", "goal-gan", "success", 300_000, 0.95)),
        ("sb3_goalgan/Stack-v0", {}, ("sacx", None, "success", 300_000, 0.95)),
        ("Pendulum-v1", {}, ("sacx", None, "return", 600_000, None)),
        ("CartPole-v1", {"algorithm": "dqn"}, ("dqn", None, "return", 500_000, 475)),
    ],
)
def test_what_is_left_out_follows_from_the_env(env_id, changes, expected):
    recipe, _ = choose(env_id, changes)
    assert (recipe.algorithm, recipe.sampler, recipe.test, recipe.steps, recipe.stop_at) == expected
    build.check(recipe)


def test_a_recipe_on_another_env_is_named_after_that():
    assert choose("point-2d-ppo", {"env_id": WALKER})[0].name == "Walker-v0, as point-2d-ppo"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.001", "1e-3").replace("100000", "100_000").replace("true", "yes"),
        CLEAN.replace("0.001", "1.0E-3").replace("100000", "1e5").replace("true", "On").replace(": 10\n", ": 010\n"),
        CLEAN.replace("100000", "!!float 1e5  # as RL Zoo writes it")
        + "curriculum:\n#  task_share: 0.5\nstop_at: None",
    ],
)
def test_a_file_as_people_save_it_is_the_clean_one(saved, tmp_path):
    recipe = from_file(tmp_path, saved)
    assert recipe == from_file(tmp_path, CLEAN)
    assert (recipe.steps, recipe.env, recipe.learner) == (10**5, {"ends": True, "horizon": 10}, {"learning_rate": 1e-3})


@pytest.mark.parametrize("name", ["no", "1.10", "2027-01-06", "1:30", "1e3", "null"])
def test_a_name_in_a_file_stays_text(name, tmp_path):
    assert from_file(tmp_path, f"{CLEAN}name: {name}").name == name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("steps", "stpes"), "run.yml.*'stpes'. Did you mean 'steps'"),
        (CLEAN.replace("horizon", "horizn"), "'horizn'. Did you mean 'horizon'"),
        (CLEAN.replace("learning_rate", "learnig_rate"), "Did you mean 'learning_rate'"),
        (CLEAN.replace("learning_rate", "push_shar") + "algorithm: sacx", "Did you mean 'push_share'"),
        (CLEAN + "curriculum: {task_shar: 1}", "Did you mean 'task_share'"),
        (CLEAN + "wrappers: [{gymnasium.wrappers.TimeLimit: {max_steps: 3}}]", "Did you mean 'max_episode_steps'"),
        (CLEAN + "wrappers: [{gymnasium.wrappers.TimeLimit: , max_episode_steps: 3}]", "indented under it"),
        (CLEAN + "steps: 5", r"'steps' is given twice \(line 8\)"),
        (CLEAN.replace("100000", "100,000"), "`steps` is '100,000'. Give a whole number"),
        (CLEAN.replace("  ends", "\tends"), r"\(line 4\).*indent with ordinary spaces"),
        (CLEAN + "name: !!python/object/apply:pytest.fail [built]", "without tags"),
        ((CLEAN + "name: é").encode("cp1252"), "Save it as UTF-8"),
        ("", "Start it with `env_id"),
        ("steps: 5", "no `env_id`"),
    ],
)
def test_a_mistake_in_a_file_is_named(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        build.check(from_file(tmp_path, text))


def test_wrappers_apply_from_the_inside_out_and_can_give_an_env_its_goals(tmp_path):
    text = """
    env_id: Pendulum-v1
    wrappers:
      - gymnasium.wrappers.TimeLimit: {max_episode_steps: 7}
      - sb3_goalgan:AsGoalEnv: {achieved_goal: tests.toys:first_two, low: -1, high: 1, tolerance: 0.1}
    """
    recipe = from_file(tmp_path, text)
    model = build.make_model(recipe, build.make_env(recipe, 1), 0, "cpu")
    assert (recipe.algorithm, recipe.sampler, model.gamma) == ("ddpg", "goal-gan", 1 - 2 / 7)


@pytest.mark.parametrize("env_id", [WALKER, "MountainCarContinuous-v0"])
def test_the_file_that_check_prints_trains_as_the_id_does(env_id, tmp_path, capfd, monkeypatch):
    make = build.make_wrapped
    monkeypatch.setattr(build, "make_wrapped", lambda recipe: os.write(1, b"a simulator's banner\n") and make(recipe))
    main(["check", env_id, "--config"])
    assert from_file(tmp_path, capfd.readouterr().out) == choose(env_id, {})[0]
