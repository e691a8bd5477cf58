"""What a tool call has done: the files that it read or changed, and the skills that it loaded by name."""

import os
from collections.abc import Iterator
from itertools import islice

from forge_skills.agents.settings import text, texts

_PATCH_FILE_LINES = ("*** Add File: ", "*** Update File: ", "*** Move to: ")


class ToolUse:
    """Paths are absolute and normalised. Links are not resolved."""

    def __init__(self) -> None:
        self.read: list[str] = []
        self.changed: list[str] = []  # edited or written
        self.skills: list[str] = []  # names as they were typed, which may be no skill's


def use_of(kind: str, value: object, folder: str, runs_in: str) -> ToolUse:
    """`value` is what the tool acts on. Relative paths start from `folder`, as does a command's own, `runs_in`."""
    use = ToolUse()
    if kind == "read":
        use.read += [_full_path(folder, path) for path in texts(value)]
    elif kind == "change":
        use.changed += [_full_path(folder, path) for path in texts(value)]
    elif kind == "patch":
        use.changed += _patched_files(text(value), folder)
    elif kind == "skill":
        use.skills += [name.strip().removeprefix("/") for name in texts(value)]
    else:
        use = _shell_use(text(value), _full_path(folder, runs_in))
        # A word that only looked like a file, or a file that the command could not find, was not read.
        use.read = [path for path in use.read if os.path.isfile(path)]
        use.changed = [path for path in use.changed if os.path.isfile(path)]
    return use


def _patched_files(patch: str, folder: str) -> list[str]:
    """The files that a patch in the form of Codex's `apply_patch` adds, changes or moves to."""
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_FILE_LINES)]
    return [_full_path(folder, line.partition(": ")[2].strip()) for line in lines]


def _full_path(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


# What a shell command reads and writes, as far as its words show. It is never run.

_MAX_CHARACTERS = 20_000  # of a command without its here-documents
_MAX_MATCHES = 100  # of one wildcard
_OPERATORS = "();<>|&\n"
_READERS = {"cat", "bat", "head", "tail", "less", "more", "nl", "sed", "awk", "type", "get-content", "gc"}
_SHELLS = {"sh", "bash", "zsh", "dash", "pwsh", "powershell"}
_FORGE = {"forge", "forge-skills"}
# Words that may stand before a program's name.
_LEADERS = {"{", "!", "if", "then", "else", "do", "time", "command", "exec", "env", "sudo", "uv", "run", "uvx"}


def _shell_use(command: str, folder: str) -> ToolUse:
    """The files need not exist: an option's value may be taken for one."""
    shell = _Shell(folder)
    shell.follow(command)
    if "apply_patch" in command:
        shell.use.changed += _patched_files(command, shell.folder)
    return shell.use


class _Shell:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.use = ToolUse()
        self._variables = {"HOME": [os.path.expanduser("~")], "PWD": [folder]}  # a loop's has several values

    def follow(self, command: str) -> None:
        words: list[str] = []
        outer_folders: list[str] = []  # to return to, as each subshell ends
        tokens = _tokens(command)
        for token in tokens:
            if not token or token.strip(_OPERATORS):
                words.append(token)
            elif token in (">", ">>", ">|", "&>"):
                self.use.changed += self._files([next(tokens, "")])
            elif token in (">&", "<<", "<<<"):
                next(tokens, "")
            elif token != "<":  # a file that is fed to a program counts as its argument
                self._step(words)
                words = []
                for bracket in token:
                    if bracket == "(":
                        outer_folders.append(self.folder)
                    elif bracket == ")" and outer_folders:
                        self.folder = outer_folders.pop()
        self._step(words)

    def _step(self, words: list[str]) -> None:
        while words and (words[0] in _LEADERS or "=" in words[0]):
            name, equals, value = words.pop(0).partition("=")
            if equals:
                self._variables[name] = self._expanded(value)
        if not words:
            return
        program = os.path.basename(words[0]).lower().removesuffix(".exe")
        options = [word for word in words[1:] if word.startswith("-")]
        operands = [word for word in words[1:] if not word.startswith("-")]
        if program == "cd" and options == ["-"]:
            operands = ["$OLDPWD"]
        if not operands:
            return
        if program == "cd":
            earlier = self.folder
            self.folder = _full_path(self.folder, self._expanded(operands[0])[0])
            self._variables["OLDPWD"] = [earlier]
        elif program == "for":
            self._variables[operands[0]] = operands[2:] or [""]
        elif program in _SHELLS and options:
            self.follow(operands[-1])
        elif program == "tee" or (program == "sed" and any(map(_is_in_place, options))):
            self.use.changed += self._files(operands)
        elif program in _READERS:
            self.use.read += self._files(operands)
        elif program in _FORGE and "load" in operands[:2] and "--path" not in options:
            names = operands[operands.index("load") + 1 :]
            self.use.skills += [name.removeprefix("/") for name in names[:1]]

    def _files(self, words: list[str]) -> list[str]:
        paths = [_full_path(self.folder, value) for word in words for value in self._expanded(word)]
        files = []
        for path in paths:
            if "*" in path:
                import glob

                files += sorted(islice(glob.iglob(path), _MAX_MATCHES))
            else:
                files.append(path)
        return files

    def _expanded(self, word: str) -> list[str]:
        """The values of a word that starts with a variable or has one in a path, if the command has set it."""
        before, dollar, rest = word.partition("$")
        name, slash, after = rest.partition("/")
        values = self._variables.get(name.strip("{}")) if dollar else None
        return [before + value + slash + after for value in values[:_MAX_MATCHES]] if values else [word]


def _is_in_place(option: str) -> bool:
    return option.startswith(("-i", "-Ei", "-ri", "--in-place"))


def _tokens(command: str) -> Iterator[str]:
    """Words and operators, up to any quote that is left open."""
    import shlex

    lexer = shlex.shlex(_without_documents(command)[:_MAX_CHARACTERS], posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""  # shlex would take a # within a word for one
    if os.name == "nt":
        lexer.escape = ""
    try:
        yield from lexer
    except ValueError:
        return


def _without_documents(command: str) -> str:
    """A command without its comment lines and the text of its here-documents."""
    kept = []
    end = None
    for line in command.replace("\\\n", " ").split("\n"):
        if end is not None:
            if line.strip() == end:
                end = None
        elif not line.lstrip().startswith("#"):
            kept.append(line)
            marker = line.partition("<<")[2].removeprefix("-").split()
            if marker and marker[0].strip("'\";").isidentifier():
                end = marker[0].strip("'\";")
    return "\n".join(kept)
