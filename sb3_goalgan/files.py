"""Writes that a crash or a full disk cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a flat folder. If the block ends well, flush it and rename it to ``path``."""
    scratch = path.with_name(PARTIAL_PREFIX + path.name)
    _remove(scratch)
    try:
        yield scratch
        for file in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with file.open("rb+") as handle:
                os.fsync(handle.fileno())
        scratch.replace(path)
    finally:
        _remove(scratch)


def discard(path: Path) -> None:
    """Remove a file or folder. It loses its name first, so no reader meets a part of it."""
    _remove(path.replace(path.with_name(f"{PARTIAL_PREFIX}old-{path.name}")))


def discard_partial(folder: Path) -> None:
    """Remove what interrupted writes have left in ``folder``."""
    for path in folder.glob(f"{PARTIAL_PREFIX}*"):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
