"""Why a task needs a skill beyond shared words, and the plain statements that overrule the model."""

import pytest

from forge_skills import delegate

SKILLS = {
    "golang": "Go coding conventions for this project.",
    "go-testing": "Use when writing Go tests.",
    "py-style": "Python style guide.",
    "code-review": "Review code for bugs.",
    "debugging": "Find the root cause of a bug systematically.",
    "react-components": "Guidelines for creating React components.",
    "infra": "House conventions. For teams that use Terraform modules on AWS.",
    "linear": "Manage Linear issues, projects and tickets through the Linear API.",
    "release": "Cut a release, bump the version and write the changelog.",
    "slack": "Post messages to Slack channels.",
    "docker-build": "Build and shrink Docker images.",
    "pg-tuning": "Tune slow PostgreSQL queries and indexes. Do not use for schema migrations or for MySQL.",
    "ios": "Build iOS screens in SwiftUI, except for widgets.",
    "finish": 'Finish a branch. Use when the user says "wrap this up".',
}


@pytest.fixture(autouse=True)
def skills(project):
    project.write("go.mod", "")
    for name, description in SKILLS.items():
        project.add_skill(name, description)
    project.add_skill("planner", "Query planner notes.", header="when_to_use: outer join, window function\n")


def loaded(task, **options):
    return {match.skill.name for match in delegate(task, **options).selected}


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("Mend the retry in net/dial.go", {"golang"}),
        ("Add type hints to tools/export.py", {"py-style"}),
        ("Where is the retry in net/dial.go?", set()),
        ("What does tools/export.py do?", set()),
        ("Explain how the build step in tools/export.py works", set()),
        ("Optimize the search in tools/export.py", {"py-style"}),
        ("Fix the 500 on /release when the token expires", set()),
        ("Correct the footer but don't wrap this up", set()),
        ("Never merge without running /finish", {"finish"}),
        ("Create a React component called OrderSummaryCard", {"react-components"}),
        ("write Terraform modules on AWS", {"infra"}),
        ("Add FULL OUTER JOIN support", {"planner"}),
        ("Please wrap this up", {"finish"}),
        ("When you are done, run /finish", {"finish"}),
        ("File a Linear ticket", {"linear"}),
        ("Make the search run in linear time", set()),
        ("Prepare a release", {"release"}),
        ("Release the lock before returning", set()),
        ("send a slack message", {"slack"}),
        ("Add some slack to the timeout", set()),
        ("Tune the PostgreSQL indexes, not the MySQL ones", {"pg-tuning"}),
        ("Tune slow MySQL queries", set()),
        ("Add a PostgreSQL migration", set()),
        ("Build an iOS widget in SwiftUI", set()),
        ("Skip the release skill and correct the footer", set()),
        ("See https://linear.example.org/issue/1 and correct the footer", set()),
    ],
)
def test_a_task_gets_its_skills_or_none(task, wanted):
    assert loaded(task) == wanted


@pytest.mark.parametrize("task", ["write tests in Go for the parser", "write Go tests", "add tests for net/dial.go"])
def test_the_language_is_seen_in_words_and_in_files(task):
    assert "go-testing" in loaded(task)


@pytest.mark.parametrize(
    "task", ["go over the figures and go for the cheapest", "Go fix the footer", "Make it go faster", "tidy as you go"]
)
def test_go_as_a_verb_is_no_language(task):
    assert loaded(task) == set()


@pytest.mark.parametrize(
    "ending",
    ["Never for Redis.", "(not Redis)", "Excludes Redis."],
)
def test_a_description_rules_things_out_in_many_words(project, ending):
    project.add_skill("memcached", f"Tune Memcached cache eviction and memory. {ending}")
    assert loaded("Tune Redis cache eviction and memory") == set()
    assert loaded("Tune Memcached eviction") == {"memcached"}


def test_the_subagents_type_says_what_kind_of_work_it_is():
    assert loaded("Look at my change", subagent="code-reviewer") == {"code-review"}
    assert loaded("The job hangs", subagent="debugger") == {"debugging"}
    assert loaded("Mend the retry in net/dial.go", subagent="Explore") == set()


def test_without_files_the_projects_language_suggests_its_conventions():
    result = delegate("Add a retry to the HTTP client")
    offered = {match.skill.name for match in (*result.selected, *result.suggested)}
    assert "golang" in offered and "py-style" not in offered


def test_a_reason_and_a_doubt_are_explained():
    assert ("files", "net/dial.go is Go") in delegate("Mend the retry in net/dial.go").candidates[0].signals
    assert ("doubt", "its description rules this out") in delegate("Tune slow MySQL queries").candidates[0].signals


def test_everyday_words_in_a_name_load_nothing():
    assert "docker-build" not in loaded("Build the project")


def test_a_packages_skill_counts_for_its_files_alone(project):
    ours = project.add_skill("cart-tax", "Compute sales tax for the cart.", root="shop/.claude/skills")
    assert [match.skill.path for match in delegate("compute the sales tax in shop/cart.ts").selected] == [str(ours)]
    assert loaded("compute the sales tax for the cart") == set()


def test_a_skill_named_for_another_languages_tool_is_not_offered(project):
    project.add_skill("nodejs-backend-patterns", "Patterns for writing backend services.")

    def offered(task):
        result = delegate(task)
        return {match.skill.name for match in (*result.selected, *result.suggested)}

    assert "nodejs-backend-patterns" not in offered("Add a retry to the backend service in net/dial.go")
    assert "nodejs-backend-patterns" in offered("Add a retry to the backend service in net/dial.ts")
