"""A header's fields. python-frontmatter reads them, and a header that is not valid is read one key at a time."""

import json
import re
import textwrap
from contextlib import suppress
from typing import Any, NamedTuple

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from ..text import clean
from .fences import KEY, MAX_HEADER, split

_MAX_LEVELS = 50
_MAX_EXPANSION = 10  # times the header's size, with every alias written out
_TOO_DEEP = f"the header is nested more than {_MAX_LEVELS} levels deep"
_SENTENCES = ("description", "when-to-use", "argument-hint")
_COMMENT = r"(?m)(?:^|(?<=[.!?\"']) |  )# .*"  # but not the "#12" or "the # sign" of a sentence


class OverLimit(Exception):
    """Reading this header could take unbounded time or memory."""


class Header(NamedTuple):
    fields: dict[str, Any]  # text, lists and dicts. Keys are lower case, with hyphens for underscores.
    repairs: dict[str, str]  # by the keys of REPAIR_FIXES


class _TextLoader(yaml.CBaseLoader):
    """Keeps `name: 007` and `version: 1.10` as they are written, and has the limits that PyYAML lacks."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._room = _MAX_EXPANSION * len(text)

    def resolve(self, kind: object, value: object, implicit: object) -> str:
        return ""

    def descend_resolver(self, parent: object, index: object) -> None:
        if self._depth > _MAX_LEVELS:
            raise OverLimit(_TOO_DEEP)
        self._depth += 1

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_document(self, node: yaml.Node, depth: int = 0) -> Any:
        self._room -= 1 + len(node.value)
        if self._room < 0 or depth > _MAX_LEVELS:
            raise OverLimit(f"the header's aliases expand to over {_MAX_EXPANSION} times its size")
        if isinstance(node, yaml.ScalarNode):
            return node.value
        construct = self.construct_document
        if isinstance(node, yaml.SequenceNode):
            return [construct(item, depth + 1) for item in node.value]
        return {construct(key, depth + 1): construct(value, depth + 1) for key, value in node.value}


class _TextHandler(YAMLHandler):
    def load(self, fm: str, **kwargs: object) -> Any:
        return super().load(fm, Loader=_TextLoader)


def parse_fields(text: str) -> dict[str, Any]:
    """The header that `text` starts with, as YAML reads it. It is empty if it is not valid. Raises OverLimit."""
    try:
        fields, _ = frontmatter.parse(text, handler=_TextHandler())
    except (yaml.YAMLError, ValueError, TypeError) as error:  # a list that is used as a key is a TypeError
        if "nesting depth" in str(error):  # newer libyaml stops by itself
            raise OverLimit(_TOO_DEEP) from error
        return {}
    return fields


def read_header(text: str) -> Header | None:
    """Raises OverLimit."""
    header, body, is_damaged = split(text)
    if header is None:
        return None
    if len(header) > MAX_HEADER:
        raise OverLimit(f"the header is larger than {MAX_HEADER // 1024} KiB")
    repairs = {}
    top = text[: len(text) - len(body)]
    if is_damaged:
        repairs["fence"] = "the header is not between a --- on the file's first line and another"
        top = f"---\n{header}\n---"
    parsed = parse_fields(top)
    if not parsed and re.search(r"(?m)^ *[^\s#]", header):
        parsed = _recovered(header, repairs)
    fields = {_normalized(key): value for key, value in parsed.items()}
    fields |= {key: parsed[key] for key in ("name", "description") if key in parsed}  # above a capitalised twin
    _restore_sentences(fields, header, repairs)
    return Header(fields, repairs)


def _restore_sentences(fields: dict[str, Any], header: str, repairs: dict[str, str]) -> None:
    """Without any error, YAML ends a sentence at " #", takes "[file]" for a list and drops a first word "!this"."""
    if not any(mark in header for mark in (" #", ": [", ": {", ": !")):
        return
    for key, written in _entries(header).items():
        key = _normalized(key)
        is_plain = not written.lstrip().startswith(('"', "'", "|", ">", "&", "*", "- ", "# "))
        if key in _SENTENCES and key in fields and is_plain:
            sentence = _as_meant(written)
            if sentence.split() != str(fields[key]).split():
                fields[key] = sentence
                if key == "description":
                    repairs["cut"] = "YAML does not read the description as it is written"


def _recovered(header: str, repairs: dict[str, str]) -> dict[str, Any]:
    """Each key's value as YAML reads it alone, or else as text."""
    fields = {}
    broken = []
    for key, written in _entries(clean(header).replace("\t", "  ").replace("\xa0", " ")).items():
        parsed = parse_fields(f"---\nkey: {written}\n---")
        if list(parsed) == ["key"]:
            fields[key] = parsed["key"]
            continue
        broken.append(key)
        if _normalized(key) in _SENTENCES or not written.startswith("\n"):
            fields[key] = _as_meant(written)
        else:
            fields[key] = [_as_meant(item) for item in re.findall(r"(?m)^ *- +(?:name: )?(.*)", written)]
    repairs["yaml"] = f"the header is not valid YAML at {', '.join(broken)}".removesuffix(" at ")
    return fields


def _entries(header: str) -> dict[str, str]:
    """What is written after each top-level key."""
    entries: dict[str, list[str]] = {}
    key = ""
    for line in textwrap.dedent(header).split("\n"):
        if found := re.match(KEY, line):
            key = found["key"]
            entries[key] = [line[found.end() :].strip()]
        elif re.match(r"# |<{7}|={7}|>{7}|[\w ]+: *[|>'\"]|[\w-]+:\S", line):
            key = ""  # a comment, a conflict marker or an odd key
        elif key and (_normalized(key) in _SENTENCES or not line[:1].isalnum()):
            entries[key].append(line)
    return {key: "\n".join(lines) for key, lines in entries.items()}


def _as_meant(written: str) -> str:
    """The text of a value that YAML rejects or misreads."""
    if not written.rstrip().endswith('"'):
        written = re.sub(_COMMENT, "", written)
    text = " ".join(written.split())
    text = re.sub(r"^[|>][+-]? ", "", text)
    with suppress(ValueError):
        if text.startswith('"'):
            return str(json.loads(text))  # JSON writes an emoji as two escapes, which YAML refuses
    is_two_phrases = re.match(r'"[^"]*[^\s\\"]"[\s,]', text)
    quoted = re.fullmatch(r"""(["'])(.*)\1,?""", text) or re.fullmatch(r"""(["'])((?:(?!\1).)*)""", text)
    if quoted and not is_two_phrases:
        return quoted[2].replace(f"\\{quoted[1]}", quoted[1]).replace("''", "'")
    return text


def _normalized(key: str) -> str:
    return key.lower().replace("_", "-")
