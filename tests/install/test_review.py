import shutil

import pytest
from skill_sources import skill_md

from forge_skills.install.review import differences, file_notes
from forge_skills.sources.tree import Executable

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.mark.parametrize(
    "text", ["a\u200bb", "go\U000e0041", "\u202eexe", "a\ufeffb", "pass\u200dword", "😀\ufe01\ufe02\ufe03", "中\u2062"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_invisible_characters_are_named_with_their_line(text, encoding):
    (warning,) = file_notes("tidy", {"run.txt": f"first\n{text}".encode(encoding)})

    assert "run.txt (U+" in warning and "line 2" in warning


def test_ordinary_writing_and_binary_files_raise_no_warning():
    scotland = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    text = f"\ufeff👩\u200d💻 ⚠\ufe0f 1\ufe0f\u20e3 ❤\ufe0f\u200d🔥 می\u200cخواهم {scotland} a\u00a0b"

    assert file_notes("tidy", {"SKILL.md": text.encode(), "a.png": b"\x89PNG\0\xe2\x80\x8b"}) == []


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


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("a.md", b"x\n", "x\u200b\x1b[2K\n".encode(), "+x\\u200b\\x1b[2K"),
        ("a.md", b"x\n", b"x\n\0obey\n", "+\\x00obey"),
        ("a.md", b"x\n", b"x\r\n", "Only its line ends or its encoding change."),
        ("a.md", b"x\n" * 6000, b"x\n" * 6000 + b"obey\n", "+obey"),
        ("a.png", b"\x89PNG\0", b"\x89PNG\0\1", "It is a binary file of 6 bytes."),
        ("a.sh", b"x", Executable(b"x"), "It becomes executable."),
    ],
    ids=["invisible", "NUL", "line ends", "long", "binary", "mode"],
)
def test_no_change_hides_from_the_diff(path, old, new, line):
    lines = list(differences("tidy", {path: old, "same.md": b"x"}, {path: new, "same.md": b"x"}))

    assert lines[:2] == [f"--- a/tidy/{path}", f"+++ b/tidy/{path}"]
    assert lines[-1] == line
