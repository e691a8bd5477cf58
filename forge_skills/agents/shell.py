"""What a shell command looks at, prints and changes, as far as its words show. It is never run.

One reading serves POSIX shells and PowerShell. The tool hook loads this after every command, so it imports little.
"""

import os
import re
from itertools import islice, pairwise

from ..places import repository_top
from .table import full_path

_MAX_CHARACTERS = 20_000  # of a command without its here-documents
_MAX_MATCHES = 100  # of one wildcard or variable
_HERE_DOCUMENT = r"(?<!<)<<-?[ \t]*['\"\\]?([A-Za-z_][\w-]*)['\"]?([^\n]*)\n(?s:.*?)(?:^[ \t]*\1\b|\Z)"
_OPERATOR = r"[\d&]?>[>|&]?|<<<|\|\||[<|&;()`\n]"
_WORD = r"""(?:[^\s<>|&;()`'"\\]+|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_TOKEN = re.compile(f"#.*|({_OPERATOR})|({_WORD})")
_QUOTING = r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([ ()[\]$&'"])"""

# Words that may stand before a program's name: keywords, launchers, and proxies that shorten its output.
_LEADERS = {"{", "!", "if", "then", "else", "do", "time", "command", "exec", "env", "sudo", "timeout", "nice"}
_LEADERS |= {"export", "uv", "run", "uvx", "rtk", "proxy", "snip"}
_SHELLS = {"sh", "bash", "zsh", "dash", "pwsh", "powershell", "lean-ctx"}
_PRINTERS = {"cat", "bat", "less", "more", "nl", "tee", "type", "get-content", "gc", "read", "select-object", "select"}
_POWERSHELL_WRITERS = {"set-content", "add-content", "out-file"}
_POWERSHELL_SWITCHES = {"-append", "-force", "-nonewline"}
_IN_PLACE = r"-[0-7Ealnprsuwz]*i|--in-place"
_FIRST_LINES = {"-totalcount", "-head", "-first", "-m", "--max-lines", "--head-lines"}
_LAST_LINES = {"-tail", "-last", "--tail-lines"}
_NO_LINES = slice(0)
_BYTES_PER_LINE = 80

LOADED = "forge load "  # what stands before a skill's name in place of a file
Excerpt = tuple[str, list[slice]]  # a file, and the cuts that its lines pass through on their way to the agent


class Shell:
    """The paths that it collects need not exist, since any word may be a file."""

    def __init__(self, folder: str, *, notes_names: bool) -> None:
        self.folder = folder
        self._notes_names = notes_names
        self.named: list[str] = []
        self.changed: list[str] = []
        self.printed: list[Excerpt] = []
        self._groups: list[tuple[str, int, bool]] = []  # each open one's folder, first excerpt, and whether it is shown
        self._piped: list[Excerpt] = []  # what the pipeline has printed so far
        self._variables = {"HOME": [os.path.expanduser("~")], "PWD": [folder]}  # a loop's has several values

    def follow(self, command: str) -> None:
        if "<<" in command:
            command = re.sub(_HERE_DOCUMENT, r"\2", command, flags=re.MULTILINE)
        words: list[str] = []
        redirection = before = ""
        is_shown = True
        for operator, word in _TOKEN.findall(command[:_MAX_CHARACTERS].replace("\\\n", " ") + "\n"):
            if word and redirection:
                if redirection.endswith((">", "|")):
                    self.changed += self._paths(self._expanded(word))
                    is_shown = is_shown and redirection.startswith("2")
                redirection = ""
            elif word:
                words += self._expanded(word)
            elif ">" in operator or operator == "<<<":
                redirection = operator
            elif operator not in ("", "<"):  # a file that is fed to a program counts as its argument
                self.run(words, is_shown=is_shown, is_piped=operator == "|")
                words, is_shown = [], True
                if operator == "(":
                    self._groups.append((self.folder, len(self.printed), not before.endswith(("$", "<"))))
                elif operator == ")":
                    self.folder = self._end_group()
            before = word or operator

    def _end_group(self) -> str:
        """A subshell's or a loop's output may be captured, or piped on. Returns the folder where it began."""
        folder, start, is_shown = self._groups.pop() if self._groups else (self.folder, len(self.printed), True)
        self._piped = self.printed[start:] if is_shown else []
        del self.printed[start:]
        return folder

    def run(self, words: list[str], *, is_shown: bool = True, is_piped: bool = False) -> None:
        if self._notes_names:
            self._note_names(words)
        if words := self._without_leaders(words):
            self._run(os.path.basename(words[0]).lower().removesuffix(".exe"), words[1:])
        if not is_shown:
            self._piped = []
        if not is_piped:
            self.printed += self._piped
            self._piped = []

    def _run(self, program: str, arguments: list[str]) -> None:
        operands = [word for word in arguments if not word.startswith("-")]
        if program in ("cd", "pushd", "popd", "set-location"):
            self._enter(["-"] if program == "popd" else arguments)
        elif program in ("for", "while") and operands:
            self._variables[operands[0]] = operands[2:]
            self._groups.append((self.folder, len(self.printed), True))
        elif program == "done":
            self._end_group()
        elif program in _SHELLS and operands and operands != arguments:
            self.follow(next((word for word in operands if " " in word), " ".join(operands)))
        elif program in ("forge", "forge-skills") and "load" in operands[:2] and "--path" not in arguments:
            self._piped = [(LOADED + name, []) for name in operands[operands.index("load") + 1 :][:1]]
        elif program == "git" and operands[:1] == ["show"]:
            self._piped = [(path, []) for path in self._in_revisions(operands)]
        else:
            cut = _lines_kept(program, arguments)
            self._piped = [(path, [*cuts, cut]) for path, cuts in self._piped]
            if cut != _NO_LINES and program != "tee":
                self._piped += [(path, [cut]) for path in self._paths(operands)]
        self.changed += self._paths(_written(program, arguments, operands))

    def _note_names(self, words: list[str]) -> None:
        """A file may also be written as OPTION=PATH, PATH:LINE, PATH::TEST or REV:PATH."""
        spellings = list(words)
        below = dict(pairwise(words)).get("-C", "")  # the folder that git or make is told to work in
        for word in words:
            spellings += word.partition("=")[2], word.partition(":")[0], os.path.join(below, word)
        self.named += self._paths(list(dict.fromkeys(spellings))) + self._in_revisions(words)

    def _without_leaders(self, words: list[str]) -> list[str]:
        for position, word in enumerate(words):
            name, equals, value = word.partition("=")
            if equals:
                self._variables[name] = [value[:_MAX_CHARACTERS]]
            elif word not in _LEADERS and not word.startswith("-") and not word[:1].isdigit():
                return words[position:]
        return []

    def _enter(self, arguments: list[str]) -> None:
        earlier = self.folder
        if arguments == ["-"]:
            arguments = self._variables.get("OLDPWD", ["."])
        target = arguments[-1] if arguments else "~"
        if unknown := re.match(r"\$(?:\(.*\)|\{?\w*\}?)/?", target):  # nearly always the project's top
            target = os.path.join(repository_top(earlier) or earlier, target[unknown.end() :])
        self.folder = full_path(earlier, target)
        self._variables |= {"OLDPWD": [earlier], "PWD": [self.folder]}

    def _paths(self, words: list[str]) -> list[str]:
        return [full_path(self.folder, word.replace("\\", "/")) for word in words if word and "\n" not in word]

    def _in_revisions(self, words: list[str]) -> list[str]:
        """The files that are named as REV:PATH. Git takes such a path from the top, unless it starts with a dot."""
        paths = []
        for word in words:
            _, colon, path = word.rpartition(":")
            if colon and path.startswith(("./", "../")):
                paths.append(full_path(self.folder, path))
            elif colon and path and not path.startswith("/"):
                paths.append(full_path(repository_top(self.folder) or self.folder, path))
        return paths

    def _expanded(self, word: str) -> list[str]:
        """A word's values: without its quotes, and with known variables, braces and wildcards filled in."""
        bare = word  # what no quote protects
        if "'" in word or '"' in word or "\\" in word:
            bare = re.sub(_QUOTING, "", word)
            word = re.sub(_QUOTING, lambda found: found[found.lastindex or 0], word)
        values = [word]
        variable = re.search(r"\$\{?(\w+)\}?", word) if "$" in word else None
        braces = re.search(r"\{([^{}]*,[^{}]*)\}", word) if "{" in bare else None
        if variable and variable[1] in self._variables:
            values = [word.replace(variable[0], value) for value in self._variables[variable[1]][:_MAX_MATCHES]]
        if braces:
            values = [value.replace(braces[0], choice) for value in values for choice in braces[1].split(",")]
        if "*" in bare or "?" in bare[1:]:
            return [match for value in values[:_MAX_MATCHES] for match in self._matches(value)]
        return values

    def _matches(self, pattern: str) -> list[str]:
        import glob

        literal_brackets = os.path.expanduser(pattern).replace("[", "[[]")
        return sorted(islice(glob.iglob(literal_brackets, root_dir=self.folder), _MAX_MATCHES)) or [pattern]


def _written(program: str, arguments: list[str], operands: list[str]) -> list[str]:
    if program == "tee":
        return operands
    if program == "git" and operands[:1] == ["mv"]:
        program, operands = "mv", operands[1:]
    if program in ("cp", "mv") and operands[1:]:
        *sources, target = operands
        if not target.endswith("/") and len(sources) == 1:
            return [target]
        return [os.path.join(target, os.path.basename(source)) for source in sources]
    if program in ("sed", "gsed", "perl") and any(re.match(_IN_PLACE, word) for word in arguments):
        return [word for word in operands if word][1:]  # the first is the script
    if program in _POWERSHELL_WRITERS:
        for before, word in pairwise(["", *arguments]):
            is_value = before.startswith("-") and before.lower() not in _POWERSHELL_SWITCHES
            if before.lower().endswith("path") or not (is_value or word.startswith("-")):
                return [word]
    return []


def _lines_kept(program: str, arguments: list[str]) -> slice:
    """The lines of its input that a program prints. One that picks them by their text, or is unknown, has none."""
    if program in ("head", "tail"):
        given = re.search(r"(?:^| )(-n|--lines|-c|--bytes|(?=[-+]\d))[ =]?([-+]?)(\d{1,9})\b", " ".join(arguments))
        unit, sign, number = given.groups() if given else ("", "", "10")
        count = int(number) // _BYTES_PER_LINE if unit in ("-c", "--bytes") else int(number)
        if program == "head":
            return slice(-count if unit and sign == "-" else count)
        return slice(max(count - 1, 0), None) if sign == "+" else _last(count)
    if program == "sed":
        return _lines_of_sed(arguments)
    if program == "awk" and {"1", "{print}", "{print$0}"} & {word.replace(" ", "") for word in arguments}:
        return slice(None)
    arguments = [part for word in arguments for part in word.split("=")]
    if program not in _PRINTERS or "-r" in arguments or "--line-range" in arguments:
        return _NO_LINES
    numbers = {}
    for option, value in pairwise(arguments):
        if value.isdecimal():
            numbers[option.lower()] = int(value[:9])
    skipped = numbers.get("-skip", 0)
    for option, count in numbers.items():
        if option in _FIRST_LINES:
            return slice(skipped, skipped + count)
        if option in _LAST_LINES:
            return _last(count)
    return slice(skipped, None)


def _last(count: int) -> slice:
    return slice(-count, None) if count else _NO_LINES


def _lines_of_sed(arguments: list[str]) -> slice:
    for word in arguments:
        if not word:
            return slice(None)
        if span := re.fullmatch(r"(?:(\d{1,9}),)?(?:(\d{1,9})q|(?(1)(?:(\d{1,9})|\$)) ?p);?", word):
            last = span[2] or span[3]
            return slice(max(int(span[1] or 1) - 1, 0), int(last) if last else None)
    return _NO_LINES
