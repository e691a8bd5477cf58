import shutil

import pytest
from skill_sources import skill_md

from forge_skills.sources.tree import oddities

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.mark.parametrize(
    "text", ["a\u200bb", "go\U000e0041", "\u202eexe", "a\ufeffb", "pass\u200dword", "😀\ufe01\ufe02\ufe03", "中\u2062"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_invisible_characters_are_named_with_their_line(text, encoding):
    (warning,) = oddities("tidy", {"run.py": f"first\n{text}".encode(encoding)})

    assert "run.py (U+" in warning and "line 2" in warning


def test_ordinary_writing_and_binary_files_raise_no_warning():
    scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    text = f"\ufeff👩\u200d💻 ⚠\ufe0f 1\ufe0f\u20e3 ❤\ufe0f\u200d🔥 می\u200cخواهم {scotland} a\u00a0b"

    assert oddities("tidy", {"SKILL.md": text.encode(), "a.png": b"\x89PNG\0\xe2\x80\x8b"}) == []


def test_every_command_that_brings_files_names_them(project, run, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy", "Tidy\U000e0041 notes."))
    shelf.write("tidy/base.pptx", POINTER)

    assert "invisible" in run("skill-discover", "--source", shelf.path).stdout
    said = [run("skill", "add", shelf.path, "--json")]
    shelf.write("tidy/new.md", "")
    said.append(run("skill", "update"))
    shutil.rmtree(project / ".forge/skills")
    said.append(run("skill", "restore"))

    assert all("base.pptx" in each.stderr and "SKILL.md (U+E0041" in each.stderr for each in said)
