"""The text of a new skill or subagent, and the check of it by reading it back."""

import math
import re
import tomllib
from typing import Any

import frontmatter
import tomlkit
import yaml
from markdown_it import MarkdownIt

from forge_skills.builder.answers import Answers, Kind, sentence
from forge_skills.errors import ForgeError
from forge_skills.templates import render
from forge_skills.text import one_line


class _Dumper(yaml.SafeDumper):
    """Writes as formatters do, and quotes what any version of YAML could take for a number or a fence."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def choose_scalar_style(self) -> Any:
        assert isinstance(self.event, yaml.ScalarEvent)
        is_word = re.fullmatch(r"[^\W\d](?:(?!--).)*", self.event.value)
        return "" if is_word and not super().choose_scalar_style() else '"'


def body(kind: Kind, answers: Answers) -> str:
    filters = {"sentence": sentence, "paragraph": _paragraph}
    rules = [_rule("MUST", text) for text in answers.must]
    rules += [_rule("MUST NOT", text) for text in answers.must_not]
    return render("new/body.md.j2", filters, kind=kind, answers=answers, rules=rules)


def file_text(fields: dict[str, object], body: str, *, is_toml: bool) -> str:
    """Raises ForgeError unless the file reads back as it was meant."""
    if is_toml:
        fields = {**fields, "developer_instructions": tomlkit.string(body, multiline=True)}
        text = tomlkit.dumps(fields)
        read_back = tomllib.loads(text)
    else:
        post = frontmatter.Post("", None, **fields)
        header = frontmatter.dumps(post, Dumper=_Dumper, sort_keys=False, width=math.inf)
        # Several readers take a --- inside a value for the header's end.
        header = header.removeprefix("---").removesuffix("---").replace("---", "--\\x2d")
        text = f"---{header}---\n\n{body}"
        read_back, _ = frontmatter.parse(text)
    if read_back != fields or "\n<h2>Rules</h2>\n" not in MarkdownIt("commonmark", {"html": False}).render(body):
        raise ForgeError("Nothing was written: an answer would break the header or `## Rules`. Reword it.")
    return text


def _paragraph(text: str) -> str:
    """One line that cannot open a heading, a code block or anything else that would swallow what follows."""
    return re.sub(r"^(?=```|~~~|[#<>\[=_*+-])", r"\\", one_line(text))


def _rule(word: str, text: str) -> str:
    """Start a rule with MUST or MUST NOT, once."""
    return f"{word} {re.sub(rf'(?i)^{word}:? +', '', text)}"
