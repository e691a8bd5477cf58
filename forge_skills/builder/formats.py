"""The text of a new skill or subagent, and the check of it by reading it back."""

import math
import re
import tomllib
from itertools import pairwise
from typing import Any

import frontmatter
import tomlkit
import yaml
from markdown_it import MarkdownIt

from forge_skills.builder.answers import Answers, Kind, sentence
from forge_skills.skills.fences import split
from forge_skills.skills.record import spec_faults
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


def as_markdown(fields: dict[str, object], body: str) -> str:
    post = frontmatter.Post("")
    post.metadata = fields
    header = frontmatter.dumps(post, Dumper=_Dumper, sort_keys=False, width=math.inf)
    # Several readers take a --- inside a value for the header's end.
    header = re.sub(r"(?m)^---$|(---)", lambda found: "--\\x2d" if found[1] else "---", header)
    return f"{header}\n\n{body}"


def as_toml(fields: dict[str, object], body: str) -> str:
    return tomlkit.dumps({**fields, "developer_instructions": tomlkit.string(body, multiline=True)})


def file_faults(text: str, name: str, *, is_toml: bool = False) -> list[str]:
    """Every reason not to install this text as the skill or subagent `name`."""
    fields: dict[str, Any]
    try:
        if is_toml:
            fields = tomllib.loads(text)
            body = fields["developer_instructions"]
        else:
            fields, _ = frontmatter.parse(text)
            body = split(text).body
    except (ValueError, yaml.YAMLError) as error:
        return [f"the header cannot be parsed: {one_line(str(error))}"]
    description = str(fields.get("description", ""))
    faults = list(spec_faults(fields, str(fields.get("name", name)), description, name).values())
    if not description.strip():
        faults.append("the description is empty")
    if "## Rules" not in _headings(body):
        faults.append("there is no `## Rules` heading")
    return faults


def _headings(body: str) -> list[str]:
    """Those of the document itself, rather than text in a code block, a quote or a comment."""
    tokens = MarkdownIt("commonmark").parse(body)
    headings = []
    for token, content in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0:
            headings.append(f"{token.markup} {content.content}")
    return headings


def _paragraph(text: str) -> str:
    """One line that cannot open a heading, a code block or anything else that would swallow what follows."""
    return re.sub(r"^(?=```|~~~|[#<>\[=_*+-])", r"\\", one_line(text))


def _rule(word: str, text: str) -> str:
    """Start a rule with MUST or MUST NOT, once."""
    return f"{word} {re.sub(rf'(?i)^{word}:? +', '', text)}"
