"""Cutting text into the terms that tasks and skills are compared by."""

import re
from collections import Counter
from functools import lru_cache

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being between both but by can could
    did do does doing don done down during each either else etc few for from further get gets got had has have having he
    her here him his how i if in into is it its itself just let like ll may me might more most much must my need needs
    no nor not now of off on once only or other our out over own per please re same shall she should so some such than
    that the their them then there these they this those through to too under until up us use used uses using ve very
    via want wants was we were what when where whether which while who whom why will with within without would yet you
    your s t d m""".split()  # noqa: SIM905
)
_WORD = re.compile(r"\.net\b|[^\W_]+(?:\+\+|#(?!\w))?")
_IDEOGRAPHS = "([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"


def words(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    import unicodedata

    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold()))


@lru_cache(maxsize=200_000)
def terms_of(word: str) -> tuple[str, ...]:
    if word.isascii():
        return () if word in STOP_WORDS or word.isdigit() or len(word) > 40 else (stem(word),)
    terms: list[str] = []
    for position, run in enumerate(re.split(_IDEOGRAPHS, word)):
        if position % 2:
            terms += [run[start : start + 2] for start in range(max(1, len(run) - 1))]
        elif run:
            terms += terms_of(run) if run.isascii() else [run]
    return tuple(terms)


def stem(word: str) -> str:
    for suffix in ("ing", "ed", "es", "s"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word[: -len(suffix)].removesuffix("e")
    return word.removesuffix("e") if len(word) > 3 else word


def count_terms(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word, count in Counter(words(text)).items():
        for term in terms_of(word):
            counts[term] = counts.get(term, 0) + count
    return counts
