import pytest

from forge_skills.routing.globs import GlobMatcher, expand_braces


@pytest.mark.parametrize(
    "globs",
    [
        "*.py",
        "**/*.py",
        "a/**",
        "a/",
        "b",
        "a/*.py",
        "/b",
        "[^c].py",
        "[^a].py",
        "*.py !c.py",
        "!c.py *.py",
        "a/*/c.p?",
    ],
)
def test_globs_select_what_git_would_ignore(project, globs):
    project.write("a/b/c.py", "")
    project.write(".git/info/exclude", globs.replace(" ", "\n"))
    is_ignored = not project.git("status", "--porcelain")
    assert bool(GlobMatcher(["a/b/c.py"]).hits(globs.split())) == is_ignored


def test_unlike_in_git_a_final_star_stops_at_a_folders_own_files():
    assert GlobMatcher(["a/b/c.py", "a/d.py"]).hits(["a/*"]) == {"a/d.py": "a/*"}


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("SRC/*.Go", "src/A.go"),
        ("src/*", "src/a/b.go"),
        ("src/*/", "src/a/b.go"),
        ("**/*.xcodeproj", "ios/App.xcodeproj/project.pbxproj"),
        ("test_*", "a/test_data/b.json"),
        ("api/**", "services/api/b.go"),
    ],
)
def test_a_headers_glob_covers_what_it_does_in_claude_code_and_a_rules_does_not(glob, path):
    matcher = GlobMatcher([path, "lib/other.c"])
    assert matcher.hits([glob], in_header=True) == {path: glob}
    assert matcher.hits([glob]) == {}


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("src/app/[locale]/**", "src/app/[locale]/cart/page.tsx"),
        ("[[...slug]]", "app/[[...slug]]/page.tsx"),
        ("pages/[post-id].{ts,tsx}", "pages/[post-id].tsx"),
        ("pages/[id]*", "pages/[id].test.ts"),
        (r"app/\[id\]/*", "app/[id]/page.tsx"),
        ("app/(shop)/**", "app/(shop)/page.tsx"),
        ("{{template.name}}/**", "{{template.name}}/setup.py"),
        ("./{src,lib/{a,b}}/**/*.c", "lib/b/main.c"),
        ("v[0-9]/**", "v2/api.go"),
    ],
)
def test_a_glob_may_spell_out_brackets_or_use_them(glob, path):
    assert GlobMatcher([path, "src/app/other/page.tsx"]).hits([glob]) == {path: glob}


def test_letter_case_follows_the_file_system(project):
    assert bool(GlobMatcher(["Core/a.rs"], str(project.path)).hits(["core/**"])) == (project / ".GIT").exists()
    (project / ".GIT").mkdir(exist_ok=True)  # as a file system that ignores case shows it
    assert GlobMatcher(["Core/a.rs"], str(project.path)).hits(["core/**"]) == {"Core/a.rs": "core/**"}


def test_many_wildcards_do_not_backtrack():
    assert GlobMatcher(["b" + "a" * 250, "a/" * 100 + "c"]).hits(["*a" * 30 + "*b", "**/a/" * 30 + "b"]) == {}


def test_braces_expand_in_order():
    assert expand_braces("{a,b}/{c, d}") == ["a/c", "a/d", "b/c", "b/d"]
