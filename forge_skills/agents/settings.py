"""Reading agents' own settings. They are not forge's to judge, so a damaged file or value just counts as absent."""

from typing import Any, Literal, NamedTuple

from ..files import MAX_FILE_BYTES, read_bytes
from ..text import decode, parse_json

# "shared" is a project's file that is meant to be committed, and "local" one that is not.
Owner = Literal["user", "shared", "local", "administrator"]


class SettingsFile(NamedTuple):
    path: str
    owner: Owner


Layers = dict[SettingsFile, dict[str, Any]]  # each source of settings overrides those before it


def load(path: str, limit: int = MAX_FILE_BYTES, *, comments: bool = True) -> dict[str, Any]:
    """A TOML file, or a JSON file, which with `comments` may have those and trailing commas."""
    try:
        source = decode(read_bytes(path, limit))
        if path.endswith(".toml"):
            from ..settings import loads

            return loads(source)
        return table(parse_json(source, comments=comments))
    except (OSError, ValueError):
        return {}


def json_table(source: str) -> dict[str, Any]:
    try:
        return table(parse_json(source, comments=True))
    except ValueError:
        return {}


def setting(settings: dict[str, Any], dotted: str) -> object:
    *keys, last = dotted.split(".")
    return table(settings, *keys).get(last)


def deciding_file(layers: Layers, dotted: str, value: bool) -> SettingsFile | None:
    """The file that has the last word on a setting, if that word is `value`."""
    for file in reversed(layers):
        if (given := setting(layers[file], dotted)) is not None:
            return file if given is value else None
    return None


def owned_by(layers: Layers, *owners: Owner) -> Layers:
    return {file: settings for file, settings in layers.items() if file.owner in owners}


def plugin_switches(*settings: dict[str, Any]) -> dict[str, bool]:
    """Whether each plugin is on, by `name@marketplace`. Codex has tables where the others have `enabledPlugins`."""
    states = {}
    for layer in settings:
        for key, entry in table(layer, "plugins").items():
            states[key] = table(entry).get("enabled", True) is True
        for key, is_on in table(layer, "enabledPlugins").items():
            states[key] = is_on is True
    return states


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
    return value if isinstance(value, str) and "\0" not in value else ""
