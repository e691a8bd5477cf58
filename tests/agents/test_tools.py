import random

import pytest

from forge_skills.agents.tools import Tool

SHELL = Tool("shell", "command")
FILE = "core/pager.rs"


@pytest.fixture
def top(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").write_text("ref: refs/heads/main\n")
    for name in FILE, "core/core/pager.rs", "web/app.ts", "my docs/a b.md", "app/[id]/page.tsx":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("line\n" * 50)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "grep -n lock core/pager.rs",
        "some-new-tool --fast ./core/pager.rs 2>&1 | tail",
        "lint --file=core/pager.rs",
        "ONLY=core/pager.rs make check",
        "cd core && uv run pager.rs",
        "pwsh -ExecutionPolicy Bypass -Command 'cd core; gc pager.rs'",
        "git show HEAD~2:core/pager.rs",
        "cd web && git show origin/main:core/pager.rs",
        "cd web; git show :0:../core/pager.rs",
        "pytest core/pager.rs::test_lock",
        "(cd web && ls); wc -l < core/pager.rs",
        "cd web && cd - && wc core/pager.rs",
        "bash -lc 'cd core && wc pager.rs'",
        'F=core; wc "$F/pager.rs"',
        "for f in core/*.rs; do wc $f; done",
        "wc core/{pager,gone}.rs",
        "cat <<'END' | wc - core/pager.rs\nweb/app.ts isn't\nEND",
        'git commit -m "$(cat <<EOF\nsay " web/app.ts\nEOF\n)" core/pager.rs',
        "# see web/app.ts\nwc \\\n core/pager.rs # web/app.ts",
        "git -C core diff pager.rs",
        "pushd web; ls; popd; wc core/pager.rs",
        'cd web; cd "$(git rev-parse --show-toplevel)" && wc core/pager.rs',
        "cd web; cd $CLAUDE_PROJECT_DIR/core && wc pager.rs",
        "Select-String lock core\\pager.rs",
    ],
)
def test_any_word_that_is_a_file_is_a_look_at_it(command, top):
    use = SHELL.use({"command": command}, str(top))
    assert (use.looked, use.changed) == ([str(top / FILE)], [])


@pytest.mark.parametrize(
    "command", ["git commit -m 'Fix core/pager.rs'", "find core -name '*.rs'", "ls core", "cat 'x"]
)
def test_quoted_text_and_folders_are_no_files(command, top):
    assert SHELL.use(command, str(top / "core")).looked == SHELL.use(command, str(top)).looked == []


@pytest.mark.parametrize("word", ["'my docs/a b.md'", "my\\ docs/a\\ b.md", "app/[id]/*.tsx", "app/\\[id\\]/page.tsx"])
def test_spaces_and_brackets_are_part_of_a_name(word, top):
    assert len(SHELL.use(f"cat {word}", str(top)).looked) == 1


@pytest.mark.parametrize(
    "command",
    [
        "cat web/app.ts > core/pager.rs",
        "cat >>core/pager.rs <<EOF\na > web/app.ts\nEOF",
        "echo x | tee -a core/pager.rs",
        "sed -i '' 's/a/b/' core/pager.rs",
        "perl -0pi -e 's/a/b/' core/pager.rs",
        "cp web/app.ts core/pager.rs",
        "cp /elsewhere/pager.rs core/",
        "git mv core/old.rs core/pager.rs",
        "perl -lpi -e 's/a/b/' core/pager.rs",
        "Set-Content -Value web/app.ts -Path core/pager.rs",
        "'x' | Out-File -Append core\\pager.rs -Encoding utf8",
        "cd core && apply_patch <<'P'\n*** Begin Patch\n*** Update File: pager.rs\n*** End Patch\nP",
        ["bash", "-lc", "echo x > core/pager.rs"],
    ],
)
@pytest.mark.parametrize("is_saved", [False, True])
def test_changes(command, is_saved, top):
    assert SHELL.use({"command": command}, str(top), is_saved=is_saved).changed == [str(top / FILE)]


WHOLE = ["cat F", "cat F 2>/dev/null", "nl -ba F | sed -n '1,200p'", "head -n 50 F", "head -60 F", "tail -n +1 F"]
WHOLE += ["sed -n '1,$p' F", "sed -n 1,20p F; sed -n 21,90p F", "rtk read F", "timeout 5 cat F", "git show HEAD:F"]
WHOLE += ["Get-Content -Raw F", "tail -n 99 F", "head -c 20000 F", "cat < F"]
PARTS = ["head F", "head -4 F", "head -n -3 F", "tail -n 5 F", "sed -n 1,49p F", "sed -n 5p F", "sed 4q F", "wc F"]
PARTS += ["cat F | head -5", "cat F | grep x", "cat F > copy", "grep cat F", "rtk read F --max-lines 4", "head -c 99 F"]
PARTS += ["gc F -TotalCount 4", "gc F | Select-Object -First 4", "awk 'NR<5' F", "echo x | tee F", "git show HEAD -- F"]
PARTS += ["bat -r 1:4 F", "rtk read F --max-lines=4", "x=$(cat F)", "diff <(cat F) y", "(cat F) | head -3"]
PARTS += ["for f in F; do cat $f; done | grep x"]
WHOLE += ["for f in F; do cat $f; done", "(cat F); ls | wc"]


@pytest.mark.parametrize("command", WHOLE + PARTS)
def test_a_read_is_of_the_whole_file(command, top):
    use = SHELL.use(command.replace(" F", f" {FILE}").replace(":F", f":{FILE}"), str(top))
    assert str(top / FILE) in use.looked
    assert (use.lines_read(str(top / FILE), 50) == 50) == (command in WHOLE)


@pytest.mark.parametrize(
    ("lines", "is_read"),
    [
        ({}, True),
        ({"offset": 1, "limit": 50}, True),
        ({"offset": 0, "limit": None}, True),
        ({"view_range": [1, -1]}, True),
        ({"limit": "4"}, False),
        ({"offset": 20}, False),
        ({"view_range": [1, 10]}, False),
        ({"start_line": 1, "end_line": 49}, False),
    ],
)
def test_a_file_tools_range_may_be_a_glance(lines, is_read, top):
    use = Tool("read", "path").use({"path": FILE} | lines, str(top))
    assert (use.lines_read(str(top / FILE), 50) == 50) == is_read


@pytest.mark.parametrize(
    ("command", "reported"),
    [
        ("cd core && cat pager.rs", "core"),
        ("cd core && cat pager.rs", "."),
        ("cd .. && cat core/pager.rs", "."),
        ("cd .. && cat core/pager.rs", "web"),
        ("cd ../core && cat pager.rs", "core"),
        ("cat core/pager.rs; cd core; cd core", "core/core"),
    ],
)
def test_a_cd_that_lasts_is_not_applied_twice(command, reported, top):
    assert Tool("shell", "command", keeps_folder=True).use(command, str(top / reported)).looked == [str(top / FILE)]


def test_a_saved_command_may_have_changed_a_file_that_is_gone(top):
    use = SHELL.use("make > $LOG.txt; [[ a > b ]]; echo > core/gone.rs", str(top), is_saved=True)
    assert use.changed == [str(top / "core/gone.rs")]


@pytest.mark.parametrize(("rest", "loaded"), [("", ["pdf"]), ("| cat", ["pdf"]), ("| head -3", []), (">/dev/null", [])])
def test_a_load_counts_only_if_all_of_it_is_shown(rest, loaded, top):
    assert SHELL.use(f"forge load pdf {rest}", str(top)).loaded == loaded


def test_no_command_is_an_error(top):
    pieces = [
        *"'\"\\|&;()<>\n$*{},:=#~\0`",
        " ",
        " ",
        " ",
        "<<",
        "cd",
        "head",
        "-n",
        "9" * 30,
        "sed",
        "for",
        "sh -c",
        FILE,
    ]
    chance = random.Random(1)
    for _ in range(2000):
        use = SHELL.use("".join(chance.choices(pieces, k=12)), str(top))
        assert all(path.startswith(str(top)) for path in use.changed)
