"""Finished runs' results: in their run folders, or gathered into a study's file with one on each line."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sb3_goalgan import files
from sb3_goalgan.arguments import check_format
from sb3_goalgan.experiments.run_folder import FORMAT_VERSION, RunFolder, result_fault

Result = dict[str, Any]
STUDY_SUFFIX = ".jsonl"


@dataclass
class Found:
    """The results under some paths, each by where it stands, and a sentence on each run that is left out."""

    results: dict[str, Result] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def label_of(result: Result) -> str:
    """The name under which a run's seeds are pooled."""
    return result["name"] + (f", {result['sampler']}" if result["sampler"] else "")


def find_results(paths: Iterable[Path]) -> Found:
    """Read the results in or under ``paths``. Other programs' JSON files are passed over."""
    found, named = Found(), dict.fromkeys(path.resolve() for path in paths)
    candidates = dict.fromkeys(file.resolve() for path in named for file in _json_files(path))
    for file in sorted(candidates, key=lambda file: file.suffix == STUDY_SUFFIX):
        run, records = RunFolder(file.parent), dict(_records(file))
        if file == run.recipe_file:
            if not run.result_file.exists() and _has_keys(records[str(file)], "seed"):
                found.left_out.append(f"{run.path} is unfinished. Finish it with: sb3-goalgan resume {run.path}")
            continue
        expected = file in named or (file == run.result_file and run.recipe_file.exists())
        if not (expected or any(_has_keys(record, "name", "seed") for record in records.values())):
            continue
        for place, record in records.items():
            if isinstance(record, dict) and isinstance(version := record.get("format_version"), int):
                check_format(place, version, FORMAT_VERSION)
            if fault := result_fault(record):
                found.left_out.append(f"{place} is no whole result: {fault}. Restore it, or run it again.")
            # A study's file may lie beside the folders that it was gathered from.
            elif file.suffix != STUDY_SUFFIX or record not in found.results.values():
                found.results[place] = record
    if not found.results:
        remedy = "Give folders that hold a result.json, or a study's file."
        raise ValueError(" ".join(["Found no finished run.", *(found.left_out or [remedy])]))
    return found


def gather(found: Found, study: Path, replace: bool = False) -> int:
    """Add results to a study's file, and return how many it then holds.

    :param replace: Whether a result may take the place of another with its name, sampler and seed
    """
    if study.suffix != STUDY_SUFFIX:
        raise ValueError(f"{study} is not named as a study's file. Give a name that ends in {STUDY_SUFFIX}.")
    earlier = dict(_records(study)) if study.exists() else {}
    for place, record in earlier.items():
        if fault := result_fault(record):
            raise ValueError(f"{place} is no whole result: {fault}. Mend or remove that line, or choose another --out.")
    runs: dict[tuple[str, int], tuple[str, Result]] = {}
    for place, result in (*earlier.items(), *found.results.items()):
        other_place, other = runs.get(key := (label_of(result), result["seed"]), (place, result))
        if other != result and not (replace and other_place in earlier):
            remedy = "Pass --replace to keep the new one." if other_place in earlier else "Gather only one of them."
            raise ValueError(f"{place} and {other_place} differ, and both are {key[0]!r} with seed {key[1]}. {remedy}")
        runs[key] = place, result
    files.make_folder(study.parent)
    with files.atomic(study) as scratch:
        lines = (json.dumps(runs[key][1], separators=(",", ":")) + "\n" for key in sorted(runs))
        scratch.write_text("".join(lines), encoding="utf-8")
    return len(runs)


def _json_files(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist. Give run folders, folders of them, or result files.")
    if not path.is_dir():
        return [path]
    candidates = (file for file in sorted(path.rglob("*.json*")) if file.suffix in (".json", STUDY_SUFFIX))
    return [file for file in candidates if file.is_file() and not file.name.startswith(files.PARTIAL_PREFIX)]


def _records(file: Path) -> Iterator[tuple[str, Any]]:
    if file.suffix != STUDY_SUFFIX:
        yield str(file), _parse(file.read_bytes())
        return
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        if line.strip():
            yield f"{file}, line {number}", _parse(line)


def _parse(text: bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _has_keys(record: Any, *keys: str) -> bool:
    """Whether it has ``keys``, and a recipe or a curve as only our files do."""
    return isinstance(record, dict) and set(keys) <= set(record) and ("recipe" in record or "curve" in record)
