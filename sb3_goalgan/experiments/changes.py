"""From the text of ``--set`` to values."""

import ast
import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sb3_goalgan.experiments.recipe import TEXT_FIELDS

#: As text, each of these would count as true.
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def parse_changes(changes: Iterable[str]) -> dict[str, Any]:
    """Return the value of each ``path=value``, in the order in which they apply."""
    parsed: dict[str, Any] = {}
    for change in changes:
        path, equals, text = change.partition("=")
        if not equals:
            raise ValueError(f"--set got {change!r}. Write each change as path=value, such as learner.gamma=0.98.")
        value = _parse(path, text)
        parsed.pop(path, None)
        parsed[path] = text if path in TEXT_FIELDS and not isinstance(value, str) else value
    return parsed


def _parse(path: str, text: str) -> Any:
    """Read JSON or a Python literal. Anything else is text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if path == "sampler" and text == "none":
        return None
    with suppress(ValueError):
        return json.loads(text)
    # Through JSON, since the value must come back from recipe.json as it is.
    with suppress(ValueError, SyntaxError, TypeError):
        value = json.loads(json.dumps(ast.literal_eval(text)))
        # Python reads 0,9 and 1,000 as tuples.
        return text if isinstance(value, list) and not text.startswith(("(", "[")) else value
    return text
