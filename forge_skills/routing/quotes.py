"""Telling what a text says in its own voice from what it only shows: code, diffs, logs and quotations."""

import re

_FENCE = r"(?m:^[ \t]*(`{3,}+|~{3,}+)([^`\n]*\n(?s:.*?))(?:^[ \t]*\1[`~]*|\Z))"
_QUOTATION = (
    r'(?m:^ *>.*)|"""[^"]*"""'
    r"""|(?<![^\s(:=\[*])(?:"[^\s"][^"]{0,2000}"|'[^\s'](?:[^'\n]|(?<=\w)'(?=\w)){0,300}')(?!\w)"""
)
_DIFF_STARTS = ("diff --git ", "--- a/", "@@ -")
_DIFF_LINES = (" ", "+", "-", "\\", "@@", "index ", "new file", "deleted file", "similarity ", "rename ", "Binary ")
_LOG_LINE = (
    r"[\s\[]*+(?:(?:DEBUG|INFO|WARN|ERROR|FATAL|FAILED)[] :]|(?:[\d/-]{10}[T ]|\w{3} +\d+ )?\d\d:\d\d:\d\d"
    r'|at \S+ ?\S*:\d+\)?$|File ".*", line \d)'
)


def split_code(text: str) -> tuple[str, str]:
    """The text outside pasted code, diffs and logs, and those. Indented text is code only if it looks like it."""
    if "\n" not in text:
        return text, ""
    code = [inside for _, inside in re.findall(_FENCE, text)]
    prose = []
    is_in_diff = False
    for line in re.sub(_FENCE, "", text).split("\n"):
        is_in_diff = line.startswith(_DIFF_STARTS) or (is_in_diff and line.startswith(_DIFF_LINES))
        is_like_code = line.lstrip().startswith(("# ", "// ")) or " = " in line or line.endswith((";", "{", "}", "):"))
        if is_in_diff or re.match(_LOG_LINE, line) or (is_like_code and line.startswith(("    ", "\t"))):
            code.append(line)
        else:
            prose.append(line)
    if not "".join(prose).strip():  # the whole task was fenced
        return "\n".join(code), ""
    return "\n".join(prose), "\n".join(code)


def unquoted(text: str) -> str:
    """A text without its quotations, unless it is nothing else. A quoted name stays, as in `the "pdf" skill`."""
    if '"' not in text and " '" not in text and ">" not in text:
        return text

    def drop(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - 8) : found.start()].lower()
        is_asked = before.endswith(("use ", "run ", "load ", "skip ", "skill ", "skill: ")) and " " not in found[0]
        return found[0] if is_asked or text.startswith(" skill", found.end()) else "…"

    rest = re.sub(_QUOTATION, drop, text)
    return rest if rest.strip("… \n.") else text


def blank_fences(text: str) -> str:
    """Each line keeps its number."""
    return re.sub(_FENCE, _line_ends, text)


def blank_quotations(text: str) -> str:
    return re.sub(_QUOTATION, _line_ends, text)


def _line_ends(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")
