"""The stacks that marker files reveal, one row each."""

import re
from functools import cache
from typing import NamedTuple


class Stack(NamedTuple):
    title: str
    markers: str  # file names; a leading * stands for any start
    words: str  # what skills about it are searched by, and have in their names
    mention: str  # how a description names it, in the right letter case where the word is a common one
    family: str = ""  # for a language: skills made for another family are of little use


STACKS = (
    Stack(
        "Go",
        "go.mod go.work",
        "go golang",
        r"(?i:golang)|Go(?![ -](?:[tT]o|[lL]ive|back|through|ahead)\b|/[nN]o)",
        "go",
    ),
    Stack("Rust", "Cargo.toml", "rust cargo", r"(?i:rust)|Cargo", "rust"),
    Stack(
        "Python",
        "pyproject.toml requirements.txt requirements-dev.txt requirements.in setup.py setup.cfg Pipfile",
        "python pytest django fastapi",
        r"(?i:python|pytest)",
        "python",
    ),
    Stack("JavaScript", "package.json", "javascript nodejs js", r"(?i:javascript|node\.?js|npm)|JS", "js"),
    Stack("TypeScript", "tsconfig.json deno.json deno.jsonc", "typescript ts", r"(?i:typescript)", "js"),
    Stack("Ruby", "Gemfile *.gemspec", "ruby rails", r"(?i:ruby)|Rails", "ruby"),
    Stack("PHP", "composer.json", "php laravel", r"(?i:php)", "php"),
    Stack("Java", "pom.xml build.gradle", "java maven gradle", r"(?i:java|maven|gradle|jvm)", "jvm"),
    Stack("Kotlin", "build.gradle.kts", "kotlin gradle", r"(?i:kotlin|gradle)", "jvm"),
    Stack("Scala", "build.sbt", "scala sbt", r"(?i:scala)", "jvm"),
    Stack(
        ".NET",
        "*.csproj *.fsproj *.sln *.slnx",
        "dotnet csharp .net c#",
        r"(?i:dotnet|csharp|c#|(?:asp)?\.net)",
        "dotnet",
    ),
    Stack("Swift", "Package.swift Podfile", "swift swiftui", r"Swift|(?i:swiftui|xcode)", "swift"),
    Stack("Dart", "pubspec.yaml", "dart flutter", r"(?i:dart|flutter)", "dart"),
    Stack("Elixir", "mix.exs", "elixir", r"(?i:elixir)", "elixir"),
    Stack("C++", "CMakeLists.txt meson.build conanfile.txt vcpkg.json", "c++ cpp cmake", r"(?i:c\+\+|cpp|cmake)", "c"),
    Stack("Haskell", "*.cabal stack.yaml", "haskell", r"(?i:haskell)", "haskell"),
    Stack("Zig", "build.zig", "zig", r"(?i:zig)", "zig"),
    Stack(
        "Docker",
        "Dockerfile compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
        "docker dockerfile",
        r"(?i:docker(?:file)?)",
    ),
    Stack("Terraform", "*.tf", "terraform opentofu", r"(?i:terraform|opentofu)"),
    Stack("Kubernetes", "Chart.yaml kustomization.yaml", "kubernetes k8s helm", r"(?i:kubernetes|k8s)|Helm"),
    Stack("dbt", "dbt_project.yml", "dbt", r"(?i:dbt)"),
)
_BY_MARKER = {marker: stack for stack in STACKS for marker in stack.markers.split()}
_BY_WORD = {word: stack for stack in STACKS for word in stack.words.split()}


def stack_of_file(name: str) -> Stack | None:
    return _BY_MARKER.get(name) or _BY_MARKER.get(f"*{name[name.rfind('.') :]}")


def stacks_in_name(name: str) -> list[Stack]:
    """The stacks that a skill's name says it is made for."""
    name = re.sub(r"\bgo[-_ ](?:to|live|no)\b|\bno[-_ ]go\b", "", name.lower())
    return [_BY_WORD[word] for word in re.findall(r"[a-z0-9+#]+", name) if word in _BY_WORD]


def stack_called(word: str) -> Stack | None:
    """The stack of which `word` is the very name, rather than the name of one of its tools."""
    stack = _BY_WORD.get(word := word.lower())
    return stack if stack and word.removesuffix("lang") == stack.title.lower() else None


def is_mentioned(stack: Stack, text: str) -> bool:
    return _pattern(stack.mention).search(text) is not None


@cache
def _pattern(mention: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{mention})(?!\w)")
