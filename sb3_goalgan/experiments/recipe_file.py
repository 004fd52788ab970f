"""A recipe as a YAML file, of which only ``env_id`` is needed."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import yaml

from sb3_goalgan.arguments import check_count
from sb3_goalgan.experiments.recipe import TEXT_FIELDS, Recipe, check_fields

_TAG = "tag:yaml.org,2002:"
_STARTER = {
    "env_id": "The only key that is needed",
    "env": "Arguments of the env",
    "wrappers": "Such as [{gymnasium.wrappers.TimeLimit: {max_episode_steps: 100}}]",
    "algorithm": "ddpg, td3, sac, tqc, dqn, ppo, trpo or sacx",
    "steps": "The budget",
    "stop_at": "End at this score; null uses the whole budget",
    "n_envs": "Training envs",
    "learner": "Overrides, such as {gamma: 0.98}",
    "sampler": "null leaves the env its own goals",
    "curriculum": "Arguments of the callback, such as {task_share: 0.5}",
}


class _Loader(yaml.SafeLoader):
    """Reads scalars as people mean them. To YAML 1.1, 1e-3 is text, 010 is eight, and 1:30 is ninety."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key for key, _ in node.value if key.tag != f"{_TAG}merge"]
        for index, key in enumerate(keys):
            if any(key.value == other.value for other in keys[:index]):
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            _keep_as_text(key)
        return super().construct_mapping(node, deep)

    def construct_document(self, node: Any) -> Any:
        for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value in TEXT_FIELDS:
                _keep_as_text(value)
        return super().construct_document(node)


def _keep_as_text(node: yaml.Node) -> None:
    if isinstance(node, yaml.ScalarNode) and node.tag in (_TAG + kind for kind in _SCALARS):
        node.tag = f"{_TAG}str"


def _number(loader: yaml.SafeLoader, node: Any) -> float:
    """1e6 is a count, too."""
    number = float(node.value)
    return int(number) if "e" in node.value.lower() and number.is_integer() else number


_SCALARS = {
    "bool": "(?i:true|false|yes|no|on|off)",
    "null": "(?i:~|null|none|)",
    "int": r"[-+]?\d+(_\d+)*",
    "float": r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?",
}
for _kind, _pattern in {**_SCALARS, "merge": "<<"}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor(f"{_TAG}int", lambda loader, node: int(node.value))
_Loader.add_constructor(f"{_TAG}float", _number)


def read_recipe_file(path: Path) -> dict[str, Any]:
    """Return the fields that the file sets, and its ``seed`` if it has one."""
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no file {path}. `sb3-goalgan check ENV_ID --config` prints one to start from."
        )
    try:
        # Through JSON, since the values must come back from recipe.json as they are.
        values = json.loads(json.dumps(yaml.load(path.read_bytes(), _Loader)))
    except (yaml.YAMLError, TypeError, ValueError) as error:
        reason = re.sub(r'\s+in "<byte string>",? (line \d+|position \d+).*(\n .*){0,2}', r" (\1)", str(error))
        raise ValueError(
            f"{path} cannot be read: {' '.join(reason.split())}. Save it as UTF-8, indent with ordinary spaces, "
            "and give plain values only, without tags."
        ) from error
    try:
        if not isinstance(values, dict) or not values:
            raise ValueError("there are no keys. Start it with `env_id: my_module:MyEnv-v0`.")
        # A key with nothing under it, as when its lines are commented out.
        empty = ("env", "wrappers", "learner", "sampler_options", "curriculum")
        values = {key: value for key, value in values.items() if value is not None or key not in empty}
        check_count("seed", values.get("seed", 0), least=0)
        check_fields({key: value for key, value in values.items() if key != "seed"})
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from error
    return values


def starter(recipe: Recipe) -> str:
    """Return a file that trains ``recipe``, with a comment on each key."""
    values = asdict(recipe)
    return "".join(f"{key}: {json.dumps(values[key])}  # {comment}\n" for key, comment in _STARTER.items())
