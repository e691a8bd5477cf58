"""Taking values of an expected type out of JSON or TOML that others wrote. A value of another type counts as absent."""

from typing import Any


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table found by following `keys`, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def texts(value: object) -> list[str]:
    """The usable strings in a value that is one string or a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item and "\0" not in item]


def text(value: object) -> str:
    return "".join(texts([value]))
