"""Cutting text into the terms that tasks and skills are compared by."""

import os
import re
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

# What forge knows about words before it has seen a catalog.
#
# A large catalog shows which words are too common to mean much. Ten skills cannot, so these lists stand in for it.

_ENGLISH = """a about after again all also am an and any are aren as at be because been before being between both but by
can could did didn do does doesn doing don done down during each either else etc few for from further get gets got had
has have haven having he her here him his how i if in into is isn it its itself just let like ll may me might more most
much must my need needs no nor not now of off on once only or other our out over own per please re same shall she should
so some such than that the their them then there these they this those through to too under until up us use used uses
using ve very via want wants was we were what when where whether which while who whom why will with within without won
would yet you your s t d m e g ok okay yes thanks thank"""
_OTHER_LANGUAGES = """al con de del el en es esta este la las los mi para por que se su un una y au aux avec ce cette
dans des du est et il je l le les ma mes mon pour sur une bei das dem den der die ein eine einen fur ich im ist mein
meine und von zu da dos em na o um uma di и в на с по для за из к о не"""
STOP_WORDS = frozenset(f"{_ENGLISH} {_OTHER_LANGUAGES}".split())
ARTICLES = frozenset({"a", "an", "the", "my", "our", "this", "that"})
CHINESE_PARTICLES = "的了我你他她们这那是在和与或把请帮吗呢吧个一"

# Words that any request or instruction may hold, whatever its subject.
EVERYWHERE = """add agent already always another answer anything apply approach ask assume assumption available avoid
back based best better brief build call careful case change check clear code complete concise constraint context
continue convention correct create current describe detail different directory edit end ensure every everything example
exist explain file final find finish first fix folder follow full generate give goal good guide handle help high idea
implement important improve include information input instead issue item keep key know large last later leave left level
line list long look main make many match mean message missing modern move multiple name new next note number old one
open output part path pattern place plan point possible practice problem process project provide put question read ready
real relevant remove reply report repository request require respond response result return right rule run safe say
scope see send set shared short show simple single skill small something specific start state step stop structure style
summary support sure take task team tell thing think thorough three time today tool try turn two type understand update
user value verify way well word work write"""

# Words that turn up in many fields of work, though a skill may well be about one of them.
WIDESPREAD = """access account action analyze api app application area background behavior block bug class clean client
column command company compare component config content convert copy cost count customer data date day decision default
define delete dependency design develop directly document draft environment error event evidence existing extract fail
failure fast feature field figure flag flow form format function group identify install library link load local log
manage method mode model module month object option order package page paragraph pass people performance product
production quality refactor reference rename replace resource review risk role row save script search section server
service session setting setup size slow source standard status store string suggest summarize system table team template
test text title track validate variable version view web week workflow year"""

# Spellings of one thing that no suffix rule brings together.
SYNONYMS = {
    "a11y": "accessibility",
    "analyse": "analyze",
    "analysis": "analyze",
    "behaviour": "behavior",
    "config": "configuration",
    "cpp": "c++",
    "csharp": "c#",
    "db": "database",
    "doc": "document",
    "dockerfile": "docker",
    "dotnet": ".net",
    "golang": "go",
    "js": "javascript",
    "k8s": "kubernetes",
    "postgresql": "postgres",
    "py": "python",
    "repo": "repository",
    "spec": "specification",
    "ts": "typescript",
    "yml": "yaml",
}

# Words of a skill's name that say nothing of its subject.
GENERIC_NAME_WORDS = """architecture assistant best bestpractices code coding conventions core dev development engineer
engineering expert framework guide guidelines helper implementation management patterns practices pro quality reference
rules skill specialist standards style system systematic toolkit tools workflow writer writing"""
KIND_WORDS = """audit cause debug debugging docs documentation plan planning refactor release review reviewer root
simplification simplifier simplify test testing"""
ACTION_WORDS = "add bump create creation fix generate generator install make new run scaffold setup update upgrade"

# Words that products and skills are named after, and that a programmer also uses in quite another sense.
AMBIGUOUS_WORDS = """atlas bolt branch brand browser bun canvas chart clean clerk clip commit compact convex cursor deck
drive echo edge excel expo express fiber flask fly forge frame gin graph helm hook index interview issue land
linear lock loop make map mark merge monitor motion neon next note notion office origin paper patch pipeline pitch plane
polish post power prime project prompt publish pull push query railway ray release render resend resume sanity
schedule sentry sheet shell ship signal sketch slack slide solid spark spring square status stitch story stream stripe
swift sync theme ticket trace tree unity vault vector wave word wrap zoom"""


# The languages and tools that forge recognises in a file's name or in text, one row each.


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

_ALONE = r"(?<![\w.]..)(?![A-Za-z0-9]|\.\w)"  # of the two letters before it
_AFTER_THE_VERB = frozenset({"ahead", "away", "back", "live", "no", "through", "to", "wrong"})
_AFTER_AN_ORDER = """add and build check create do find fix for get implement into look make on over read review run see
update with write"""
_BEFORE_THE_LANGUAGE = frozenset(
    {"a", "for", "idiomatic", "in", "my", "our", "the", "using", "with", "write", "writing"}
)
_AFTER_THE_LANGUAGE = """app build code file files fmt function generate install mod module modules package packages
program project run service struct test tests tool version vet"""


def without_go_as_verb(text: str) -> str:
    verbs: list[int] = []
    for go in "go", "Go":  # two searches for a literal take a third of the time of one for either
        if go in text:
            verbs += [found.start() for found in re.finditer(go + _ALONE, text) if not _is_the_language(found)]
    if not verbs:
        return text
    verbs.sort()
    starts = [0, *(verb + len("go") for verb in verbs)]
    return "".join(text[start:end] for start, end in zip(starts, [*verbs, len(text)], strict=True))


def _is_the_language(go: re.Match[str]) -> bool:
    """A capital inside a sentence is enough. Otherwise the neighbouring words decide."""
    before, after = go.string[max(0, go.start() - 12) : go.start()], go.string[go.end() : go.end() + 16]
    previous = "".join(before.lower().replace("-", " ").split()[-1:])
    following = "".join(after.lower().replace("-", " ").replace("/", " ").split()[:1]).strip(".,")
    if previous == "in" or (previous in ("from", "to") and go[0] == "Go"):
        return True
    if following in _AFTER_THE_VERB or previous in ("no", "let's"):
        return False
    if not before.endswith(" ") or not previous[-1:].isalpha():  # it starts a sentence, or is part of a name or code
        return not after.startswith(" ") or following not in _AFTER_AN_ORDER.split() or before.endswith("`")
    if go[0] == "Go" or after.startswith(("-", "_")):
        return True
    return previous in _BEFORE_THE_LANGUAGE or following in _AFTER_THE_LANGUAGE.split()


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
    endings = {ending, *name.lower().split(".")[1:]} & ENDINGS  # store.svelte.ts is both
    return [stack for stack in STACKS if endings.intersection(stack.endings.split())] or [Stack(ending, ending)]


_WORD = r"[^\W_]+(?:\+\+|#(?!\w))?|\.net\b"
_MARKS_OF_WORDS = (
    (b".net", rb"\.net\b", b" DnetE"),
    (b"#", rb"#(?<=[a-z0-9]#)(?!\w)", b"S "),
    (b"++", rb"\+\+(?<=[a-z0-9]\+\+)", b"PP "),
)
_ASCII = bytes(range(128))
_NOT_IN_WORDS = bytes(byte for byte in _ASCII if not chr(byte).isalnum())
_TO_WORDS = bytes.maketrans(b"DESP" + _NOT_IN_WORDS, b". #+" + b" " * len(_NOT_IN_WORDS))
_UNSPACED = "([\u30a0-\u30ff]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+|[\u0e00-\u0e7f]+)"  # katakana, Han, Hangul, Thai
_PARTICLES = f"[\u3040-\u309f{CHINESE_PARTICLES}]+"  # hiragana is mostly grammar too
_FIRST_UNSPACED = "\u0e00"
_NOUN_ENDINGS = ("ation", "ate", "at", "ion")
_LONGEST_WORD = 40
_MAX_KNOWN = 200_000
_PIECE = 500  # characters


def words(text: str) -> list[str]:
    """Lower-case words without accents. `c++`, `c#` and `.net` are words, and `go` is one only as a language."""
    text = without_go_as_verb(text)
    if text.isascii() or not _has_foreign_letter(text):
        return _ascii_words(text.encode("ascii", "replace").lower())
    # Normalising takes quadratic time on a run of combining marks, so it is done a piece at a time.
    plain = "".join(_plain(text[start : start + _PIECE]) for start in range(0, len(text), _PIECE))
    return re.findall(_WORD, plain)


def _has_foreign_letter(text: str) -> bool:
    """An accent that is stored apart counts as one."""
    foreign = text.encode(errors="replace").translate(None, _ASCII).decode()
    return any(character.isalnum() or "\u0300" <= character <= "\u036f" for character in set(foreign))


def _ascii_words(text: bytes) -> list[str]:
    """What `_WORD` finds, in a third of the time. The marks that belong to words hide as capitals meanwhile."""
    for mark, within_word, capitals in _MARKS_OF_WORDS:
        if mark in text:
            text = re.sub(within_word, capitals, text)
    return text.translate(_TO_WORDS).decode().split()


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", re.sub("[\u0300-\u036f]", "", normalize("NFKD", text).casefold()))


def folded(text: str) -> str:
    """Text as phrases are compared: in one letter case, with single spaces and plain apostrophes."""
    return " ".join(text.casefold().replace("’", "'").split())


def holds_phrase(text: str, phrase: str) -> bool:
    """Whether folded text has a folded phrase as whole words."""
    start = text.find(phrase) if phrase else -1
    while start >= 0:
        end = start + len(phrase)
        if not _is_joined(text[start - 1 : start], phrase[0]) and not _is_joined(phrase[-1], text[end : end + 1]):
            return True
        start = text.find(phrase, start + 1)
    return False


def _is_joined(left: str, right: str) -> bool:
    """Whether two characters are letters of one word, in a script that puts spaces between words."""
    return all((letter.isalnum() or letter == "_") and letter < _FIRST_UNSPACED for letter in (left, right))


class _Stems(dict[str, str]):
    """Each ASCII word's one term, or "". Indexing looks up millions, and a dict is twice as fast as lru_cache."""

    def __missing__(self, word: str) -> str:
        if len(self) > _MAX_KNOWN:
            self.clear()
        term = self[word] = "" if _says_nothing(word) or len(word) > _LONGEST_WORD else stem(word)
        return term


_term_of = _Stems().__getitem__


def _says_nothing(word: str) -> bool:
    return word in STOP_WORDS or word.isdigit()


def terms(text: str) -> list[str]:
    found = words(text)
    if "".join(found).isascii():
        return list(filter(None, map(_term_of, found)))
    return list(chain.from_iterable(map(terms_of, found)))


@lru_cache(_MAX_KNOWN)
def terms_of(word: str) -> tuple[str, ...]:
    if word.isascii():
        return (term,) if (term := _term_of(word)) else ()
    if _says_nothing(word):
        return ()
    if max(word) < _FIRST_UNSPACED:
        return (word[:6],)  # for alphabets whose endings forge does not know
    found: list[str] = []
    for position, run in enumerate(re.split(_UNSPACED, re.sub(_PARTICLES, " ", word) if len(word) > 1 else word)):
        if position % 2:  # no spaces mark the words, so character pairs stand in for them
            found += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        else:
            for part in run.split():
                found += terms_of(part) if part.isascii() else [part[:6]]
    return tuple(found) or (word[:6],)


def stem(word: str) -> str:
    """Strip English endings lightly, so that "migrations", "migrating" and "migrate" meet."""
    word = SYNONYMS.get(word, word)
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif len(word) > 3 and word[-1] == "s" and word[-2] not in "su":
        word = word[:-1]
    word = SYNONYMS.get(word, word)
    if word.endswith(("ing", "ed", "er")):
        base = word[: -3 if word[-1] == "g" else -2]
        if len(base) >= (4 if word[-1] == "r" else 3) and not set(base).isdisjoint("aeiouy"):
            word = base[:-1] if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "lsfz" else base
    for ending in _NOUN_ENDINGS if word.endswith(_NOUN_ENDINGS) else ():
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word[: -len(ending)]
    return word.removesuffix("e") if len(word) > 3 else word


@cache
def usual_shares() -> dict[str, float]:
    """Roughly what share of all skills use each common term."""
    return dict.fromkeys(map(stem, WIDESPREAD.split()), 0.3) | dict.fromkeys(map(stem, EVERYWHERE.split()), 0.8)


# By term: a programming language's family. A skill's name may show it by any of the language's words, such as rails.
FAMILIES = {stem(word): stack.family for stack in STACKS if stack.family for word in stack.words.split()}
LANGUAGES = frozenset(stem(stack.words.split()[0]) for stack in STACKS if stack.family) | {"c#"}


def is_everyday(term: str) -> bool:
    """Whether any request might hold the term, whatever its subject."""
    return usual_shares().get(term, 0) > 0.5
