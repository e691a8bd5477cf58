"""Cutting text into the terms that tasks and skills are compared by."""

import re
from functools import cache, lru_cache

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

# Words that any request or instruction may hold, whatever its subject.
_EVERYWHERE = """add agent already always another answer anything apply approach ask assume assumption available avoid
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
_WIDESPREAD = """access account action analyze api app application area background behavior block bug class clean client
column command company compare component config content convert copy cost count customer data date day decision default
define delete dependency design develop directly document draft environment error event evidence existing extract fail
failure fast feature field figure flag flow form format function group identify install library link load local log
manage method mode model module month object option order package page paragraph pass people performance product
production quality refactor reference rename replace resource review risk role row save script search section server
service session setting setup size slow source standard status store string suggest summarize system table team template
test text title track validate variable version view web week workflow year"""

# Spellings of one thing that no suffix rule brings together.
_SPELLINGS = """a11y=accessibility analyse=analyze analysis=analyze behaviour=behavior config=configuration cpp=c++
csharp=c# db=database doc=document dockerfile=docker dotnet=.net golang=go js=javascript k8s=kubernetes
postgresql=postgres py=python repo=repository spec=specification ts=typescript yml=yaml"""
_SYNONYMS = dict(pair.split("=") for pair in _SPELLINGS.split())


_GO = r"[Gg]o(?<![\w.]..)(?![A-Za-z0-9]|\.\w)"
_GO_AS_VERB = r"[ -](?:ahead|away|back|through|to|wrong|and|for|into|on|over|with|add|check|do|find|fix|look|read)\b"
_BEFORE_THE_LANGUAGE = (" a ", " for ", " the ", " using ", " with ", "rite ", "riting ")
_AFTER_THE_LANGUAGE = ("-", "_", " build", " code", " file", " fmt", " generate", " mod", " package", " test", " vet")
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_ASCII = bytes(range(128))
_MARKS_AS_SPACES = {code: " " for code in _ASCII if not chr(code).isalnum()}
_UNSPACED = "([\u30a0-\u30ff]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+|[\u0e00-\u0e7f]+)"  # katakana, Han, Hangul, Thai
_PARTICLES = "[\u3040-\u309f的了我你他她们这那是在和与或把请帮吗呢吧个一]+"  # hiragana is mostly grammar too
_LONGEST_WORD = 40


def terms(text: str) -> list[str]:
    plain = _plain(without_go_as_verb(text))
    if not plain.isascii():
        plain = re.sub(_UNSPACED, _character_pairs, re.sub(_PARTICLES, " ", plain))
    return list(filter(None, map(term_of, plain.split())))


def words(text: str) -> list[str]:
    """Lower-case words without accents."""
    return _plain(text).split()


@lru_cache(200_000)
def term_of(word: str) -> str:
    if word in STOP_WORDS or word.isdigit() or len(word) > _LONGEST_WORD:
        return ""
    return stem(word) if word.isascii() else word[:6]  # for alphabets whose endings forge does not know


def stem(word: str) -> str:
    """Strip English endings lightly, so that "migrations", "migrating" and "migrate" meet."""
    word = _SYNONYMS.get(word, word)
    if len(word) > 4 and word.endswith(("ies", "ied")):
        word = word[:-3] + "y"
    elif len(word) > 3 and word[-1] == "s" and word[-2] not in "su":
        word = word[:-1]
    word = _SYNONYMS.get(word, word)
    if word.endswith(("ing", "ed", "er")):
        base = word[: -3 if word[-1] == "g" else -2]
        if len(base) >= (4 if word[-1] == "r" else 3) and not set(base).isdisjoint("aeiouy"):
            word = base[:-1] if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "lsfz" else base
    for ending in "ation", "ate", "at", "ion":
        if word.endswith(ending) and len(word) - len(ending) >= 4:
            return word[: -len(ending)]
    return word.removesuffix("e") if len(word) > 3 else word


@cache
def usual_shares() -> dict[str, float]:
    """Roughly what share of all skills use each common term. A catalog of ten skills cannot show that."""
    return dict.fromkeys(map(stem, _WIDESPREAD.split()), 0.3) | dict.fromkeys(map(stem, _EVERYWHERE.split()), 0.8)


def is_everyday(term: str) -> bool:
    """Whether any request might hold the term, whatever its subject."""
    return usual_shares().get(term, 0) > 0.5


def with_digits(text: str) -> str:
    """Lower-case text in which "two" is "2", and "the third task" is "task 3"."""
    text = text.replace("couple of", "two")
    for number, word in enumerate(_NUMBERS.split(), 1):
        if word in text:
            text = re.sub(rf"\b{word}\b", str(number), text)
    for number, word in enumerate(_ORDINALS.split(), 1):
        if f" {word} " in text:
            text = re.sub(rf"\b(?:the|and) {word} (?!\d)(\w+)", rf"\1 {number}", text)
    return text


def without_go_as_verb(text: str) -> str:
    """`go` is a term only as a language."""

    def keep_language(go: re.Match[str]) -> str:
        before, after = text[max(0, go.start() - 8) : go.start()], text[go.end() : go.end() + 10]
        is_marked = go[0] == "Go" or before.endswith(_BEFORE_THE_LANGUAGE) or after.startswith(_AFTER_THE_LANGUAGE)
        is_marked = is_marked or not before.strip()  # as in a search for "go"
        return go[0] if before.endswith(" in ") or (is_marked and not re.match(_GO_AS_VERB, after)) else ""

    return re.sub(_GO, keep_language, text)


def _plain(text: str) -> str:
    foreign = text.encode(errors="replace").translate(None, _ASCII).decode()
    if foreign and re.search(r"[\w\u0300-\u036f]", foreign):
        # A piece at a time, since normalising takes quadratic time on a run of combining marks.
        text = re.sub(r"[^\0-\x7f]{1,500}", _plain_letters, text)
    else:  # only dashes, arrows and the like, which is much quicker
        text = text.encode("ascii", "replace").decode()
    text = text.lower().replace("c++", "cpp ").replace("c#", "csharp ")
    return re.sub(r"\.net\b", " dotnet", text).translate(_MARKS_AS_SPACES)


def _character_pairs(run: re.Match[str]) -> str:
    """They stand in for words where no spaces mark those."""
    pairs = [run[0][start : start + 2] for start in range(max(1, len(run[0]) - 1))]
    return f" {' '.join(pairs)} "


def _plain_letters(run: re.Match[str]) -> str:
    from unicodedata import normalize

    without_accents = re.sub("[\u0300-\u036f]", "", normalize("NFKD", run[0]).casefold())
    return re.sub(r"\W", " ", normalize("NFC", without_accents))
