import pytest

from forge_skills import delegate
from forge_skills.routing.delegate import Request, for_rules
from forge_skills.routing.rules import scopes
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan


@pytest.fixture
def rules(project):
    for name in "alder", "birch", "cedar":
        project.add_skill(name, "How we work here.")
    project.add_skill("pdf", "Merge PDF files.")
    return lambda text: project.write(".forge/config.toml", text)


def names(matches):
    return [match.skill.name for match in matches]


def selected(task, **options):
    return names(delegate(task, **options).selected)


def test_paths_load_for_a_matching_file_and_the_rule_is_named(rules):
    rules('[route.Alder]\npaths = ["*.go", "!gen/**"]\n')
    (match,) = delegate("mend net/dial.go").selected
    assert match.signals[-1] == ("rule", "[route.Alder] paths: net/dial.go matches *.go")
    assert selected("mend gen/dial.go") == []


def test_phrases_are_whole_words_in_any_case(rules):
    rules('[route.alder]\nphrases = ["outer join", "c++", "周报", "a.b"]\n')
    for task in "add FULL OUTER\nJOIN.", "port it to C++", "写这周的周报吧":
        assert selected(task) == ["alder"]
    for task in "the router joins it", "outer joins", "axb":
        assert selected(task) == []


def test_subagents_load_by_type_with_or_without_a_plugins_prefix(rules):
    rules('[route.alder]\nsubagents = ["code-reviewer"]\n')
    assert selected("carry on", subagent="kit:Code-Reviewer") == ["alder"]
    assert selected("carry on", subagent="general-purpose") == selected("carry on") == []


def test_for_a_read_only_subagent_paths_and_always_only_suggest(project, rules):
    project.add_skill("header", "Ours.", header="paths: ['*.go']\n")
    text = '[route.alder]\nalways = true\n[route.birch]\npaths = ["*.go"]\n[route.cedar]\nphrases = ["dial"]\n'
    rules(text)
    result = delegate("look at dial in a.go", subagent="Explore")
    assert (names(result.selected), set(names(result.suggested))) == (["cedar"], {"alder", "birch", "header"})
    rules(f'{text}[delegate]\nread-only-subagents = ["scout"]\n')
    assert len(selected("mend dial in a.go", subagent="Explore")) == 4
    assert selected("mend a.go", subagent="scout") == []


@pytest.mark.parametrize("bar", ["manual = true", 'unless = ["invoice"]'])
def test_manual_and_unless_beat_the_loading_rules_and_yield_to_a_forced_skill(project, rules, bar):
    project.add_skill("parent", "Ours.", header="required-sub-skills: [pdf]\n")
    rules(f"[route.pdf]\nalways = true\n{bar}\n[route.parent]\nalways = true\n")
    result = delegate("merge the invoice PDF files with the pdf skill")
    assert names(result.selected) == ["parent"] and "pdf" not in names(result.suggested)
    assert "pdf" in selected("merge the invoice", skills="pdf")


def test_a_rule_cannot_load_what_its_author_reserved(project, rules):
    project.add_skill("deploy", "Deploy.", header="disable-model-invocation: true\n")
    rules("[route.deploy]\nalways = true\nmanual = false\n")
    assert selected("deploy") == []


def test_only_a_limit_that_is_given_cuts_what_rules_load(project, rules):
    for number in range(7):
        project.add_skill(f"s{number}", "Ours.")
    rules("".join(f"[route.s{number}]\nalways = true\n" for number in range(7)))
    assert (len(selected("carry on")), len(selected("carry on", limit=2))) == (7, 2)


def test_the_projects_keys_win_over_the_users_one_by_one(home, rules):
    home.write(".config/forge-skills/config.toml", '[route.alder]\nalways = true\nunless = ["hush"]\n')
    rules('[route.alder]\nunless = ["quiet"]\n')
    assert (selected("hush"), selected("quiet")) == (["alder"], [])


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('path = ["*.go"]', "route.alder.path is ignored. Did you mean paths?"),
        ('paths = "*.go"', "route.alder.paths must be a list"),
        ('paths = ["src/[ab"]', "src/[ab"),
        ('paths = ["*.go, *.rs"]', "several globs"),
        ('paths = ["^src/.*$"]', "regular expression"),
        ('paths = ["!gen/**"]', "exception"),
        ('paths = ["{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}"]', "alternatives"),
    ],
)
def test_a_mistake_in_a_rule_is_named_and_stops_nothing(rules, forge, line, named):
    rules(f"[route.alder]\n{line}\n[route.birch]\nalways = true\n[route.absent]\nalways = true\n")
    done = forge("delegate", "mend a.go")
    assert named in done.stderr and "absent" not in done.stderr
    assert "/birch/" in done.stdout


@pytest.mark.parametrize(
    "flood", ['paths = ["*a*a*a*a*a*b"]', f"phrases = {[letters * n for n in range(1, 50) for letters in 'aA']}"]
)
def test_globs_and_phrases_that_would_backtrack_still_get_an_answer(rules, flood):
    rules(f"[route.alder]\n{flood}\n[route.birch]\nalways = true\n")
    result = delegate(f"mend {'a' * 500_000}", files=[f"b{'a' * 200}.go"])
    assert names(result.selected) == ["birch"] and not result.warnings


@pytest.mark.parametrize("in_header", [False, True])
def test_paths_never_lower_a_skill_for_other_files(project, rules, in_header):
    before = delegate("merge the PDF files in app/export.ts").candidates[0]
    if in_header:
        project.add_skill("pdf", "Merge PDF files.", header="paths: ['print/**']\n")
    else:
        rules('[route.pdf]\npaths = ["print/**"]\n')
    assert delegate("merge the PDF files in app/export.ts").candidates[0].confidence == before.confidence


def test_the_rules_alone_leave_the_words_out(project, rules):
    project.add_skill("header", "Ours.", header="paths: ['PDF/*']\nrequired-sub-skills: [cedar]\n")
    rules('[route.alder]\npaths = ["*.go"]\n[route.birch]\nalways = true\n')
    workspace = open_workspace()
    catalog = scan(workspace)
    result = for_rules(workspace, catalog, Request("", ("pdf/merge/files.go",)))
    assert (names(result.selected), result.suggested) == (["birch", "alder", "cedar", "header"], ())
    assert [(scope.skill.name, scope.in_header) for scope in scopes(workspace.settings, catalog)] == [
        ("alder", False),
        ("header", True),
    ]


def test_a_glob_that_a_whole_collection_shares_leaves_the_choice_to_the_text(project):
    topics = ["channels", "generics", "logging", "modules", "profiling", "reflection", "templates", "timers", "maps"]
    for topic in topics:
        project.add_skill(f"kit-{topic}", f"All about {topic}.", header="paths: ['**/*.go']\n")
    assert selected("use generics in a.go") == ["kit-generics"]
    assert len(delegate("mend a.go").suggested) == 5


def test_a_glob_of_its_own_loads_a_skill_beside_one_that_a_collection_shares(project):
    for number in range(8):
        project.add_skill(f"go{number}", "Ours.", header="paths: ['**/*.go']\n")
    project.add_skill("database", "Ours.", header="paths: ['db/**', '**/*.go']\n")
    assert selected("mend main.go") == []
    assert selected("mend main.go and db/schema.sql") == selected("mend db/query.go") == ["database"]
