"""The languages and tools that forge recognises in a file's name or in text."""

import os
from typing import NamedTuple


class Stack(NamedTuple):
    title: str
    words: str  # what skills about it have in their names, the plainest first
    endings: str = ""  # of its source files
    markers: str = ""  # files that show a project uses it; a leading * stands for any start
    mention: str = ""  # how a description names it, in the right letter case where the word is a common one
    family: str = ""  # for a programming language: a skill made for another family is of little use


STACKS = (
    Stack("Go", "go golang", "go", "go.mod go.work", "(?i:golang)|Go", family="go"),
    Stack("Rust", "rust cargo", "rs", "Cargo.toml", "(?i:rust)|Cargo", family="rust"),
    Stack(
        "Python",
        "python pytest django fastapi",
        "py pyi",
        "pyproject.toml requirements.txt requirements-dev.txt requirements.in setup.py setup.cfg Pipfile",
        "(?i:python|pytest)",
        family="python",
    ),
    Stack(
        "JavaScript",
        "javascript nodejs js",
        "js mjs cjs jsx",
        "package.json",
        r"(?i:javascript|node\.?js|npm)|JS",
        family="js",
    ),
    Stack(
        "TypeScript",
        "typescript ts",
        "ts mts cts tsx",
        "tsconfig.json deno.json deno.jsonc",
        "(?i:typescript)",
        family="js",
    ),
    Stack("Ruby", "ruby rails", "rb rake erb", "Gemfile *.gemspec", "(?i:ruby)|Rails", family="ruby"),
    Stack("PHP", "php laravel", "php", "composer.json", "(?i:php)", family="php"),
    Stack("Java", "java maven gradle", "java", "pom.xml build.gradle", "(?i:java|maven|gradle|jvm)", family="jvm"),
    Stack("Kotlin", "kotlin gradle", "kt kts", "build.gradle.kts", "(?i:kotlin|gradle)", family="jvm"),
    Stack("Scala", "scala sbt", "scala", "build.sbt", "(?i:scala)", family="jvm"),
    Stack(
        ".NET",
        "dotnet csharp .net c#",
        "cs razor",
        "*.csproj *.fsproj *.sln *.slnx",
        r"(?i:dotnet|csharp|c#|(?:asp)?\.net)",
        family="dotnet",
    ),
    Stack("Swift", "swift swiftui", "swift", "Package.swift Podfile", "Swift|(?i:swiftui|xcode)", family="swift"),
    Stack("Dart", "dart flutter", "dart", "pubspec.yaml", "(?i:dart|flutter)", family="dart"),
    Stack("Elixir", "elixir", "ex exs", "mix.exs", "(?i:elixir)", family="elixir"),
    Stack(
        "C++",
        "c++ cpp cmake",
        "cpp cc cxx hpp",
        "CMakeLists.txt meson.build conanfile.txt vcpkg.json",
        r"(?i:c\+\+|cpp|cmake)",
        family="c",
    ),
    Stack("Haskell", "haskell", "hs", "*.cabal stack.yaml", "(?i:haskell)", family="haskell"),
    Stack("Zig", "zig", "zig", "build.zig", "(?i:zig)", family="zig"),
    Stack(
        "Docker",
        "docker dockerfile",
        "dockerfile",
        "Dockerfile compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
        "(?i:docker(?:file)?)",
    ),
    Stack("Terraform", "terraform opentofu", "tf tfvars", "*.tf", "(?i:terraform|opentofu)"),
    Stack("Kubernetes", "kubernetes k8s helm", "", "Chart.yaml kustomization.yaml", "(?i:kubernetes|k8s)|Helm"),
    Stack("dbt", "dbt", "", "dbt_project.yml", "(?i:dbt)"),
    # The rest have no marker, so only a task's files reveal them.
    Stack("Clojure", "clojure", "clj cljs", family="clojure"),
    Stack("Lua", "lua", "lua", family="lua"),
    Stack("Perl", "perl", "pl pm", family="perl"),
    Stack("C", "c", "c h"),
    Stack("Svelte", "svelte", "svelte"),
    Stack("Vue", "vue", "vue"),
    Stack("React", "react", "jsx tsx"),
    Stack("Shell", "bash shell", "sh bash zsh"),
    Stack("PowerShell", "powershell", "ps1 psm1"),
    Stack("CSS", "css", "css scss less"),
    Stack("HTML", "html", "html htm"),
    Stack("Markdown", "markdown", "md mdx"),
    Stack("LaTeX", "latex", "tex"),
    Stack("Protobuf", "protobuf", "proto"),
    Stack("Jupyter", "jupyter notebook", "ipynb"),
    Stack("Excel", "excel xlsx spreadsheet", "xlsx xls xlsm"),
    Stack("PowerPoint", "powerpoint pptx", "pptx"),
)
ENDINGS = frozenset(ending for stack in STACKS for ending in stack.endings.split())
_BY_MARKER = {marker: stack for stack in STACKS for marker in stack.markers.split()}


def stack_of_marker(name: str) -> Stack | None:
    return _BY_MARKER.get(name) or _BY_MARKER.get(f"*{os.path.splitext(name)[1]}")


def stacks_of_file(path: str) -> list[Stack]:
    """What a file is written in. An ending that is not listed, such as pdf or sql, speaks for itself."""
    name = os.path.basename(path)
    if marked := stack_of_marker(name):
        return [marked]
    ending = os.path.splitext(name)[1][1:].lower()
    if not ending:
        return []
    endings = {ending, *name.lower().split(".")[1:]}  # store.svelte.ts is both
    return [stack for stack in STACKS if endings.intersection(stack.endings.split())] or [Stack(ending, ending)]
