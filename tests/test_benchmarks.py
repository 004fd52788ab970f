"""The studies in benchmarks/, and the manual's tables of their results."""

import pkgutil
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from sb3_goalgan.experiments import build
from sb3_goalgan.experiments.recipes import RECIPES
from sb3_goalgan.experiments.run_folder import recipe_of

ROOT = Path(__file__).parents[1]
TABLES = runpy.run_path(str(ROOT / "benchmarks/update_results.py"))
PAGES = {page.name: page.read_text(encoding="utf-8") for page in sorted((ROOT / "docs").glob("*.md"))}


@pytest.mark.slow
@pytest.mark.parametrize("study", ["spiral-ablation", "ant-ablation", "ant-umaze", "point-6d"])
def test_the_recorded_recipes_of_a_tuned_study_still_build(study):
    recipes = {str(recipe): recipe for recipe in map(recipe_of, TABLES["select"](study).values())}
    assert len(recipes) > 3
    for recipe in recipes.values():
        build.check(recipe)


def test_the_results_of_the_built_in_recipes_are_current():
    for study, changes in (("recipes", {}), ("recipes-ant", {}), ("spiral-samplers", {"eval_every": 2500})):
        for recipe in map(recipe_of, TABLES["select"](study).values()):
            assert replace(recipe, stop_at=None, sampler="goal-gan") == replace(RECIPES[recipe.name], **changes)


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "<!-- report " in text])
def test_the_manuals_tables_are_those_of_the_committed_results(page):
    assert TABLES["with_current_tables"](PAGES[page]) == PAGES[page]


def test_the_sacx_results_are_of_its_defaults():
    tasks = runpy.run_path(str(ROOT / "benchmarks/sacx_tasks.py"))
    known = [tasks["recipe_for"](task, control) for task in tasks["TASKS"] for control in [None, *tasks["CONTROLS"]]]
    for study in ("sacx", "sacx-controls"):
        assert all(recipe_of(result) in known for result in TABLES["select"](study).values())


def test_every_study_has_its_table():
    selections = [block[2].split(",") for text in PAGES.values() for block in TABLES["BLOCK"].finditer(text)]
    shown = {selection.partition("/")[0] for table in selections for selection in table}
    assert shown == {file.stem for file in (ROOT / "benchmarks/results").iterdir()}


def test_the_results_of_one_configuration_differ_only_in_their_env():
    recipe_for = runpy.run_path(str(ROOT / "benchmarks/any_env.py"))["recipe_for"]
    for study, trials in (("any-env", False), ("fetch-slide", False), ("ant-maze", False), ("park-labels", True)):
        for result in TABLES["select"](study).values():
            assert recipe_of(result) == recipe_for(result["name"].partition(",")[0], trials=trials)
            assert not any(result["recipe"][part] for part in ("learner", "sampler_options", "curriculum"))


def test_the_cheetahs_control_differs_only_in_its_gait():
    cheetah = runpy.run_path(str(ROOT / "benchmarks/any_env.py"))["recipe_for"]("Cheetah")
    for result in TABLES["select"]("cheetah-no-gait").values():
        assert recipe_of(result) == replace(cheetah, name=result["name"], learner={"gait": False})


def test_the_plain_ant_has_no_setting_of_its_own():
    recipe_for = runpy.run_path(str(ROOT / "benchmarks/plain_ant.py"))["recipe_for"]
    for result in TABLES["select"]("plain-ant").values():
        assert recipe_of(result) == recipe_for(result["recipe"]["algorithm"], bool(result["recipe"]["n_label_envs"]))
        assert not any(result["recipe"][part] for part in ("learner", "sampler_options", "curriculum"))


def test_every_departure_names_a_part_that_the_sampler_still_has(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for parts in runpy.run_path(str(ROOT / "benchmarks/departures.py"))["REMOVALS"].values():
        for name, stand_in in parts.items():
            assert pkgutil.resolve_name(f"sb3_goalgan.samplers.{name}") != stand_in
