import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import delegate
from forge_skills.routing.mentions import mentions_in
from forge_skills.routing.task import read_task
from forge_skills.settings import open_workspace


@pytest.fixture
def files_of(project):
    project.write("src/api/users.ts", "")
    return lambda text, start=".": list(read_task(text, open_workspace(start)).files)


@pytest.mark.parametrize(
    "text",
    [
        "fix src/api/users.ts.",
        "fix `{top}/src/api/users.ts:41`",
        'File "{top}/src/api/users.ts", line 3',
        "at getUser ({top}/src/api/users.ts:41:7)",
        "file://{top}/src/api/users.ts",
        "/home/runner/work/app/src/api/users.ts:3 fails",
        r"C:\work\app\src\api\users.ts fails",
        r"fix .\src\api\users.ts",
        "src/api/users.ts(4,2): error",
        "see [users](src/api/users.ts#L4-L9)",
        "fix **src/api/users.ts**—it leaks",
        "at load(src/api/users.ts:4)",
        "load@src/api/users.ts:4",
        "webpack:///./src/api/users.ts:4",
        "src/api/users.ts::load()",
        "File:src/api/users.ts",
        "fix _src/api/users.ts_",
        "fix <repo>/src/api/users.ts",
        "fix $PROJECT_ROOT/src/api/users.ts",
        "Don't break the tests while you fix src/api/users.ts",
        "It says:\n```\n./src/api/users.ts:4:2: error\n/usr/lib/python3/json/decoder.py:3\n```",
        "@src/api/users.ts is broken",
        "請修改src/api/users.ts的錯誤",
        "Finish this:\n```diff\ndiff --git a/src/api/users.ts b/src/api/users.ts\n+import './other/thing.ts'\n```",
    ],
)
def test_a_path_is_the_same_file_however_it_is_written(project, files_of, text):
    assert files_of(text.format(top=project.path)) == ["src/api/users.ts"]


@pytest.mark.parametrize(
    "text",
    [
        "use Node.js and/or Next.js, e.g. v1.2.3",
        "call res.json() and console.log, with process.env and res.json",
        "see docs.rs/crate/lib.rs, and then run /pdf",
        "see https://example.org/src/api/users.ts or example.org/src/api/users.ts",
        "mail someone@example.org about I/O and CI/CD",
        "compare origin/main...HEAD, then run /review",
        "Do not touch src/api/users.ts.",
        "Leave src/api/users.ts alone, and do it without touching lib/a.go.",
    ],
)
def test_other_words_with_dots_and_slashes_are_no_files(files_of, text):
    assert files_of(text) == []


def test_a_file_need_not_exist_and_a_folder_counts(files_of):
    assert files_of("create lib/new.go beside src/api") == ["lib/new.go", "src/api/"]


def test_a_relative_path_is_from_the_start_folder_unless_only_the_top_has_it(project, files_of):
    assert files_of("fix api/users.ts and src/api/new.ts", project / "src") == ["src/api/users.ts", "src/api/new.ts"]


def test_a_path_may_have_spaces(home):
    home.write("My Work/.git/HEAD", "")
    home.write("My Work/docs/To Do.md", "")
    task = read_task(f"merge `docs/To Do.md` into {home / 'My Work/a.md'}", open_workspace(home / "My Work"))
    assert task.files == ("docs/To Do.md", "a.md")


def test_the_projects_own_path_may_hold_any_mark(home):
    top = home.write("bob's app (2)/.git/HEAD", "").parent.parent
    assert read_task(f"fix {top}/src/a.ts", open_workspace(top)).files == ("src/a.ts",)


def test_a_file_without_an_ending_counts_if_it_exists(project, files_of):
    project.write("Makefile", "")
    assert files_of("Profile the Makefile, .env.example and Dockerfile.dev") == [
        "Makefile",
        ".env.example",
        "Dockerfile.dev",
    ]


def test_a_given_file_may_be_a_folder_or_have_backslashes(files_of):
    assert read_task("", open_workspace(), ["src/api", "src\\api\\users.ts"]).files == ("src/api/", "src/api/users.ts")


def test_no_path_outside_the_project_is_taken_for_a_folder_by_looking(home, files_of):
    assert files_of(f"see {home.path.parent}") == [str(home.path.parent)]


def test_indented_code_is_not_the_request():
    task = read_task(
        "Fix the typo in:\n\n    consumer = Kafka(topics)\n    # deploy it\n    and say so", open_workspace()
    )
    assert task.request.split() == ["Fix", "the", "typo", "in:", "and", "say", "so"]


def test_paths_addresses_and_code_are_not_the_request():
    task = read_task(
        "Fix lib/prices/tax.py, see https://example.org/billing\n```\ndeploy(now)\n```\nquickly", open_workspace()
    )
    assert task.request.split() == ["Fix", ",", "see", "quickly"]


@pytest.mark.parametrize(
    "text",
    [
        "use the pr-review skill",
        "when done, run `/pr-review`.",
        "apply pr-review",
        "Don't skip the pr-review skill",
        "Skip the tests and use pr-review",
        "Do not merge. Use pr-review.",
        "Don't use /deploy, use /pr-review",
        "Instead use the pr-review skill",
        "Never merge without running /pr-review",
    ],
)
def test_a_skill_is_asked_for_by_name(text):
    assert "pr-review" in mentions_in(text)[0]


@pytest.mark.parametrize(
    "text",
    [
        "Skip the pr-review skill",
        "fix it without pr-review",
        "fix it (do not load pr-review)",
        "Instead of /pr-review, fix it",
        "The pr-review skill is not needed.",
        "Skip the i18n and pr-review skills",
        "no need for `pr-review` here",
        "You shouldn't use the pr-review skill",
        "Leave out the pr review skill",
        "Stay away from the pr-review skill",
        "Don't use the pdf skill or the pr-review skill",
        "Use neither the pdf skill nor the pr-review skill",
        "The pr-review skill won't help here",
        "Skip the pdf, i18n and pr-review skills",
    ],
)
def test_a_skill_is_declined_by_name(text):
    asked, declined = mentions_in(text)
    assert "pr-review" in declined - asked


def test_half_a_surrogate_pair_in_a_path_is_no_crash(files_of):
    assert files_of("fix lib/\ud800.go") == ["lib/?.go"]


PIECES = [
    "/",
    "\\",
    ".",
    "..",
    "~",
    "`",
    "```",
    "\n",
    " ",
    "a",
    "b/",
    "src",
    ".go",
    ":",
    "(",
    "*",
    "skill",
    "not ",
    "請",
]
PIECES += ["C:", "file://", "\0", "\u0301", "\ud800", "Go", "Do not ", '"', "'", "-", "$", "@", "](", ",", "use "]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_a_task(project, text):
    if not (project / ".claude").exists():
        project.add_skill("go-style", 'Go conventions. Use when asked to "tidy up".', header="paths: ['src/**']\n")
    result = delegate(text)
    assert result == delegate(text)
    assert all(result.files) and len(set(result.files)) == len(result.files)
