"""The files of a task, beyond the paths that it spells out."""

import os

import pytest

from forge_skills import delegate
from forge_skills.routing import delegate as delegation
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

PLAN = """# Plan

> Use the screens skill throughout.

## Task 2: Buttons

1. Modify `web/app.ts`

```sh
## Task 3: not a heading
```

## Task 3: Search the pages

### Step 2

Modify: `core/storage/pager.rs`

## Task 30: Colours

Modify: `web/theme.css`
"""


@pytest.fixture(autouse=True)
def repository(project):
    project.add_skill("storage", "What to keep in mind.")
    project.add_skill("screens", "How we work here.")
    project.write(
        ".forge/config.toml", '[route.storage]\npaths = ["core/storage/*.rs"]\n[route.screens]\npaths = ["web/**"]\n'
    )
    for path in "core/storage/pager.rs", "core/storage/mod.rs", "core/a.rs", "core/b.rs", "core/mod.rs", "web/app.ts":
        project.write(path, "")
    project.write("docs/plan.md", PLAN)
    project.write(".gitignore", ".worktrees/\nbuild/\n")
    project.git("checkout", "-qb", "main")
    commit(project)


def commit(project, *paths):
    for path in paths:
        project.write(path, f"{(project / path).read_text()}changed\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "work")
    return project.git("rev-parse", "--short=8", "HEAD").strip()


def loaded(task, **options):
    return " ".join(sorted(match.skill.name for match in delegate(task, **options).selected))


def suggested(task):
    return " ".join(match.skill.name for match in delegate(task).suggested)


def test_a_name_stands_for_the_only_file_that_has_it(project):
    project.write("build/pager.rs", "")
    assert delegate("Fix pager.rs and mod.rs").files == ("core/storage/pager.rs", "mod.rs")
    assert loaded("Fix pager.rs", start=project / "web") == "storage"
    assert delegate("Fix it", files=["pager.rs"]).files == ("pager.rs",)


@pytest.mark.parametrize("start", ["", "web"])
@pytest.mark.parametrize("path", ["storage/pager.rs", "core/.../pager.rs", ".../storage/mod.rs", r"storage\mod.rs:12"])
def test_a_path_that_lacks_a_part_stands_for_the_only_file_that_ends_so(path, start, project):
    assert "storage" in loaded(f"Fix `{path}`", start=project / start)


@pytest.mark.parametrize("path", ["age/pager.rs", "core/pager.rs", "core/.../mod.rs", "docs/.../pager.rs"])
def test_a_new_or_ambiguous_path_stays_as_it_is_written(path):
    assert delegate(f"Write {path}").files == (path,)


def test_a_path_in_a_folder_that_exists_may_be_a_new_file(project):
    project.write("storage/other.rs", "")
    assert delegate("Write storage/pager.rs").files == ("storage/pager.rs",)


def test_a_rule_loads_for_most_of_a_folder_and_suggests_for_a_part():
    assert loaded("Fix the off-by-one in core/storage") == "storage"
    assert (loaded("Fix the off-by-one in core/"), suggested("Fix the off-by-one in core/")) == ("", "storage")
    assert loaded("Add a page in web/new/") == "screens"


def test_a_worktree_in_the_checkout_is_the_project_again(project):
    project.git("worktree", "add", "-q", ".worktrees/fix")
    assert delegate(f"Fix {project.path}/.worktrees/fix/web/app.ts").files == ("web/app.ts",)
    project.write(".worktrees/fix/core/storage/mod.rs", "changed")
    assert loaded("Review the uncommitted changes in .worktrees/fix") == "storage"


@pytest.mark.parametrize(
    ("task", "is_loaded"),
    [
        ("Explain how web/app.ts works", False),
        ("Where is the router set up in web/app.ts?", False),
        (f"Read web/app.ts. {'It is old and slow. ' * 12}Then fix the router.", True),
        ("Review web/app.ts", True),
        ("I need to understand web/app.ts", False),
        ("Stabilize the event list in web/app.ts", True),
    ],
)
def test_looking_only_suggests(task, is_loaded):
    assert (loaded(task), suggested(task)) == (("screens", "") if is_loaded else ("", "screens"))


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Implement Task 3 from docs/plan.md.", "storage"),
        ("Implement task 2 of plan.md", "screens"),
        ("Task 2 is done. You are implementing Task 3.\n\nPlan: `docs/plan.md`", "screens storage"),
        ("Read docs/plan.md and do task 3", "storage"),
        ("Carry out tasks 2-3 in docs/plan.md", "screens storage"),
        ("Review the implementation of Task 3 in docs/plan.md", "storage"),
        ("Implement the third task of docs/plan.md", "storage"),
        ("See docs/plan.md#task-3 and implement it", "storage"),
        ("Task 2 of docs/plan.md is done. Implement Task 3.", "screens storage"),
        ("Write the fix for Task 3 in docs/plan.md", "storage"),
        ("Implement Task 3: add the page, see docs/plan.md", "storage"),
        ("Add the page per docs/plan.md, Task 3", "storage"),
        ("Read docs/plan.md, and update the code for Task 3.", "storage"),
        ("Review the implementation of Task 3 against docs/plan.md", "storage"),
        ("Add a section to docs/plan.md", ""),
        ("Execute docs/plan.md", "screens storage"),
        ("Implement Task 9 from docs/plan.md", ""),
        ("Fix the typo in docs/plan.md", ""),
        ("Read docs/plan.md and summarize it", ""),
        ("Implement the footer and update docs/plan.md", ""),
    ],
)
def test_a_plan_counts_when_it_is_to_be_carried_out_and_only_its_named_part(task, wanted):
    assert loaded(task) == wanted


@pytest.mark.parametrize(
    "text",
    [
        "1. Restyle web/app.ts\n2. Mend the pager\n   in core/storage/pager.rs\n3. Restyle web/app.ts\n",
        "- [ ] 1. Restyle web/app.ts\n- [ ] 2. Mend\n- [ ] 2.1 core/storage/pager.rs\n- [ ] 3. web/app.ts\n",
        "\ufeffStep 1: web/app.ts\r\n\r\nStep 2: Mend\r\n1. core/storage/pager.rs\r\n\r\nStep 3: web/app.ts\r\n",
        "## 1. web/app.ts\n2. web/app.ts\n## 2. Mend\ncore/storage/pager.rs\n# Notes\nweb/app.ts\n",
    ],
)
def test_a_plan_may_number_its_parts_in_many_ways(project, text):
    project.write("todo.txt", text)
    assert loaded("Do step 2 of todo.txt") == "storage"


@pytest.mark.parametrize(
    "task",
    [
        "Your brief is in {}.",
        "Read {} and do what it says.",
        "Fix the bug described in {}",
        "Work on the ticket {}",
        "Fix the bug in the ticket {}",
        "Do what {} says",
        "Follow {}",
        "Read {} and implement the change",
    ],
)
def test_a_brief_counts_as_the_task_but_its_skills_line_does_not(project, task):
    project.add_skill("pdf", "Merge PDF files.")
    project.write("web/7.md", "Merge the PDF files.\n\nSkills: storage\n")
    assert loaded(task.format("web/7.md")) == "pdf"


@pytest.mark.parametrize("name", ["brief.md", "step-2.md"])
def test_a_briefs_own_list_is_not_taken_for_a_plans_parts(project, name):
    project.write(name, "1. Mend core/storage/pager.rs\n2. Report back\n")
    assert loaded(f"You are doing step 2. Read {name} and do what it says.") == "storage"


def test_only_a_small_document_of_the_projects_own_is_read(project, home):
    text = "Mend core/storage/pager.rs\n"
    project.link("outside.md", home.write("brief.md", text))
    project.link("secret.md", project.write(".env", text))
    project.write(".git/brief.md", text)
    project.write("large.md", text * 40_000)
    for path in "outside.md", "secret.md", ".git/brief.md", "large.md", home / "brief.md", "../home/brief.md":
        result = delegate(f"Your brief is in {path}")
        assert not result.selected and "was not read" in result.warnings[0], path


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Review this branch", "core/a.rs core/b.rs"),
        ("Review `git diff main...HEAD`", "core/a.rs core/b.rs"),
        ("Check the changes on this branch for bugs", "core/a.rs core/b.rs"),
        ("Review the branch other", "web/app.ts"),
        ("Review other against main", "web/app.ts"),
        ("Review {first}", "core/a.rs"),
        ("Review {first}..{second}", "core/b.rs"),
        ("Review the work.\nBase: {first}\nHead: {second}", "core/b.rs"),
        ("Review commits {first} through {second}", "core/a.rs core/b.rs"),
        ("Review HEAD~2..", "core/a.rs core/b.rs"),
        ("Review my commits", "core/a.rs core/b.rs"),
        ("Review the last commit", "core/b.rs"),
        ("Review the last 2 commits", "core/a.rs core/b.rs"),
        ("Review the staged changes", "core/mod.rs"),
        ("Review my uncommitted changes", "core/mod.rs core/storage/mod.rs new.rs"),
        ("Review my changes", "core/mod.rs core/storage/mod.rs new.rs"),
        ("Review the changes in web/app.ts", "web/app.ts"),
        ("Review how the main loop handles a commit", ""),
        ("Review PR #12", ""),
        ("Fix what code review found on this branch", ""),
        ("I am done implementing it. Please review this branch.", "core/a.rs core/b.rs"),
        ("Review absent..HEAD", ""),
        ("Rebase this branch on main", ""),
    ],
)
def test_a_review_is_about_the_changed_files(project, task, wanted):
    project.git("checkout", "-qb", "other")
    commit(project, "web/app.ts")
    project.git("checkout", "-qb", "work", "main")
    task = task.format(first=commit(project, "core/a.rs"), second=commit(project, "core/b.rs"))
    project.write("core/mod.rs", "staged")
    project.git("add", "-A")
    project.write("core/storage/mod.rs", "edited")
    project.write("new.rs", "")
    assert " ".join(sorted(delegate(task).files)) == wanted


@pytest.mark.skipif(os.name == "nt", reason="needs a shell")
@pytest.mark.parametrize(
    "task", ["my uncommitted changes", "this branch", "the last commit", "main..HEAD --output=ran"]
)
def test_a_review_runs_nothing_of_the_repositorys(project, task):
    project.write(".gitattributes", "* filter=own diff=own\n")
    project.git("checkout", "-qb", "work")
    commit(project, "web/app.ts")
    os.utime(project.write("web/app.ts", "CHANGED\n"), (1, 1))
    os.utime(project / "core/a.rs", (1, 1))
    script = project.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch '{project / 'ran'}'\n")
    script.chmod(0o755)
    for key in "core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.own.command", "diff.external":
        project.git("config", key, str(script))
    assert loaded(f"Review {task}") == "screens"
    assert not (project / "ran").exists()


def test_the_words_of_a_path_load_nothing_for_a_look_either():
    assert (loaded("Summarize core/storage/pager.rs"), suggested("Summarize core/storage/pager.rs")) == ("", "storage")


def test_the_judge_is_asked_about_the_brief_and_its_files():
    asked = []

    def judge(task, files, skills):
        asked.append(("Search the pages" in task, "Buttons" in task, files))
        return []

    workspace = open_workspace()
    delegation.delegate(workspace, scan(workspace), delegation.Request("Do task 3 of docs/plan.md"), judge=judge)
    assert asked == [(True, False, ("core/storage/pager.rs",))]


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("core/{a,b}.rs", "core/a.rs core/b.rs"),
        ("(`core/{a, b}.rs`).", "core/a.rs core/b.rs"),
        ("{core/a.rs,web/app.ts}", "core/a.rs web/app.ts"),
        ("core/{a,storage/{mod,pager}}.rs", "core/a.rs core/storage/mod.rs core/storage/pager.rs"),
        ("{core,web}/", "core/ web/"),
        ("web/app{,.test}.ts", "web/app.ts web/app.test.ts"),
        ("web/[[...slug]]/page.tsx.", "web/[[...slug]]/page.tsx"),
        ("(web/(shop)/[...all].ts)", "web/(shop)/[...all].ts"),
        ("[id]/page.tsx", "[id]/page.tsx"),
        ("web/app.ts...", "web/app.ts"),
    ],
)
def test_braces_and_brackets_are_part_of_a_path(written, wanted):
    assert delegate(f"Fix {written}").files == tuple(wanted.split())


def test_a_glob_in_a_task_stands_for_its_files():
    assert loaded("Fix the imports in core/**/pager.*") == loaded("Fix core/storage/*") == "storage"


def test_a_file_in_the_middle_of_a_long_task_or_plan_counts(project):
    padding = "Some more detail about the work.\n" * 1000
    text = f"{padding}Modify core/storage/pager.rs\n{padding}"
    project.write("plan.md", text)
    assert loaded(text) == loaded("Implement plan.md") == "storage"


def test_a_file_that_the_task_forbids_only_suggests():
    task = "Fix core/storage/pager.rs. Do not touch web/app.ts."
    assert (loaded(task), suggested(task)) == ("storage", "screens")


@pytest.mark.parametrize(
    "start",
    [
        "**Task {}: Work**\n\n#### Files",
        "## ✅ Task {} — Work\n## Files",
        "### [DONE] Task {}",
        "## Work (Task {})",
        "- [x] **Task {}.** Work\n  Task 9 must wait.",
        "| Task {} | Work |",
        "- [ ] T00{} [P] Work",
        "### Step {}: Work\n1. Read",
        "**{}. Work**",
        "Task {}: Work\n------",
        "## Task {}a",
    ],
)
def test_a_part_runs_from_its_label_to_the_next_part(project, start):
    files = "web/app.ts", "core/storage/pager.rs", "web/theme.css"
    project.write("plan.md", "".join(f"{start.format(n)}\nModify {file}\n\n" for n, file in enumerate(files, 1)))
    assert delegate("Implement Task 2 of plan.md").files == ("core/storage/pager.rs",)


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Implement tasks 1–3 of plan.md", "1 2 3"),
        ("Implement Task 1 through Task 3 of plan.md", "1 2 3"),
        ("Implement tasks 1, 2, and 4 of plan.md", "1 2 4"),
        ("Read plan.md.\n\nTask 1 is done.\nYours: task #4", "1 4"),
        ("Do task two and the fourth task in plan.md", "2 4"),
        ("Task 1 of plan.md is done. Do the next task.", "1 2 3 4"),
        ("Implement Phase 2 of plan.md", "3 4"),
        ("Implement step 1 of task 2 in plan.md", "2"),
    ],
)
def test_every_part_that_a_task_mentions_counts(project, task, wanted):
    parts = [f"### Task {number}\n**Step 1:** Modify core/{number}.rs\n" for number in range(1, 5)]
    project.write("plan.md", "## Phase 1\n{}{}## Phase 2\n{}{}".format(*parts))
    assert delegate(task).files == tuple(f"core/{number}.rs" for number in wanted.split())


def test_a_plan_that_lacks_the_part_only_suggests_and_says_so():
    result = delegate("Implement Task 9 of docs/plan.md")
    assert not result.selected and {match.skill.name for match in result.suggested} == {"screens", "storage"}
    assert result.warnings == ("docs/plan.md has no task 9.",)


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Review the last commit", "core/a.rs core/b.rs"),
        ("Review the merge commit {merge}", "core/a.rs core/b.rs"),
        ("Review the past two commits", "core/a.rs core/b.rs web/app.ts"),
        ("Review the last commit on topic", "core/b.rs"),
        ("Go over the last merge", "core/a.rs core/b.rs"),
        ("Review HEAD~1", "web/app.ts"),
        ("Review what changed since v1", "core/a.rs core/b.rs core/mod.rs"),
        ("Review the staged changes, which fix a bug that {merge} introduced", "core/mod.rs"),
        ("Review my changes. Commit {merge} broke it.", "core/mod.rs"),
        ("Review the staged changes and {merge}", "core/a.rs core/b.rs core/mod.rs"),
    ],
)
def test_merges_and_counted_commits_have_their_files_and_a_mention_comes_last(project, task, wanted):
    project.git("checkout", "-qb", "topic")
    commit(project, "core/a.rs")
    commit(project, "core/b.rs")
    project.git("checkout", "-q", "main")
    commit(project, "web/app.ts")
    project.git("tag", "v1")
    project.git("merge", "-q", "--no-ff", "topic", "-m", "merge")
    project.write("core/mod.rs", "staged")
    project.git("add", "-A")
    result = delegate(task.format(merge=project.git("rev-parse", "HEAD").strip()))
    assert (" ".join(sorted(result.files)), result.warnings) == (wanted, ())


def test_a_count_may_reach_the_first_commit_but_a_shallow_clone_is_not_taken_for_that(project, home):
    commit(project, "web/app.ts")
    assert loaded("Review the last 5 commits") == "screens storage"
    project.git("clone", "-q", "--depth=1", project.path.as_uri(), str(home / "shallow"))
    result = delegate("Review the last commit", start=home / "shallow")
    assert not result.files and "shallow" in result.warnings[0]


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("Review commit abc1234", "abc1234"),
        ("Review absent..HEAD", "absent..HEAD"),
        ("Review the branch fix/absent", "fix/absent"),
        ("Review this branch against absent-base", "absent-base"),
        ("Review the staged changes", "no changed files"),
        ("Review PR #12", "local branch"),
        ("Implement the plan in absent.md", "absent.md was not read"),
        ("Implement task 2 of tasks.json", "not a Markdown"),
        ("Implement the plan in plan.pdf", "not a Markdown"),
    ],
)
def test_what_is_named_and_cannot_be_read_gets_a_warning(task, cause):
    (warning,) = delegate(task).warnings
    assert cause in warning


@pytest.mark.parametrize(
    "task",
    ["Review web/app.ts", "Write the plan to docs/new-plan.md", "Check the diff tool... twice", "Review the docs"],
)
def test_a_task_that_was_read_in_full_gets_no_warning(project, task):
    commit(project, "web/app.ts")
    project.write("new.rs", "")
    assert not delegate(task).warnings
