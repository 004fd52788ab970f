"""The folder of one run."""

import json
import math
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sb3_goalgan import files, migrations
from sb3_goalgan.arguments import check_count, check_format
from sb3_goalgan.experiments.recipe import Recipe
from sb3_goalgan.experiments.settings import Settings
from sb3_goalgan.experiments.signatures import check_arguments, check_value

FORMAT_VERSION = 2
_LOCK = ".lock"
_REMEMBERED = ("threads", "device", "checkpoint_seconds")
_RESULT_PARTS = {"name": str, "sampler": str | None, "seed": int, "recipe": dict, "curve": list}
_PACKAGES = (
    "sb3-goalgan",
    "stable-baselines3",
    "sb3-contrib",
    "gymnasium",
    "gymnasium-robotics",
    "mujoco",
    "torch",
    "numpy",
)


class RunFolder:
    """``result.json`` is written last, so it marks the end of a run."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.recipe_file = self.path / "recipe.json"
        self.result_file = self.path / "result.json"
        self.settings_file = self.path / "settings.json"
        self.model_file = self.path / "model.zip"
        self.trail_file = self.path / "goals.npz"
        self.goals_picture = self.path / "goals.png"
        self.checkpoints = self.path / "checkpoints"

    def create(self, recipe: Recipe, seed: int) -> None:
        """Claim the folder for a new run."""
        self._check_unused()
        files.make_folder(self.path)
        with self.locked():
            self._check_unused()
            self.write(recipe, seed)

    def write(self, recipe: Recipe, seed: int) -> None:
        write_json(self.recipe_file, {"format_version": FORMAT_VERSION, "seed": seed, "recipe": asdict(recipe)})

    def read(self) -> tuple[Recipe, int]:
        """Return the recipe and the seed."""
        if not self.recipe_file.is_file():
            raise FileNotFoundError(
                f"{self.path} is not a run folder: it has no recipe.json. Give the --out folder of `train`."
            )
        saved = read_json(self.recipe_file)
        try:
            return recipe_of(saved), check_count("seed", saved.get("seed", "missing"), least=0)
        except ValueError as error:
            raise ValueError(f"In {self.recipe_file}: {error}") from error

    def read_result(self) -> dict[str, Any] | None:
        """Return the result, or None if the run has not finished."""
        if not self.result_file.exists():
            return None
        try:
            result = json.loads(self.result_file.read_bytes())
        except ValueError:
            result = None
        if fault := result_fault(result):
            raise ValueError(
                f"{self.result_file} is no whole result: {fault}. Restore it, or remove it and resume: the run then "
                "goes on from its last checkpoint, or starts again if it has none."
            )
        check_format(self.result_file, result.get("format_version", 0), FORMAT_VERSION)
        return result

    def is_finished(self) -> bool:
        """While a run is being extended, it still has the result of its earlier end."""
        if (result := self.read_result()) is None:
            return False
        then, (now, _) = recipe_of(result), self.read()
        return (then.steps, then.stop_at) == (now.steps, now.stop_at) or result["curve"][-1][0] >= now.steps

    def read_settings(self) -> Settings:
        """Return the settings of the latest attempt, or the defaults if there was none."""
        saved = read_json(self.settings_file) if self.settings_file.exists() else {}
        remembered = {name: saved[name] for name in _REMEMBERED if name in saved}
        check_arguments(Settings, remembered, f"{self.settings_file}: ")
        return Settings(**remembered)

    def write_settings(self, settings: Settings) -> None:
        write_json(self.settings_file, {name: getattr(settings, name) for name in _REMEMBERED})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The lock dies with the process."""
        lock = FileLock(self.path / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise FileExistsError(f"Another process is training in {self.path}. Wait for it, or stop it.") from None
        try:
            yield
        finally:
            lock.release()

    def _check_unused(self) -> None:
        names = [path.name for path in self.path.iterdir()] if self.path.is_dir() else []
        if self.path.is_file() or any(name != _LOCK and not name.startswith(files.PARTIAL_PREFIX) for name in names):
            raise FileExistsError(
                f"{self.path} already exists and is not empty. Choose another --out, "
                f"or continue that run with: sb3-goalgan resume {self.path}"
            )


def recipe_of(saved: dict[str, Any]) -> Recipe:
    """Return the recipe in the content of a ``recipe.json`` or a ``result.json``."""
    check_value("recipe", saved.get("recipe"), dict)
    return Recipe.from_dict(migrations.upgrade_recipe(saved["recipe"], saved.get("format_version", 1)))


def result_fault(result: Any) -> str | None:
    """Say what keeps ``result`` from being the content of a ``result.json``, if anything does."""
    if not isinstance(result, dict):
        return "it is not a JSON object"
    for name, kind in _RESULT_PARTS.items():
        if name not in result or not isinstance(result[name], kind):  # type: ignore[arg-type]
            return f"its `{name}` is missing or of the wrong type"
    if not result["curve"] or not all(map(_is_curve_point, result["curve"])):
        return "its `curve` is not rows of steps, wall seconds, CPU seconds and score"
    return None


def _is_curve_point(row: Any) -> bool:
    numbers = isinstance(row, list) and all(isinstance(value, int | float) and math.isfinite(value) for value in row)
    return numbers and len(row) == 4


def write_json(path: Path, data: dict[str, Any]) -> None:
    """Write one line for each top-level key, which keeps curves short to read and to diff."""
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    with files.atomic(path) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON ({error}). Restore the file, or run again.") from error
    if not isinstance(data, dict):
        raise ValueError(f"{path} was not written by sb3_goalgan. Move it out of the folder.")
    check_value(f"{path}: format_version", version := data.get("format_version", 0), int)
    check_format(path, version, FORMAT_VERSION)
    return data


def versions() -> dict[str, str]:
    installed = {dist.name.lower().replace("_", "-"): dist.version for dist in reversed(list(distributions()))}
    return {"python": platform.python_version(), **{name: installed[name] for name in _PACKAGES if name in installed}}
