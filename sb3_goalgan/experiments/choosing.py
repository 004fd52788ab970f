"""From what a user names, be it a recipe, an env's id or a file, to a whole recipe."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from sb3_goalgan.arguments import check_name
from sb3_goalgan.experiments.recipe import Recipe, check_fields, short_id, with_changes
from sb3_goalgan.experiments.recipes import RECIPES


def choose(source: str, changes: dict[str, Any]) -> tuple[Recipe, int]:
    """Return the recipe for ``source`` with ``changes``, by dotted path, and the seed that it asks for, or 0."""
    if source in RECIPES:
        return _changed(RECIPES[source], changes), 0
    if Path(source).suffix.lower() in (".yml", ".yaml"):
        from sb3_goalgan.experiments.recipe_file import read_recipe_file

        values = read_recipe_file(Path(source))
    elif re.search(r":|-v\d+$", source):
        values = {"env_id": source}
    else:
        try:
            check_name("recipe", source, RECIPES)
        except ValueError as error:
            raise ValueError(f"{error} Or give an env's id, such as my_module:MyEnv-v0, or a .yml file.") from None
    seed, values = values.pop("seed", 0), with_changes(values, changes)
    check_fields(values)
    from sb3_goalgan.experiments.any_env import complete  # It imports torch.

    return complete(values), seed


def _changed(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    changed = recipe.with_sampler(changes.get("sampler", recipe.sampler)).changed(changes)
    # A report must not pass a run on another env off as the recipe's own.
    is_misnamed = changed.env_id != recipe.env_id and changed.name == recipe.name
    return replace(changed, name=f"{short_id(changed.env_id)}, as {recipe.name}") if is_misnamed else changed
