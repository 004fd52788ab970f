"""Check plain data against the type hints of what will receive it.

SB3 checks few of its arguments, so ``normalize_advantage="no"`` would train, as if it were true.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from sb3_goalgan.arguments import check_name

#: How a user writes a value of each kind.
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    tuple: "a list",
    dict: "a mapping",
    NoneType: "null",
}
_SAME_KIND = {"Mapping": dict, "Sequence": list, "Collection": list, "Iterable": list}


def check_arguments(receiver: Callable[..., Any], arguments: Mapping[str, Any], prefix: str = "") -> None:
    """Raise at a name or a kind of value that ``receiver`` cannot take. ``prefix`` goes before names in the message."""
    check_names(receiver, arguments, prefix)
    parameters = _parameters(receiver)
    for name, value in arguments.items():
        if name in parameters:
            check_value(prefix + name, value, parameters[name].annotation)


def check_names(receiver: Callable[..., Any], names: Iterable[str], prefix: str = "") -> None:
    parameters = inspect.signature(receiver).parameters
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name in names:
            check_name(
                f"key of {prefix[:-1]}" if prefix else "key",
                name,
                [known for known in parameters if not known.startswith("_")],
            )


def check_value(name: str, value: Any, hint: Any) -> None:
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = [_kind_of(member) for member in members]
    if type(value) in _KINDS and Any not in kinds and not any(_fits(value, kind) for kind in kinds):
        wanted = " or ".join(dict.fromkeys(_KINDS.get(kind, "a name as package.module:name") for kind in kinds))
        raise ValueError(f"`{name}` is {value!r}. Give {wanted}.")


def _parameters(receiver: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(receiver, eval_str=True).parameters
    except NameError:  # A hint that is imported for type checkers only.
        return inspect.signature(receiver).parameters


def _kind_of(hint: Any) -> Any:
    """Return a key of ``_KINDS``, ``object`` for what plain data cannot be, or ``Any`` if the hint does not say."""
    base = get_origin(hint) or hint
    if base is inspect.Parameter.empty or base is object or not isinstance(base, type) or base is Any:
        return Any
    # Arrays, and protocols such as ArrayLike's, may well take a list or a number.
    if base.__module__.startswith(("numpy", "typing")):
        return Any
    return base if base in _KINDS else _SAME_KIND.get(base.__name__, object)


def _fits(value: Any, kind: Any) -> bool:
    if kind is bool:
        return isinstance(value, int) and value in (0, 1)
    if kind is float:
        return type(value) in (int, float) and not math.isnan(value)
    return type(value) in (list, tuple) if kind in (list, tuple) else type(value) is kind
