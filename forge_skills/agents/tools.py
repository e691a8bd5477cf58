"""What a tool call has done. The tool hook, `audit` and `verify` all read calls through `Tool.use`."""

import os
from typing import TYPE_CHECKING, Any, Literal

from ..files import content
from .settings import table, text, texts
from .table import full_path

if TYPE_CHECKING:
    from .shell import Excerpt

_PATCH_FILE_LINES = ("*** Add File: ", "*** Update File: ", "*** Move to: ")


class ToolUse:
    """Paths are absolute and normalised. Links are not resolved."""

    def __init__(self) -> None:
        self.looked: list[str] = []  # opened or named, however little of them was shown
        self.changed: list[str] = []  # edited or written
        self.printed: list[Excerpt] = []  # the parts of files that reached the agent
        self.skills: list[str] = []  # the names given to the agent's skill tool, which may be no skill's
        self.loaded: list[str] = []  # those given to `forge load`

    def lines_read(self, path: str, count: int, earlier: int = 0) -> int:
        """How many of a file's `count` lines the agent has seen from its top. Pages add to the `earlier` lines.

        Only all of them are a read. Fewer are a glance.
        """
        parts = []
        for printed, cuts in self.printed:
            if printed == path:
                lines = range(count)
                for cut in cuts:
                    lines = lines[cut]
                parts.append((lines.start, lines.stop))
        for start, stop in sorted(parts):
            if start <= earlier:
                earlier = max(earlier, stop)
        return earlier


def first(node: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if node.get(key) is not None:
            return node[key]
    return None


def line_count(path: str) -> int:
    return content(path).rstrip().count(b"\n") + 1


class Tool:
    """One of an agent's tools. Its argument under the first of `keys` that is given says what it acts on."""

    def __init__(
        self, kind: Literal["read", "change", "patch", "shell", "skill"], *keys: str, keeps_folder: bool = False
    ) -> None:
        self.kind = kind
        self.keys = keys
        self.keeps_folder = keeps_folder  # a `cd` lasts, so a hook is given the folder where the command ended

    def use(self, given: object, folder: str, *, is_saved: bool = False) -> ToolUse:
        """What a call with these arguments has done. Relative paths start from `folder`.

        Of a command's words, only files count. Those of a saved call may be gone by now, and its looks are left out.
        """
        arguments = table(given)
        # Some calls have what they act on alone, in place of a table of arguments.
        value = first(given, *self.keys) if isinstance(given, dict) else given
        use = ToolUse()
        if self.kind == "read":
            use.looked = [full_path(folder, path) for path in texts(value)]
            use.printed = [(path, [_lines_asked_for(arguments)]) for path in use.looked]
        elif self.kind == "change":
            use.changed = [full_path(folder, path) for path in texts(value)]
        elif self.kind == "patch":
            use.changed = _patched_files("\n".join(texts(value)), folder)
        elif self.kind == "skill":
            use.skills = [name.strip().removeprefix("/") for name in texts(value)]
        else:
            folder = full_path(folder, text(first(arguments, "workdir", "working_directory", "dir_path")))
            use, ended_in = _command_use(value, folder, is_saved)
            if self.keeps_folder and not is_saved and (began_in := _before_moving(folder, ended_in)):
                # The agent may have put the folder back, so the reading that finds more files wins.
                moved = _command_use(value, began_in, is_saved)[0]
                use = max(moved, use, key=lambda reading: len(reading.looked) + len(reading.changed))
        return use


def _lines_asked_for(arguments: dict[str, Any]) -> slice:
    """Agents give a first line with a count, a first and a last line, or both of those in one list."""
    span = arguments.get("view_range")
    if not isinstance(span, list) or len(span) != 2:
        span = [arguments.get("offset", arguments.get("start_line")), arguments.get("end_line")]
    skipped = max(_number(span[0]) - 1, 0)
    if limit := _number(arguments.get("limit")):
        return slice(skipped, skipped + limit)
    return slice(skipped, _number(span[1]) or None)


def _number(value: object) -> int:
    """Models also write numbers as text. Anything else, such as -1 for the last line, is 0."""
    digits = str(value).partition(".")[0]
    return int(digits[:9]) if digits.isdecimal() else 0


def _patched_files(patch: str, folder: str) -> list[str]:
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_FILE_LINES)]
    return [full_path(folder, line.partition(": ")[2].strip()) for line in lines]


def _command_use(command: object, folder: str, is_saved: bool) -> tuple[ToolUse, str]:
    """What a command, or a program with its arguments, has done, and the folder where it ended."""
    from .shell import LOADED, Shell

    shell = Shell(folder, notes_names=not is_saved)
    if isinstance(command, str):
        shell.follow(command.replace("\0", ""))
    else:
        shell.run(texts(command))
    source = "\n".join(texts(command))
    if "apply_patch" in source:
        shell.changed += _patched_files(source, shell.folder)
    use = ToolUse()
    for path in dict.fromkeys(shell.changed):
        if (is_saved and "." in os.path.basename(path) and "$" not in path) or os.path.isfile(path):
            use.changed.append(path)
    use.looked = list(filter(os.path.isfile, dict.fromkeys(shell.named)))
    use.printed = shell.printed
    for name, cuts in shell.printed:
        if name.startswith(LOADED) and all(cut == slice(0, None) for cut in cuts):
            use.loaded.append(name.removeprefix(LOADED).removeprefix("/"))
    return use, shell.folder


def _before_moving(folder: str, moved_again: str) -> str:
    """Where a command began if it ended in `folder`, or "". From `folder`, its `cd`s would lead to `moved_again`."""
    here, there = folder.split(os.sep), moved_again.split(os.sep)
    shared = len(os.path.commonprefix([here, there]))  # noqa: RUF071 (these are lists of names)
    entered = there[shared:]
    kept = len(here) - len(entered)
    if here == there or here[kept:] != entered:
        return ""
    return os.sep.join(here[:kept] + ["unknown"] * (len(here) - shared))
