"""Checks of users' arguments and files, with errors that quote the value and the remedy."""

import difflib
import math
from collections.abc import Collection
from numbers import Integral


def check_count(name: str, value: int, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"`{name}` is {value!r}. Give a whole number, {least} or more.")
    return int(value)


def check_number(name: str, value: float | str, *, most: float = math.inf, positive: bool = False) -> float:
    """Return a finite number from 0 to ``most``. Text is accepted, since YAML reads ``1e-3`` as a string."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and 0 <= number <= most) or (positive and number == 0):
        limits = ("above 0" if positive else "of 0 or more") + (f", and at most {most:g}" if most < math.inf else "")
        raise ValueError(f"`{name}` is {value!r}. Give a number {limits}.")
    return number


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"`{name}` is {value!r}. Choose one of: {', '.join(choices)}.")
    return value


def check_name(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        nearest = difflib.get_close_matches(name, known, n=1)
        guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(f"`{what}` is {name!r}.{guess} Choose one of: {', '.join(known)}.")


def check_format(what: object, version: int, newest: int) -> None:
    """Refuse something that a later release saved."""
    if version > newest:
        raise ValueError(f"{what} has format {version}, and this release reads up to {newest}. Upgrade sb3_goalgan.")
