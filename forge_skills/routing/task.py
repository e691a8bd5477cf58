"""Taking a task apart: its request, its files, its pasted code, and the skills that it asks for or declines."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forge_skills.files import list_names
from forge_skills.routing import paths
from forge_skills.routing.words.terms import Stack, stack_of_marker, stacks_of_file, terms
from forge_skills.settings import Workspace

# Finding the skills that a task asks for by name, and those that it declines.

_OPENERS, _CLOSERS = "`\"'*([", "`\"'*)].,;:!?"
_ASKING = frozenset({"use", "using", "apply", "follow", "following", "load", "loading", "invoke", "run", "per", "call"})
_REFUSING = frozenset({"skip", "skipping", "without", "avoid", "ignore", "ignoring", "disregard", "omit", "exclude"})
_REFUSING |= {"bypass", "forget", "hesitate", "leave"}
_NEGATING = _REFUSING | {
    "not",
    "dont",
    "never",
    "no",
    "neither",
    "except",
    "away",
    "rather",
    "irrelevant",
    "unnecessary",
}
_FILLERS = frozenset({"the", "our", "any", "a", "of", "than", "for", "from", "need", "skill", "this"})
_JOINERS = frozenset({"and", "or", "nor"})
# A word with a slash or a dollar sign is a route, a folder or a variable beside these.
_NOT_BEFORE = frozenset({"get", "post", "put", "patch", "delete", "on", "at", "under", "rename"})
_NOT_AFTER = frozenset({"endpoint", "route", "handler", "page", "folder", "directory", "variable", "returns"})
_LONGEST_CLAUSE = 40  # words
_LONGEST_LIST = 6  # words, as in "alpha, beta and gamma skills"


class Mentions(NamedTuple):
    """Lower-case words that count only if a skill has them as its name."""

    asked: frozenset[str] = frozenset()
    declined: frozenset[str] = frozenset()


def mentions_in(prose: str) -> Mentions:
    """A name is declined if an odd number of negations come before it in its clause, as they do not in "don't skip"."""
    asked = {prose.strip().strip(_OPENERS + _CLOSERS).lower()}
    declined: set[str] = set()
    for clause in _clauses(prose.lower()):
        words = list(map(_bare, clause))
        is_negated = False
        for place, word in enumerate(words):
            if _negates(words, place):
                is_negated = not is_negated
                continue
            is_marked = _is_marked(words, clause, place)
            if not is_marked and not _is_object(words, clause, place, is_negated):
                continue
            # "The name skill won't help."
            is_dismissed = _ASKING.isdisjoint(words[:place]) and _is_negated_soon(words, place + 1)
            names = declined if is_negated or is_dismissed else asked
            names.add(word.lstrip("/$"))
            if is_marked and place and words[place - 1] not in _FILLERS:  # "the code review skill"
                names.add(f"{words[place - 1]}-{word}")
    return Mentions(frozenset(asked - declined), frozenset(declined))


def _clauses(prose: str) -> Iterator[list[str]]:
    """The words of each clause, as written. A comma or "and" within a list of names ends none."""
    for line in prose.split("\n"):
        written, start = line.split(), 0
        for place in range(1, len(written)):
            before, word = written[place - 1], written[place]
            is_stop = (
                before.rstrip("`\"'*)").endswith((".", ";", "!", "?")) or word in ("but", "then") or word[0] == "("
            )
            is_stop = is_stop or (before == "skill" and word in _ASKING)
            is_stop = is_stop or place - start >= _LONGEST_CLAUSE
            if is_stop or ((before.endswith(",") or before == "and") and not _continues_list(written, place)):
                yield written[start:place]
                start = place
        yield written[start:]


def _continues_list(written: list[str], place: int) -> bool:
    if written[place] == "the":
        return "skill" in map(_bare, written[place + 2 : place + 3])
    if written[place] in _ASKING:
        return False
    return written[place][0] in "/`" or written[place] in _JOINERS or _leads_to_skill(written, place)


def _leads_to_skill(written: list[str], place: int) -> bool:
    """Whether a word is in a list of names that ends in "skill" or "skills"."""
    for at in range(place, min(place + _LONGEST_LIST, len(written) - 1)):
        word, following = written[at], _bare(written[at + 1])
        if word in _FILLERS or word in _ASKING:
            return False
        if following in ("skill", "skills") and not word.endswith(","):
            return following == "skills" or at == place
        if not (word.endswith(",") or word in _JOINERS or following in _JOINERS):
            return False
    return False


def _is_marked(words: list[str], written: list[str], place: int) -> bool:
    """Whether a word is plainly a skill's name: /name, $name, "the name skill" or "load skill name"."""
    before, after = words[max(0, place - 1) : place], words[place + 1 : place + 2]
    if words[place].startswith(("/", "$")):
        return _NOT_BEFORE.isdisjoint(before) and _NOT_AFTER.isdisjoint(after)
    if before == ["skill"]:
        return written[place - 1] == "skill:" or not _ASKING.isdisjoint(words[max(0, place - 2) : place])
    return ("skill" in words or "skills" in words) and _leads_to_skill(written, place)


def _is_object(words: list[str], written: list[str], place: int, is_negated: bool) -> bool:
    """Whether an unmarked word is used as a name: "use some-name", "some-name isn't needed" or "skip name"."""
    looks_like_name = "-" in words[place] or ":" in words[place]
    if not looks_like_name and not is_negated:
        return False
    verb = next((word for word in reversed(words[max(0, place - 5) : place]) if word not in _FILLERS), "")
    if looks_like_name or written[place].startswith("`"):
        is_refused = is_negated and (verb in _NEGATING or verb in _JOINERS or verb == "instead")
        return verb in _ASKING or is_refused or (not verb and _is_negated_soon(words, place + 1))
    ends_phrase = _JOINERS.issuperset(words[place + 1 : place + 2])
    return ends_phrase and (verb in _ASKING or verb in _REFUSING)


def _negates(words: list[str], place: int) -> bool:
    word = words[place]
    return word in _NEGATING or word.endswith("n't") or words[place : place + 2] == ["instead", "of"]


def _is_negated_soon(words: list[str], place: int) -> bool:
    soon = range(place, min(place + 3, len(words)))
    return any(_negates(words, at) and words[at] not in _REFUSING for at in soon)


def _bare(word: str) -> str:
    return word.lstrip(_OPENERS).rstrip(_CLOSERS)


MAX_READ = 24_000  # characters. In a longer task the request is at an end, and the middle is pasted material.
MAX_NAMED_FILES = 200
DOCUMENT_ENDINGS = (".md", ".markdown", ".txt")  # of a file that may be a brief

_WORD = re.compile(r"""[^\s`"'<>,;=|]+""")
_WIDE_MARKS = str.maketrans(
    {"。": ". ", "！": ". ", "？": ". ", "；": "; ", "，": ", ", "、": ", ", "：": ": ", "（": " (", "）": ") "}
    | dict.fromkeys("“”「」", '"')
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("—–…→", " ")
)
_COMMENTS, _CODE_ENDS = ("# ", "// "), (";", "{", "}", "):")
_CODE_INDENT = 4
_DIFF_STARTS = ("diff --git ", "--- a/", "@@ -")
_DIFF_LINES = (
    " ",
    "+",
    "-",
    "\\",
    "@@",
    "index ",
    "new file",
    "deleted file",
    "similarity ",
    "rename ",
    "Binary files",
)
_LOG_LEVELS = tuple(f"{level}{end}" for level in ("DEBUG", "INFO", "WARN", "ERROR", "FATAL", "FAILED") for end in "] :")
_LOG_LINE = (
    r"\s*\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} +\d+ )?\d\d:\d\d:\d\d"
    r'|\s+(?:at \S.*:\d+\)?$|File ".*", line \d)'
)
_QUOTATION = r"""(?m)^ *>.*|(?<![^\s(:=\[*])(?:"[^\s"][^"]{0,2000}"|'[^\s'](?:[^'\n]|(?<=\w)'(?=\w)){0,300}')(?!\w)"""
_SPACE_IN_PATH = "\0"
_GLUED_PATH = r"[^!-~]*+([!-~][^.]*+(?:\.[!-~]+))[^!-~]*"  # Chinese and Japanese put no space around a path
_DO_NOT = ("o not ", "o NOT ", "O NOT ", "on't ", "Never ", "NEVER ", "o need to ", ", not ")
# An order, not a statement such as "I don't know": it starts its sentence, list item or clause.
_PROHIBITION = (
    r"(?m)(^[ \t*-]{0,9}|[.!?;:,] | but )(?:but |and |[Pp]lease )?"
    r"(?:[Dd]o (?:not|NOT)|DO NOT|[Dd]on't|Never|NEVER|[Nn]o need to|(?<=, )not) (?!forget|skip|omit|mind)"
    r"(?:(?! (?:while|when|but|until) )[^.!?;,\n]|\.\w)*"
)
_HANDS_OFF = r"\b[Ww]ithout (?:touch|chang|modify|edit)ing \S*[^\s.,;]|\b[Ll]eave \S+ alone"


class Task(NamedTuple):
    text: str  # less what it forbids
    request: str = ""  # the same without paths, addresses and pasted code
    code: str = ""  # fenced code, and names from code
    files: tuple[str, ...] = ()  # from the project's top
    mentions: Mentions = Mentions()


def read_task(text: str, workspace: Workspace | None = None, files: Sequence[str] = ()) -> Task:
    """`files` were passed beside the text. Without a workspace, paths stay as they are written."""
    if len(text) > MAX_READ:
        text = f"{text[: MAX_READ * 2 // 3]}\n\n{text[-MAX_READ // 3 :]}"
    text = text.replace("\r\n", "\n").replace("\0", " ")
    if not text.isascii():
        text = text.encode(errors="replace").decode().translate(_WIDE_MARKS)  # half a surrogate pair fits no path
    prose, code = _without_code(text)
    mentions = mentions_in(unquoted(prose))
    if any(cue in prose for cue in _DO_NOT):
        prose = re.sub(_PROHIBITION, r"\1", prose)
    if "ithout " in prose or " alone" in prose:
        prose = re.sub(_HANDS_OFF, "", prose)
    named: list[str] = []
    identifiers: list[str] = []

    def take_out(found: re.Match[str]) -> str:
        if found[0].isalpha() and found[0].isascii() and not found[0].endswith("file"):
            return found[0]
        word = _trimmed(found[0])
        rest = found[0].replace(word.replace(" ", _SPACE_IN_PATH), " ")
        if paths.is_address(word):
            return rest
        if path := paths.as_path(word, workspace):
            named.append(path)
            return rest if "/" in path or "." in path else found[0]
        if word.startswith(("/", "$")) and word[1:].lower() not in mentions.asked:  # a route or a variable
            identifiers.append(word)
            return rest
        if "_" in word or "(" in word:
            identifiers.append(word)
        return found[0]

    request = _WORD.sub(take_out, _with_joined_paths(prose, workspace)).replace(_SPACE_IN_PATH, " ")
    for word in map(_trimmed, _WORD.findall(_with_joined_paths(code, workspace))):
        if _may_be_path_in_code(word) and (path := paths.as_path(word, workspace)):
            named.append(path)
    named = list(dict.fromkeys(named))[:MAX_NAMED_FILES]
    if workspace:
        files = [paths.given_file(workspace, file) for file in files]
        named = [paths.named_file(workspace, path) for path in named]
    return Task(
        text=prose,
        request=request,
        code=" ".join([*identifiers, code]),
        files=tuple(filter(None, dict.fromkeys([*files, *named]))),
        mentions=mentions,
    )


def _may_be_path_in_code(word: str) -> bool:
    """In code, a word is most often an attribute or an import, unless it has a folder or a line number."""
    if "." not in word or paths.is_address(word):
        return False
    return ":" in word or (("/" in word or "\\" in word) and not word.startswith("."))


def _without_code(text: str) -> tuple[str, str]:
    """The text outside pasted code, diffs and logs, and those. Indented text is code only if it looks like it."""
    if "\n" not in text:
        return text, ""
    prose: list[str] = []
    code: list[str] = []
    fence = ""
    is_in_diff = False
    for line in text.split("\n"):
        start = line.lstrip()
        is_in_diff = line.startswith(_DIFF_STARTS) or (is_in_diff and line.startswith(_DIFF_LINES))
        if fence and start.startswith(fence):
            fence = ""
        elif fence or is_in_diff or _is_from_log(line):
            code.append(line)
        elif fence := _opening_fence(start):
            code.append(start.lstrip("`~"))
        elif line.startswith(("    ", "\t")) and (
            start.startswith(_COMMENTS) or " = " in line or line.endswith(_CODE_ENDS)
        ):
            code.append(line)
        else:
            prose.append(line)
    if not "".join(prose).strip():  # the whole task was fenced
        return "\n".join(code), ""
    return "\n".join(prose), "\n".join(code)


def _is_from_log(line: str) -> bool:
    start = line.lstrip(" \t[")
    if start.startswith(_LOG_LEVELS):
        return True
    may_be = start.count(":", 0, 25) > 1 or start.startswith(("at ", "File "))  # spares compiling
    return may_be and bool(re.match(_LOG_LINE, line))


def unquoted(text: str) -> str:
    """What a text says in its own voice. A quoted name stays, as in `use "pdf"` and `the "pdf" skill`."""
    if not any(mark in text for mark in ('"', " '", ">")):
        return text

    def drop(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - 20) : found.start()].lower().split()
        is_asked = "".join(before[-1:]).rstrip(":") in (*_ASKING, *_REFUSING, "skill")
        is_name = (is_asked and " " not in found[0]) or text.startswith(" skill", found.end())
        return found[0] if is_name else "…"

    rest = re.sub(_QUOTATION, drop, text)
    return rest if rest.strip("… \n.") else text


def own_lines(lines: Sequence[str]) -> set[int]:
    """The places of the lines that the writer says, rather than shows: outside code, and outside quotations."""
    margin = min((_indent(line) for line in lines[1:] if line.strip()), default=0)  # of a prompt from a script
    own: set[int] = set()
    fence = ""
    quoted: list[int] = []  # since a quotation mark that is still open
    for place, line in enumerate(lines):
        start = line.lstrip()
        if fence:
            if start.startswith(fence):
                fence = ""
            continue
        if fence := _opening_fence(start):
            continue
        if not start.startswith(">") and _indent(line) < margin + _CODE_INDENT:
            own.add(place)
        is_odd = sum(map(line.count, '"“”')) % 2 == 1
        if quoted and is_odd:
            own.difference_update(quoted[1:], [place])
            quoted = []
        elif quoted or (is_odd and re.search(r'(?:^|[\s:(])["“]', line)):
            quoted.append(place)
    return own


def _opening_fence(start: str) -> str:
    """The fence that a line opens, or ""."""
    if not start.startswith(("```", "~~~")) or start[:3] in start.lstrip("`~"):
        return ""
    return start[: len(start) - len(start.lstrip("`~"))]


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(_CODE_INDENT))


def _trimmed(word: str) -> str:
    """A word without the punctuation and emphasis around it."""
    word = word.lstrip("([{").rstrip(".:!?)]}")
    if (word.startswith("**") and not word.startswith("**/")) or (
        word[:1] in "*_" and word[:1] == word[-1:] and "__" not in word
    ):
        word = word.strip(word[:1]).rstrip(".:")
    word = word.removeprefix("@").rpartition("](")[2].replace(_SPACE_IN_PATH, " ")
    if not word.isascii() and (glued := re.fullmatch(_GLUED_PATH, word)):
        return glued[1]
    return word


def _with_joined_paths(text: str, workspace: Workspace | None) -> str:
    """Make one word of each path that starts with the project's, and of each quoted one with a space that exists."""
    if workspace is None:
        return text
    if top := workspace.project:  # its own path may hold any mark
        text = text.replace(f"{top}/", paths.TOP).replace(f"{top}\\", paths.TOP)
    spaced: list[str] = []
    for quote in "`\"'":
        quoted = (part for part in text.split(quote)[1::2] if " " in part and "." in part[-8:] and "\n" not in part)
        spaced += [part for part in quoted if paths.exists(workspace, part)]
    for path in list(dict.fromkeys(spaced))[:MAX_NAMED_FILES]:
        text = text.replace(path, path.replace(" ", _SPACE_IN_PATH))
    return text


# What a task's files say about its subject: their languages, their area and the words of their paths.

MAX_FILES = 40  # more say nothing new
_MAX_TERMS = 60
_GUESSED = 0.4
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
# Where an area's files lie or how they end, by the words that skills use for it.
_AREAS = {
    "frontend ui": "svelte vue tsx jsx css scss html erb astro razor",
    "backend": "cs java kt rb php ex go",
    "test": "test tests spec e2e __tests__",
    "documentation": "docs doc mdx rst",
    "github actions workflow ci": "workflows",
    "database": "sql prisma migrations migrate",
    "i18n translation": "locales locale translations",
}
_AREA_BY_SIGN = {sign: area for area, signs in _AREAS.items() for sign in signs.split()}
_FILLER = frozenset(terms("src lib pkg packages crates apps internal main index mod init"))
_DOCUMENTS = (".csv", ".docx", ".ipynb", ".pdf", ".pptx", ".tex", ".xls", ".xlsm", ".xlsx")
_INSTRUCTIONS = ("agents.md", "claude.md", "gemini.md", "skill.md")


class Subject(NamedTuple):
    files: Sequence[str]
    stacks: dict[Stack, str]  # each with what shows it, such as one of its files
    languages: dict[str, float]  # terms, each with the share of the files that it describes
    areas: dict[str, float]
    words: dict[str, float]
    formats: list[str]  # such as pdf: a task about a document is about its format
    is_guessed: bool  # no file shows a language, so the languages are the project's

    @property
    def is_in_project(self) -> bool:
        return any(not file.startswith(("/", "~/")) for file in self.files)

    def share_in(self, places: Sequence[str]) -> float:
        """The share of the files that lie in some folders, or have some names or endings."""
        if not places or not self.files:
            return 0.0
        endings = tuple(place.lstrip("*") for place in places if place.startswith((".", "*.")) and "/" not in place)
        starts = [f"/{start}" for place in places if len(start := place.partition("*")[0]) > 1]
        inside = [file for file in self.files if file.endswith(endings) or any(start in f"/{file}" for start in starts)]
        return len(inside) / len(self.files)


def subject_of(task: Task, project: str | None) -> Subject:
    """Without files, the languages are those of `project`, and count for less."""
    files = [file for file in task.files if os.path.basename(file).lower() not in _INSTRUCTIONS]
    files = files[:: len(files) // MAX_FILES + 1]
    stacks: dict[Stack, str] = {}
    languages: Counter[str] = Counter()
    areas: Counter[str] = Counter()
    words: Counter[str] = Counter()
    for file in files:
        own = stacks_of_file(file)
        for stack in own:
            stacks.setdefault(stack, file)
        languages.update(_stack_terms(own))
        signs = re.split("[/._-]", file.lower())
        areas.update(list(dict.fromkeys(terms(" ".join(_AREA_BY_SIGN.get(sign, "") for sign in signs)))))
        words.update([t for t in dict.fromkeys(split_terms(os.path.splitext(file)[0])) if t not in _FILLER])
    shares = {term: count / len(files) for term, count in languages.items()}
    is_guessed = not stacks
    if is_guessed:
        stacks = _project_stacks(project)
        shares = {term: _GUESSED / len(stacks) for term in _stack_terms(list(stacks))}
    return Subject(
        files=files,
        stacks=stacks,
        languages=shares,
        areas={term: count / len(files) for term, count in areas.items()},
        words={term: count / len(files) for term, count in words.most_common()[:_MAX_TERMS]},
        formats=[stack.words for stack, file in stacks.items() if file.lower().endswith(_DOCUMENTS)],
        is_guessed=is_guessed,
    )


def split_terms(code: str) -> list[str]:
    """The terms of names from code, each whole and then cut at its capitals."""
    whole = terms(code)
    if code == code.lower():
        return whole
    parts = terms(re.sub(_HUMP, " ", code))
    known = set(parts)
    return parts + [term for term in whole if term not in known]


def _stack_terms(stacks: Sequence[Stack]) -> list[str]:
    return list(dict.fromkeys(terms(" ".join(f"{stack.title} {stack.words.split()[0]}" for stack in stacks))))


def _project_stacks(project: str | None) -> dict[Stack, str]:
    """The programming languages that the files at the project's top reveal."""
    names = list_names(project) if project else []
    return {stack: f"the project's {name}" for name in names if (stack := stack_of_marker(name)) and stack.family}
