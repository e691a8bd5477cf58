"""The user's and the project's config.toml, checked and merged."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .errors import ForgeError
from .files import NOWHERE, TOO_MANY_LINKS, AnyPath, is_below, is_own, read_bytes, real_path, reason
from .places import find_project, home, is_marked, project_settings_path, repository_top, user_settings_path
from .text import decode
from .watchdog import TimeLimit

MAX_KEY_PARTS = 32  # tomllib's time and memory grow with the square of a dotted key's length

_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?m)(?:^|[\[{{,])[ \t]*+(?:{_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}"
_PASTED = {"```": "a Markdown fence", "\xa0": "a no-break space", "“": "curly quotes"}  # from a web page or a chat


def loads(text: str) -> dict[str, Any]:
    """Raises ValueError for text that is not TOML, or is past a limit."""
    import tomllib

    for line in text.split("\n"):
        if line.count(".") >= MAX_KEY_PARTS and re.search(_LONG_KEY, line):
            raise ValueError(f"a key has more than {MAX_KEY_PARTS} dotted parts")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        for sign, name in _PASTED.items():
            if sign in text:
                raise ValueError(f"{error}, and it holds {name}") from error
        raise
    except RecursionError as error:
        raise ValueError("its values are nested too deeply") from error


Table = dict[str, Any]
_Type = tuple[str, Callable[[Any], bool]]  # what a value must be, and the test of it

# Every hook reads a clone's settings, so they have tighter limits than the user's.
_MAX_USER_BYTES, _MAX_PROJECT_BYTES = 2**20, 2**18
_MAX_DEPTH = 32
_MAX_WARNINGS = 50
_USERS_ALONE = {"judge": "choose a judge", "mcp": "grant a server"}


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value  # no system call takes a NUL


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _is_command(value: Any) -> bool:
    return _is_texts(value) and bool(value and value[0].strip())


def _one_of(*choices: str) -> _Type:
    return (" or ".join(f'"{choice}"' for choice in choices), lambda value: value in choices)


_TEXT = ("a string", _is_text)
_FLAG = ("true or false", lambda value: isinstance(value, bool))
_COUNT = ("a whole number above 0", lambda value: type(value) is int and value > 0)
_SECONDS = ("a number of seconds above 0, and at most 600", lambda v: type(v) in (int, float) and 0 < v <= 600)
_TEXTS = ("a list of strings", _is_texts)
_COMMAND = ('a program and its arguments, such as ["ollama", "run", "qwen3"]', _is_command)
_NAMED = ("a table of strings", lambda value: type(value) is dict and all(map(_is_text, [*value, *value.values()])))

# "*" stands for a name of the user's choosing.
_SCHEMA: Table = {
    "registry": {"globals": _one_of("inline", "local"), "max-depth": _COUNT, "extra-roots": _TEXTS, "exclude": _TEXTS},
    "delegate": {"limit": _COUNT, "read-only-subagents": _TEXTS},
    "hooks": {"prompt": _FLAG, "suggest": _FLAG, "history": _FLAG, "files": _FLAG},
    "judge": {"use": _one_of("claude", "codex"), "command": _COMMAND, "timeout": _SECONDS, "hooks": _FLAG},
    "route": {
        "*": {
            "paths": _TEXTS,
            "always": _FLAG,
            "phrases": _TEXTS,
            "subagents": _TEXTS,
            "unless": _TEXTS,
            "manual": _FLAG,
        }
    },
    "doctor": {"ignore": _TEXTS},
    "commands": {"*": _TEXTS},
    "verify": {"*": {"require": _TEXTS, "forbid": _TEXTS, "at-least": _COUNT}},
    "sources": {"*": {"type": _one_of("git", "path", "index"), "url": _TEXT, "path": _TEXT, "ref": _TEXT}},
    "mcp": {"*": {"command": _TEXT, "args": _TEXTS, "env": _NAMED, "cwd": _TEXT, "url": _TEXT, "headers": _NAMED}},
}


class Search(NamedTuple):
    max_depth: int
    extra_roots: tuple[str, ...]
    exclude: tuple[str, ...]


class RouteRule(NamedTuple):
    paths: Sequence[str] = ()
    always: bool = False
    phrases: Sequence[str] = ()
    subagents: Sequence[str] = ()
    unless: Sequence[str] = ()
    manual: bool = False


class JudgeSettings(NamedTuple):
    use: str = ""
    command: Sequence[str] = ()
    timeout: float = 20
    hooks: bool = False


class Settings(NamedTuple):
    project_search: Search
    global_search: Search
    limit: int
    prompt_hook: bool
    commands: Mapping[str, list[str]]
    verify: Mapping[str, Table]
    user_sources: Mapping[str, Table]
    project_sources: Mapping[str, Table]  # apart from the user's, because a repository is not trusted
    mcp: Mapping[str, Table]
    warnings: tuple[str, ...]
    rules: Mapping[str, RouteRule]  # by the skill's name as it was typed
    read_only_subagents: Sequence[str] | None  # None for the agents' own look-up types
    suggest: bool  # in hooks
    history: bool
    file_hook: bool
    judge: JudgeSettings
    inline_globals: bool  # the user wants one registry, with personal rows in it
    doctor_ignore: Sequence[str]  # globs of files whose findings do not fail --strict


def load_settings(project: str | None, *, personal: bool = True) -> Settings:
    warnings: list[str] = []
    user = _read_user(warnings) if personal else {}
    ours = _read_project(project, warnings) if project else {}

    def merged(section: str) -> Table:
        return {**user.get(section, {}), **ours.get(section, {})}

    user_registry, our_registry = user.get("registry", {}), ours.get("registry", {})
    our_exclude = tuple(our_registry.get("exclude", ()))
    our_roots: tuple[str, ...] = ()
    if project and "extra-roots" in our_registry:
        with TimeLimit("Following extra-roots"):
            our_roots = _project_roots(project, our_registry["extra-roots"], warnings)
    user_roots = map(os.path.expanduser, user_registry.get("extra-roots", ()))
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"The settings have more faults than these {_MAX_WARNINGS}."]
    return Settings(
        project_search=Search(our_registry.get("max-depth", 3), our_roots, our_exclude),
        global_search=Search(
            max(user_registry.get("max-depth", 3), our_registry.get("max-depth", 0)),  # a project may only deepen it
            tuple(os.path.normpath(os.path.join(home(), root)) for root in user_roots),
            (*our_exclude, *user_registry.get("exclude", ())),
        ),
        limit=merged("delegate").get("limit", 5),
        prompt_hook=merged("hooks").get("prompt", False),
        commands=merged("commands"),
        verify=merged("verify"),
        user_sources=user.get("sources", {}),
        project_sources=ours.get("sources", {}),
        mcp=user.get("mcp", {}),
        warnings=tuple(warnings),
        rules=_merged_rules(user.get("route", {}), ours.get("route", {})),
        read_only_subagents=merged("delegate").get("read-only-subagents"),
        suggest=merged("hooks").get("suggest", True),
        # A repository has no say in whether a user who opted out is logged.
        history=user.get("hooks", {}).get("history", True) and ours.get("hooks", {}).get("history", True),
        file_hook=merged("hooks").get("files", True),
        judge=JudgeSettings(**user.get("judge", {})),
        inline_globals=user_registry.get("globals") == "inline" and our_registry.get("globals") != "local",
        doctor_ignore=merged("doctor").get("ignore", ()),
    )


def _merged_rules(user: Table, ours: Table) -> dict[str, RouteRule]:
    return {name: RouteRule(**user.get(name, {}) | ours.get(name, {})) for name in user | ours}


def _project_roots(project: str, roots: list[str], warnings: list[str]) -> tuple[str, ...]:
    inside = []
    for root in roots:
        path = os.path.normpath(os.path.join(project, os.path.expanduser(root.replace("\\", "/"))))
        real = real_path(path)
        if is_below(real, project):
            inside.append(path)
        elif real == NOWHERE:
            warnings.append(f"{project_settings_path(project)}: the root {root} is ignored, since {TOO_MANY_LINKS}.")
        else:
            warnings.append(f"{project_settings_path(project)}: the root {root} is outside the project, so is ignored.")
    return tuple(inside)


def _read_user(warnings: list[str]) -> Table:
    path = user_settings_path()
    settings: Table = _checked(_read(path, _MAX_USER_BYTES, warnings), _SCHEMA, path, "", warnings)
    if {"use", "command"} <= settings.get("judge", {}).keys():
        raise ForgeError(f"{path}: [judge] has both use and command. Keep one of them.")
    return settings


def _read_project(project: str, warnings: list[str]) -> Table:
    path = project_settings_path(project)
    if _is_led_out_by_clone(path, project):
        warnings.append(f"{path} is ignored, since a link that came with the project leads out of it. Copy it in.")
        return {}
    given = _read(path, _MAX_PROJECT_BYTES, warnings)
    for table, right in _USERS_ALONE.items():
        if given.pop(table, None) is not None:
            warnings.append(f"{path}: [{table}] is ignored; only your own settings {right}.")
    settings: Table = _checked(given, _SCHEMA, path, "", warnings)
    registry = settings.get("registry", {})
    if registry.get("globals") == "inline":
        warnings.append(f'{path}: globals = "inline" is ignored; only your own settings put your skills in that file.')
    if registry.get("max-depth", 0) > _MAX_DEPTH:
        registry["max-depth"] = _MAX_DEPTH
    return settings


def _is_led_out_by_clone(path: str, project: str) -> bool:
    """Warnings and answers quote the settings, so a clone must not pass off a private file as them."""
    if not (os.path.islink(path) or os.path.islink(os.path.dirname(path))):
        return False
    if is_own(path, repository_top(project) or project):  # a repository's projects may share them
        return False
    from .tracked import Checkout  # slow to import

    checkout = Checkout(project)
    is_foreign = os.path.exists(path) and checkout.is_foreign(path)
    if checkout.has_failed:  # guessing either way could leak a file, or drop the user's own rules
        raise ForgeError(f"{path} is a link out of the project, and git cannot say whose it is. Copy the file in.")
    return is_foreign


def _read(path: str, limit: int, warnings: list[str]) -> Table:
    try:
        text = decode(read_bytes(path, limit))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        if not os.path.lexists(path):  # its folder is out of reach, as another user's home is in a container
            warnings.append(f"{path} cannot be reached ({reason(error)}), so any settings in it are ignored.")
            return {}
        raise ForgeError(f"Cannot read {path}: {reason(error)}. Fix or remove it.") from error
    try:
        return loads(text)
    except ValueError as error:
        raise ForgeError(f"{path} is not valid TOML: {error}. Fix or remove it.") from error


def _checked(value: object, schema: Table | _Type, path: str, name: str, warnings: list[str]) -> Any:
    if not isinstance(schema, dict):
        expected, accepts = schema
        if not accepts(value):
            raise ForgeError(f"{path}: {name} must be {expected}.")
        return value
    if not isinstance(value, dict):
        raise ForgeError(f"{path}: {name} must be a table, written [{name}].")
    known = {}
    for key, item in value.items():
        dotted = f"{name}.{key}" if name else key
        wanted = schema.get(key, schema.get("*"))
        if wanted is None:
            hint = _likely_key(key, schema) if len(warnings) < _MAX_WARNINGS else ""  # the rest are not shown
            warnings.append(f"{path}: the unknown key {dotted} is ignored.{hint}")
            continue
        try:
            known[key] = _checked(item, wanted, path, dotted, warnings)
        except ForgeError as error:
            # One malformed source or rule must not stop the others, or the hooks.
            if name == "sources":
                warnings.append(f"{error} That source is ignored.")
            elif dotted.partition(".")[0] == "route":
                warnings.append(f"{error} It is ignored.")
            else:
                raise
    return known


def _likely_key(key: str, schema: Table) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key[:100], schema, n=1)
    return f" Did you mean {close[0]}?" if close else ""


class Workspace(NamedTuple):
    start: str
    project: str | None  # None in the home folder and in /
    settings: Settings
    personal: bool = True  # False leaves out the user's own skills and settings, so that every machine agrees

    @property
    def marked(self) -> bool:
        """Whether the project has `.git` or `.forge`, rather than being just the current folder."""
        return self.project is not None and is_marked(self.project)

    @property
    def top(self) -> str:
        return self.project or self.start

    def from_top(self) -> "Workspace":
        return self._replace(start=self.top)

    def require_project(self) -> str:
        if self.project is None:
            raise ForgeError(f"{self.start} is never a project. Change to a project's folder, or pass -C DIR.")
        return self.project


def open_workspace(start: AnyPath = ".", *, personal: bool = True, project: str | None = None) -> Workspace:
    """`project`, a real path, stands in for the nearest marked folder."""
    try:
        folder = real_path(start)
    except OSError as error:
        raise ForgeError("The current folder no longer exists. Change to one that does.") from error
    if folder == NOWHERE:
        raise ForgeError(f"{start} is not a folder: {TOO_MANY_LINKS}. Name one that exists.")
    if not os.path.isdir(folder):
        raise ForgeError(f"{folder} is not a folder. Name one that exists.")
    project = project or find_project(folder)
    return Workspace(folder, project, load_settings(project, personal=personal), personal)
