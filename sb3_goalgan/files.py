"""Writes that a crash, a power cut or a full disk cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or a folder. If the block ends well, flush it and rename it to ``path``."""
    scratch = path.with_name(PARTIAL_PREFIX + path.name)
    _remove(scratch)
    try:
        yield scratch
        for written in (*scratch.rglob("*"), scratch):
            _flush(written)
        _rename(scratch, path)
    finally:
        _remove(scratch)


def make_folder(path: Path) -> None:
    """Make a folder and its parents, with their names on disk."""
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    for folder in missing:
        _flush(folder.parent)


def discard(path: Path) -> None:
    """Remove a file or folder. It loses its name first, so no reader meets a part of it."""
    _rename(path, scratch := path.with_name(f"{PARTIAL_PREFIX}old-{path.name}"))
    _remove(scratch)


def discard_partial(folder: Path) -> None:
    """Remove what interrupted writes have left in ``folder``."""
    for path in folder.glob(f"{PARTIAL_PREFIX}*"):
        _remove(path)


def _rename(old: Path, new: Path) -> None:
    old.replace(new)
    _flush(new.parent)  # A name is a part of its folder.


def _flush(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder.
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
