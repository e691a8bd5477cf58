"""Reading the names of a project's dependencies from its marker files. Nothing in them is run."""

import json
import re
from collections.abc import Iterator
from typing import Any

_JSON_TABLES = ("dependencies", "devDependencies", "peerDependencies", "require", "require-dev")
_TOML_TABLES = (
    "dependencies",
    "dev-dependencies",
    "optional-dependencies",
    "dependency-groups",
    "packages",
    "dev-packages",
)
_LINES = {
    "go.mod": r"(?m)^(?:require)?[ \t]*([\w.~/-]+) v\d\S*[ \t]*(?://(?! indirect).*)?$",
    "requirements": r"(?m)^([A-Za-z][\w.-]*)(?![\w.+-]*://)",
    "setup.": r"""(?m)(?:["']|^[ \t]+)([A-Za-z][\w.-]{0,99})(?:\[[\w,]*\])? ?[<>=~]=""",
    "Gemfile": r"""(?m)^[ \t]*gem[ (]["']([\w-]+)""",
    ".gemspec": r"""_dependency[ (]["']([\w-]+)""",
    "pom.xml": r"<artifactId>([\w.-]+)<",
    "build.gradle": r"""["'][\w.-]+:([\w.-]+)[:"']""",
    "build.sbt": r'% "([A-Za-z][\w.-]*)" %',
    "proj": r'<PackageReference\s+Include="([\w.-]+)"',
    "Package.swift": r'url: "[^"\n]*/([\w-]+)',
    "pubspec.yaml": r"(?m)^  (\w+): *[\^\d]",
    "mix.exs": r"\{:(\w+),",
    "CMakeLists.txt": r"find_package\((\w+)",
}
# Parts of a package's name that say nothing about what it is for.
_FILLER = frozenset(
    """go golang py python js ts node rs rb php java net dotnet microsoft system org com io core api sdk lib libs cli
    client server common utils util tools plugin plugins starter parent types dev dom extensions binary x pkg""".split()  # noqa: SIM905
)


def dependencies(file_name: str, text: str) -> list[str]:
    """Each dependency as the words that a skill would call it by. A malformed file has none."""
    try:
        names = list(_names(file_name, text))
    except (ValueError, RecursionError):
        return []
    return list(dict.fromkeys(phrase for name in names for phrase in _phrases(name[:200])))


def _names(file_name: str, text: str) -> Iterator[str]:
    if file_name in ("package.json", "composer.json", "vcpkg.json"):
        yield from _from_tables(json.loads(text), _JSON_TABLES)
    elif file_name in ("pyproject.toml", "Cargo.toml", "Pipfile"):
        import tomllib

        yield from _from_tables(tomllib.loads(text), _TOML_TABLES)
    for part, pattern in _LINES.items():
        if file_name.startswith(part) or file_name.endswith(part):
            yield from re.findall(pattern, text)


def _from_tables(table: Any, wanted: tuple[str, ...]) -> Iterator[str]:
    """Look at any depth, since Poetry, Cargo workspaces and targets each nest these tables their own way."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in ("optional-dependencies", "dependency-groups") and isinstance(value, dict):
            value = [item for group in value.values() if isinstance(group, list) for item in group]
        if key == "packages" and "tool" not in table and not isinstance(value, dict):
            continue  # a build tool's list of the project's own packages
        if key in wanted and isinstance(value, dict | list):
            yield from (re.split(r"[^\w@./-]", item)[0] for item in value if isinstance(item, str))
        else:
            yield from _from_tables(value, wanted)


def _phrases(name: str) -> Iterator[str]:
    parts = re.sub(r"[./]v\d+$", "", name.lower()).split("/")
    if name.startswith("@") and name[1:].partition("/")[0] != "types":
        parts = [parts[0][1:]]  # the scope names the product: @angular/core, @playwright/test
    for part in parts[-1:] if "." in parts[0] or name.startswith("@") else parts:
        words = [word for word in re.split(r"[^a-z0-9]+", part) if word and word not in _FILLER]
        if len(phrase := " ".join(words[:2])) > 1:
            yield phrase
