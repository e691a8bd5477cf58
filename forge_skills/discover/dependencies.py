"""The packages that a project's manifests depend on directly. Nothing in a manifest is run."""

import re
from collections.abc import Iterator
from typing import Any

from forge_skills.settings import loads
from forge_skills.text import parse_json

_TABLE = r"(?i)(dev-?|optional-?|peer)?dependencies|dependency-groups|require(-dev)?"
_LINES = {
    "go.mod": r"(?m)^(?:require)?[ \t]*([\w.~/-]+) v\d\S*[ \t]*(?://(?! indirect).*)?$",
    "requirements.txt": r"(?m)^[ \t]*([A-Za-z][\w.-]*)(?![\w.+-]*://)",
}
# Parts of a package's name that say nothing about what it is for.
_FILLER = frozenset(
    """go golang py python js ts node rs rb php java net dotnet microsoft system org com io core api sdk lib libs cli
    client server common utils util tools plugin plugins starter parent types dev dom extensions binary x pkg""".split()  # noqa: SIM905
)


def dependencies(file_name: str, text: str) -> list[str]:
    """Each dependency as the words that a skill would call it by. A malformed file has none."""
    names: list[str] = []
    try:
        if file_name.endswith(".json"):
            names += _from_tables(parse_json(text))
        elif file_name.endswith(".toml"):
            names += _from_tables(loads(text))
        elif file_name in _LINES:
            names += re.findall(_LINES[file_name], text)
    except (ValueError, RecursionError):  # TOML's tables can nest deeper than Python's stack
        return []
    return [phrase for phrase in map(_phrase, names) if len(phrase) > 1]


def _from_tables(table: Any) -> Iterator[str]:
    """Look at any depth, since Poetry, Cargo workspaces and targets each nest these tables their own way."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in ("optional-dependencies", "dependency-groups") and isinstance(value, dict):
            for group in value.values():
                yield from _from_tables({"dependencies": group})
        elif re.fullmatch(_TABLE, key) and isinstance(value, dict | list):
            yield from (re.split(r"[^\w@./-]", item.strip())[0] for item in value if isinstance(item, str))
        else:
            yield from _from_tables(value)


def _phrase(package: str) -> str:
    parts = re.sub(r"[./]v\d+$", "", package[:200].lower()).split("/")
    is_product = package.startswith("@") and parts[0] != "@types"  # as in @angular/core and @playwright/test
    words = re.findall("[a-z0-9]+", parts[0] if is_product else parts[-1])
    return " ".join([word for word in words if word not in _FILLER][:2])
