"""Which checkpoints a folder holds, which run wrote each, and in what order."""

import json
import re
import time
import zipfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

_ORIGIN_FILE = "origin.json"
_NAME = re.compile(r"checkpoint-\d{12}")


@dataclass(frozen=True)
class Origin:
    """Where a checkpoint comes from.

    :param name: As it was written. Under any other name it is a user's copy.
    :param run: The run that wrote it, or None if it is too damaged to say
    :param number: Its place in the order of writing. Steps do not give that once a run has gone back.
    :param folder: Where it was written
    :param time_ns: When
    """

    name: str
    run: str | None
    number: int = 0
    folder: str = ""
    time_ns: int = 0


def checkpoint_name(steps: int) -> str:
    return f"checkpoint-{steps:012d}"


def list_checkpoints(folder: str | Path) -> list[Path]:
    """Return the checkpoints of the run in ``folder``, in the order of writing, oldest first.

    Renamed copies, and checkpoints that were brought in from another run, are left out.
    """
    found, here = origins(Path(folder)), str(Path(folder).resolve())
    numbered = [origin for origin in found.values() if origin.number]
    if not numbered:
        return list(found)
    last = max(numbered, key=lambda origin: (origin.folder == here, origin.time_ns))
    return [path for path, origin in found.items() if origin.run in (last.run, None)]


def origins(folder: Path) -> dict[Path, Origin]:
    """Return all checkpoints in ``folder`` that have their own name, oldest first. Damaged ones count as oldest."""
    named = {path: read_origin(path) for path in folder.glob("checkpoint-*/") if _NAME.fullmatch(path.name)}
    originals = [(path, origin) for path, origin in named.items() if origin.name == path.name]
    return dict(sorted(originals, key=lambda pair: (pair[1].number, pair[1].time_ns, pair[1].name)))


def read_origin(path: Path) -> Origin:
    with suppress(OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile):
        if (path / _ORIGIN_FILE).exists():
            return Origin(**json.loads((path / _ORIGIN_FILE).read_bytes()))
        # Version 1 names no run. The nanosecond at which `learn` started tells runs apart as well.
        with zipfile.ZipFile(path / "model.zip") as archive:
            model = json.loads(archive.read("data"))
        return Origin(checkpoint_name(model["num_timesteps"]), str(model["start_time"]), time_ns=model["start_time"])
    return Origin(path.name, None)


def write_origin(scratch: Path, path: Path, run: str) -> None:
    """Mark the checkpoint in ``scratch``, which will become ``path``, as the newest of ``run``."""
    number = 1 + max((origin.number for origin in origins(path.parent).values()), default=0)
    origin = Origin(path.name, run, number, str(path.parent.resolve()), time.time_ns())
    (scratch / _ORIGIN_FILE).write_text(json.dumps(asdict(origin)), encoding="utf-8")
