"""The folder of one run."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sb3_goalgan import files
from sb3_goalgan.arguments import check_format
from sb3_goalgan.experiments.recipe import Recipe

FORMAT_VERSION = 1
_LOCK = ".lock"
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
    """``result.json`` is written last, so it marks a finished run."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.recipe_file = self.path / "recipe.json"
        self.result_file = self.path / "result.json"
        self.model_file = self.path / "model.zip"
        self.checkpoints = self.path / "checkpoints"

    def create(self, recipe: Recipe, seed: int) -> None:
        """Claim the folder for a new run."""
        self._check_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        with self.locked():
            self._check_unused()
            write_json(self.recipe_file, {"format_version": FORMAT_VERSION, "seed": seed, "recipe": asdict(recipe)})

    def read(self) -> tuple[Recipe, int]:
        """Return the recipe and the seed."""
        if not self.recipe_file.is_file():
            raise FileNotFoundError(
                f"{self.path} is not a run folder: it has no recipe.json. Give the --out folder of `train`."
            )
        saved = read_json(self.recipe_file)
        return Recipe(**saved["recipe"]), saved["seed"]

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
    check_format(path, data.get("format_version", 0), FORMAT_VERSION)
    return data


def versions() -> dict[str, str]:
    installed = {dist.name.lower().replace("_", "-"): dist.version for dist in reversed(list(distributions()))}
    return {"python": platform.python_version(), **{name: installed[name] for name in _PACKAGES if name in installed}}
