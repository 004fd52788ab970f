"""Finish runs on a Ray cluster. Folders travel as bytes, so the nodes need no shared file system."""

import tempfile
from pathlib import Path

from sb3_goalgan import cluster, files
from sb3_goalgan.experiments.sweep import Runner, finish_here

Packed = dict[str, bytes]


def cluster_runner(address: str) -> Runner:
    """Return a runner that gives each run one CPU of the cluster. If its node dies, Ray starts it again elsewhere."""
    ray = cluster.connect(address)
    finish_there = ray.remote(num_cpus=1)(_finish_packed)

    def finish(folder: Path) -> str | None:
        try:
            packed, failure = ray.get(finish_there.remote(_pack(folder)))
        except ray.exceptions.RayError as error:
            return str(error).strip().splitlines()[-1]
        if failure is None:
            _unpack(packed, folder)
        return failure

    return finish


def _finish_packed(packed: Packed) -> tuple[Packed, str | None]:
    with tempfile.TemporaryDirectory() as scratch:
        _unpack(packed, Path(scratch))
        failure = finish_here(Path(scratch))
        return {} if failure else _pack(Path(scratch)), failure


def _pack(folder: Path) -> Packed:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name.as_posix(): (folder / name).read_bytes()
        for name in names
        if not any(part.startswith(".") for part in name.parts)
    }


def _unpack(packed: Packed, folder: Path) -> None:
    # result.json marks a finished run, so it goes last.
    for name in sorted(packed, key="result.json".__eq__):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with files.atomic(folder / name) as scratch:
            scratch.write_bytes(packed[name])
