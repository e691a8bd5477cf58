import codecs
import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import scan_folder
from forge_skills.skills import fences
from forge_skills.skills.model import NOT_UNICODE
from forge_skills.skills.parse import header_fields, read_skill_file
from forge_skills.text import composed

CLEAN = "---\nname: menu\ndescription: >\n  Plans the café's\n  menu.\n---\n\n# Menu\n"


def read(project, content):
    project.write("skills/folder/SKILL.md", content)
    return scan_folder(project / "skills")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\r\n").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(project, saved):
    (skill,) = read(project, saved).skills
    assert (skill.name, skill.description, skill.line_count) == ("menu", "Plans the café's menu.", 8)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("cp1252"),
        "---\nname: menu\ndescription: 献立表を作る\n---\n".encode("shift_jis"),
        "# 献立表を作る\n".encode("shift_jis"),
    ],
)
def test_a_skill_that_is_not_unicode_is_listed_with_a_warning(project, saved):
    catalog = read(project, saved)
    assert len(catalog.skills) == 1
    assert [(problem.kind, problem.message) for problem in catalog.problems] == [("warning", NOT_UNICODE)]


def test_a_typed_replacement_character_is_no_problem(project):
    assert read(project, "---\ndescription: Finds \ufffd in text.\n---\n").problems == ()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: tests fail", "Use when: tests fail"),
        ("First line.\n  Use when: it rains.", "First line. Use when: it rains."),
        ("Wraps at\ncolumn zero.", "Wraps at column zero."),
        ("**Bold** start", "**Bold** start"),
        ("[draft] Plots", "[draft] Plots"),
        ("[TODO: fill in]", "[TODO: fill in]"),
        ('"Says "hi" twice"', 'Says "hi" twice'),
        ("'The cat's toy'", "The cat's toy"),
        ('"Never closed', "Never closed"),
        ('"Scans D:\\Work"', "Scans D:\\Work"),
        ('"Lift \\ud83d\\ude80 off"', "Lift \U0001f680 off"),
        ("Posts to #news about #4", "Posts to #news about #4"),
        ("> Folded on one line", "Folded on one line"),
        ("\n  Posts to #news daily", "Posts to #news daily"),
        ("#1 in tests", "#1 in tests"),
        ("!important rules", "!important rules"),
        ("One paragraph.\n\nAnother.", "One paragraph. Another."),
        ('"Ship it" or "land it"', '"Ship it" or "land it"'),
        ('"Says "hi" twice" # reviewed', 'Says "hi" twice'),
        ('"Says "hi" twice. # No comment"', 'Says "hi" twice. # No comment'),
        ("'It\\'s here'", "It's here"),
        ("In \x1b[31mred\x1b[0m ink", "In red ink"),
        ("Use when: it rains\nversion:1.0\n作者: 某人", "Use when: it rains"),
    ],
)
def test_a_clear_description_is_recovered_and_the_repair_is_reported(project, written, meant):
    catalog = read(project, f"---\nname: x\ndescription: {written}\nlicense: MIT\n---\nBody\n")
    assert [skill.description for skill in catalog.skills] == [meant]
    assert [problem.kind for problem in catalog.problems] == ["repaired"]


@pytest.mark.parametrize(
    "text",
    [
        "\n\n--- \nname: x\ndescription: Fine.\n---  \n",
        "<!-- licence\n\ntext -->\n---\nname: x\ndescription: Fine.\n---\n",
        "# Title\n---\nname: x\ndescription: Fine.\n---\n",
        "```md\n---\nname: x\ndescription: Fine.\n---\nBody\n```\n",
        "name: x\ndescription: Fine.\n---\nBody\n",
        "---\nname: x\ndescription: Fine.\n\n# Title\n\nText\n",
        "---\nname: x\ndescription: Fine.\n\nSome text\n\n---\n\nMore text\n",
        "---\nname: x\ndescription: Fine.\n---# Title\n",
        "---\nname: x\ndescription: Fine.\nodd: {[a]: b}\n---\n",
        "---\nName: x\nDescription: Fine.\n---\n",
        "---\nname: x\ndescription: Fine.\n---**Glued** text\nmore\n",
        "---\nname: x\ndescription: Fine.\n\n- a step\n- another\n",
        "---\nname: x\ndescription: Fine.\n\n# Title\n\n- a step\n\n---\n",
        "---\nname: x\ndescription: Fine.\n\n# Title\n\n```yaml\nname: y\ndescription: Sample.\n```\n\n---\n",
        "---\nname: x\n# one\n# two\ndescription: Fine.\n\nBody\n",
        "---yaml\nname: x\ndescription: Fine.\n---\n",
        "--- name: x\ndescription: Fine.\n---\n",
        "\u2014\nname: x\ndescription: Fine.\n\u2014\nBody\n",
        "  ---\n  name: x\n  description: Fine.\n  ---\n  Body\n",
        "\u200b---\nname: x\ndescription: Fine.\n---\n",
        "```yaml\nname: x\ndescription: Fine.\n```\nBody\n",
        "slug: y\nname: x\ndescription: Fine.\n---\n",
        "---\nname: x\nstray words\ndescription: Fine.\n---\n",
        "---\nname: x\n<<<<<<< HEAD\ndescription: Old.\n=======\ndescription: Fine.\n>>>>>>> main\n---\n",
        "---\nname: x # keep\ndescription: Fine.  # reword later\n---\n",
        "---\nname: x\n\n# a comment\ndescription: Fine.\nday: 2025-02-31\non: !Odd tag\n---\n",
        "---\nname: x\nargument-hint: [a] [b]\ndescription: >-\n  Fine.\ninput:\n\tname: y\n---\n",
    ],
)
def test_a_misplaced_or_odd_header_is_still_read(project, text):
    assert [(skill.name, skill.description) for skill in read(project, text).skills] == [("x", "Fine.")]


@pytest.mark.parametrize(
    "text",
    [
        "# Notes\n\nText.\n",
        "# How\n\n```\n---\nname: a\ndescription: b\n---\n```\n",
        "---\n\n# Title\n\nNote: prose, and: more.\n\nText\n\n---\n",
        "Name: Ada\n\nA letter.\n",
        "./run.sh first, then read the log.",
        "使用CI/CD部署",
        "---\n---\nText.\n",
    ],
)
def test_a_file_without_a_header_takes_its_folder_name(project, text):
    assert [(skill.name, skill.description) for skill in read(project, text).skills] == [("folder", "")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "empty"),
        (bytes(range(256)), "binary"),
        ("../../other/SKILL.md", "only a path"),
        ("C:\\My Skills\\other\\SKILL.md", "only a path"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "LFS"),
        ("---\n[unclosed\n---\n", "not valid YAML"),
        ("---\nname: [open\n : : {\n---\n", "not valid YAML"),
        ("---\ndescription: d\nx: " + "[" * 20000 + "]" * 20000 + "\n---\n", "50 levels"),
        ("---\ndescription: d\nloop: &a [*a, *a]\n---\n", "aliases"),
        ("---\ndescription: " + "x" * 70000 + "\n---\n", "64 KiB"),
        (
            "---\na0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "---\n",
            "aliases",
        ),
    ],
    ids=range(11),
)
def test_a_hopeless_file_is_skipped_with_its_reason(project, content, cause):
    catalog = read(project, content)
    assert not catalog.skills
    assert [(problem.kind, cause in problem.message) for problem in catalog.problems] == [("skipped", True)]


def test_the_extension_fields_are_read_as_text(project):
    header = (
        "name: 007\ndescription: d\nskill-type: rigid\nwhen_to_use: Often\npaths: '*.{c,h}, docs/**'\n"
        "argument-hint: [file]\nuser-invocable: false\ndisable-model-invocation: true\nrequired-sub-skills: [a, b]\n"
        "mcp-requirements:\n  required:\n    - name: db\n      purpose: p\n  recommended: [web]\n"
    )
    (skill,) = read(project, f"---\n{header}---\n").skills
    assert (skill.name, skill.type, skill.when_to_use, skill.argument_hint) == ("007", "RIGID", "Often", "[file]")
    assert (skill.paths, skill.required_sub_skills) == (("*.{c,h}", "docs/**"), ("a", "b"))
    assert (skill.required_mcp, skill.recommended_mcp) == (("db",), ("web",))
    assert (skill.user_invocable, skill.model_invocable) == (False, False)


def test_blank_lines_in_a_valid_header_cut_nothing_off():
    file = read_skill_file(b"---\n\ndescription: d\n\n# which\n\npaths:\n\n- a\n\n- b\n\n---\n")
    assert (file.details["paths"], file.repairs) == (("a", "b"), {})


def test_one_bad_line_spoils_neither_its_list_nor_a_flag(project):
    header = (
        "description: d\npaths:\n  - **/*.py\n  - docs/**\ndisable-model-invocation: true\nstray words\n"
        "mcp-requirements:\n  required:\n    - name: db\n      purpose: Reads: rows\n"
    )
    (skill,) = read(project, f"---\n{header}---\n").skills
    assert (skill.paths, skill.required_mcp, skill.model_invocable) == (("**/*.py", "docs/**"), ("db",), False)


PIECES = [
    "---\n",
    "name: ",
    "description: ",
    "paths:",
    "\n",
    "  ",
    "- ",
    "[",
    "]",
    "{",
    "}",
    '"',
    "'",
    ": ",
    "&a ",
    "*a",
]
PIECES += [
    "\\ud800",
    "\\U99999999",
    "\\",
    "|",
    ">",
    " #",
    "\t",
    "\x00",
    "\x1b",
    "é",
    "? ",
    "!!x ",
    "text",
    "<!--",
    "...",
]
HEADERISH = st.lists(st.sampled_from(PIECES), max_size=25).map(lambda pieces: ("---\n" + "".join(pieces)).encode())


@given(st.binary(max_size=200) | HEADERISH | HEADERISH.map(lambda data: data[4:]))
def test_any_bytes_parse_or_are_skipped(data):
    file = read_skill_file(data)
    assert bool(file.fault) == bool(file.fix)
    assert "\n" not in file.name
    assert b"\x1b" not in (file.name + file.description).encode()


@given(st.text(st.characters(categories=["L", "N", "P", "S"], include_characters=" "), min_size=5).map(str.strip))
def test_any_quoted_description_comes_back_whole(description):
    data = f"---\nname: x\ndescription: {json.dumps(description)}\n---\n".encode()
    assert read_skill_file(data).description == description


@given(HEADERISH, st.sampled_from(["k: v\n", "\n\n", "# \n", "---\n", "a\u0301\u0316"]))
def test_what_lies_far_into_a_file_is_body_and_changes_no_header(start, filler):
    text = start.decode() + filler * (2 * fences.MAX_HEADER // len(filler) + 1)
    parts, longer = fences.split(text), fences.split(f"{text}\n---\ndescription: Late.\n---\n")
    assert longer == parts._replace(body=f"{parts.body}\n---\ndescription: Late.\n---\n")


@pytest.mark.parametrize("line", ["-\n", " \n", "<!--", "#\n", "k: [\n"])
def test_a_long_run_of_one_line_is_no_header(line):
    assert not read_skill_file(f"a: b\n{line * 90_000}".encode()).has_header


def test_only_a_name_of_ordinary_length_has_its_accents_ordered():
    marks = "e" + "\u0301\u0316" * 30_000
    assert (composed("e\u0301"), composed(marks)) == ("é", marks)


AWKWARD = ["word", "a: b", " #x", "\n", "\n\n", "\n---\n", "'", '"', "C:\\temp", "\nname: y", "!", "&x ", "\n```\n"]


@given(st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join), st.sampled_from([None, "|", ">", '"', "'"]))
def test_no_repair_touches_what_a_yaml_library_wrote(description, style):
    fields = {"name": "x", "description": description, "any words": description}
    data = f"---\n{yaml.dump(fields, default_style=style, sort_keys=False)}\n---\n\n# Title\n".encode()
    file = read_skill_file(data)
    assert (file.name, file.description.split()) == ("x", description.split())


@pytest.mark.parametrize("levels", [48, 49, 50, 51, 3000])
@pytest.mark.parametrize("opening", ["[", "{a: ", "!tag ["])
def test_the_limit_on_levels_is_the_same_for_a_header_that_is_small(levels, opening):
    lists = min(levels, 12_000 // (len(opening) + 1)) - 1  # the header itself is a level
    value = opening * lists + "x" + ("}" if "{" in opening else "]") * lists
    data = f"---\ndescription: d\nx: {value}\n---\n".encode()
    if levels <= 50:
        assert header_fields(data)["description"] == "d"
    else:
        assert "50 levels" in read_skill_file(data).fault
