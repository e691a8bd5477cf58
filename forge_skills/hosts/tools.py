"""What a tool call has done: the files that it read or changed, and the skills that it loaded by name."""

import os
from typing import Any, Literal

from forge_skills.hosts.settings import text, texts

_PATCH_FILE_LINES = ("*** Add File: ", "*** Update File: ", "*** Move to: ")


class Tool:
    """One of an agent's tools. Its argument under the first of `keys` that is given says what it acts on."""

    def __init__(self, kind: Literal["read", "change", "patch", "shell", "skill"], *keys: str, folder_key: str = ""):
        self.kind = kind
        self.keys = keys
        self.folder_key = folder_key  # the argument for the folder that a command runs in


class ToolUse:
    """Paths are absolute and normalised. Links are not resolved."""

    def __init__(self) -> None:
        self.read: list[str] = []
        self.changed: list[str] = []  # edited or written
        self.skills: list[str] = []  # names as they were typed, which may be no skill's


def use_of(tool: Tool, arguments: dict[str, Any], folder: str) -> ToolUse:
    """Relative paths start from `folder`."""
    use = ToolUse()
    value = next((arguments[key] for key in tool.keys if key in arguments), None)
    if tool.kind == "read":
        use.read += [full_path(folder, path) for path in texts(value)]
    elif tool.kind == "change":
        use.changed += [full_path(folder, path) for path in texts(value)]
    elif tool.kind == "patch":
        use.changed += patched_files(text(value), folder)
    elif tool.kind == "skill":
        use.skills += [name.strip().removeprefix("/") for name in texts(value)]
    else:
        from forge_skills.hosts.shell import shell_use

        use = shell_use(text(value), full_path(folder, text(arguments.get(tool.folder_key))))
        # A word that only looked like a file, or a file that the command could not find, was not read.
        use.read = [path for path in use.read if os.path.isfile(path)]
        use.changed = [path for path in use.changed if os.path.isfile(path)]
    return use


def patched_files(patch: str, folder: str) -> list[str]:
    """The files that a patch in the form of Codex's `apply_patch` adds, changes or moves to."""
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_FILE_LINES)]
    return [full_path(folder, line.partition(": ")[2].strip()) for line in lines]


def full_path(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
