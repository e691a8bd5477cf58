"""The kinds of work that a task asks for, and that a skill is for."""

import re
from collections.abc import Sequence

from .words.terms import words

LOOK_UP, CHANGE = "look-up", "change"
REVIEW, DEBUG, TEST, PLAN, DOCUMENT, SHIP, REFACTOR = "review", "debug", "test", "plan", "document", "ship", "refactor"

# The words that announce each kind. A hyphen stands for a space.
_CUES = {
    LOOK_UP: """explore exploring explorer exploration find locate search searching understand research researching
        researcher look-up look-at look-for look-into map trace survey inventory summarize summarise explain gather
        describe show-me tell-me
        read list where-is where-are how-does how-is how-are analyze analyse analyzer analyst examine inspect fetch
        探索 搜尋 搜索 查找 找出 研究 了解 閱讀 阅读 調査""",
    REVIEW: """review reviews reviewing reviewer reviewers audit auditing auditor critique
        審查 审查 審核 评审 レビュー 리뷰""",
    DEBUG: """debug debugging debugger diagnose diagnosing diagnosis troubleshoot troubleshooting root-cause
        investigate-why out-why why-does why-is why-are why-the what-causes reproduce
        根因 除錯 调试 排查 診斷 诊断 デバッグ""",
    TEST: "test tests testing tester tdd e2e coverage 測試 测试 テスト",
    PLAN: """planner planning plan-the plan-how plan-out a-plan plans implementation-plan brainstorm brainstorming
        architect roadmap 規劃 规划 計畫 计划""",
    DOCUMENT: "docs doc documentation readme documenting 文檔 文档 ドキュメント",
    SHIP: """release releasing publish publishing deploy deploying ship shipping changelog changeset commit commits
        push merge pr pull-request backport 發布 发布""",
    REFACTOR: """refactor refactoring simplify simplifier simplification simplifying cleanup clean-up cleaning-up
        重構 重构""",
    CHANGE: """implement implementing implementer add adding create creating build building write writing fix fixing
        update updating modify change make feat remove replace rename migrate move extract wire convert port extend
        improve optimize optimise
        introduce edit rewrite delete 實作 实现 新增 修復 修复 実装""",
}
_KIND_BY_CUE = {cue: kind for kind, cues in _CUES.items() for cue in cues.split()}
_UNSPACED_CUES = [cue for cue in _KIND_BY_CUE if not cue.isascii()]
_QUESTIONS = frozenset({"what", "which", "where", "how", "who", "does", "is", "are"})
_BEFORE_A_NOUN = frozenset({"the", "a", "an", "this", "that", "our", "its", "we", "they", "it"})  # as in "the search"
_CLAUSE_START = r"(?m)(?:^|[.,:;!?)]|\b(?:and|then|please)\b)[\s*-]{0,9}"
_BEFORE_A_VERB = r"(?:\bto|\byou|ly) "


def opening_words(request: str) -> list[str]:
    """People say first what they want."""
    return words(request[:600])[:40]


def kinds_of_request(request: str) -> dict[str, float]:
    """The kinds that a request opens with, earliest first. Each has how clearly it is asked for, up to 1."""
    opening = opening_words(request)
    places = kinds_in(opening)
    if _is_question(opening):
        places = {LOOK_UP: 0} | {kind: place for kind, place in places.items() if kind not in (LOOK_UP, CHANGE)}
    kinds: dict[str, float] = {}
    for kind, place in places.items():
        kinds[kind] = (0.5 if kinds else 1.0) / (1 + max(0, place - 8) / 20)
    return kinds


def ordered_kinds(request: str, lead_in: str = _CLAUSE_START) -> set[str]:
    """The kinds whose cue starts a clause, however late, and so is most likely an order."""
    found = set()
    for two_words in re.findall(lead_in + r"(?=([a-z]+ [a-z]*))", request.lower()):
        found |= {kind for kind, place in kinds_in(two_words.split()).items() if place == 0}
    return found


def orders_only_a_look(request: str) -> bool:
    """The cue must be a verb, and no clause may ask for a change."""
    ordered = ordered_kinds(request)
    if CHANGE in ordered or REFACTOR in ordered:
        return False
    return _is_question(opening_words(request)) or LOOK_UP in ordered | ordered_kinds(request, _BEFORE_A_VERB)


def kinds_in(said: Sequence[str]) -> dict[str, int]:
    """The kinds that some lower-case words announce, each with the place of its first cue, earliest first."""
    found: dict[str, int] = {}
    for place, word in enumerate(said):
        kind = _KIND_BY_CUE.get("-".join(said[place : place + 2])) or _KIND_BY_CUE.get(word)
        if kind in (LOOK_UP, CHANGE) and place and said[place - 1] in _BEFORE_A_NOUN:
            continue
        if kind:
            found.setdefault(kind, place)
        elif not word.isascii():
            for cue in sorted((cue for cue in _UNSPACED_CUES if cue in word), key=word.index):
                found.setdefault(_KIND_BY_CUE[cue], place)
    return found


def kinds_in_name(name: str) -> list[str]:
    """In a name, "plan" is the work. In a task it is as often the thing to follow."""
    parts = words(name)
    found = [kind for kind in kinds_in(parts) if kind != CHANGE]
    if parts[-1:] == ["plan"] and PLAN not in found:
        found.append(PLAN)
    return found


def _is_question(opening: list[str]) -> bool:
    """One that starts with "how do I" or "what should we" asks for help with a change."""
    return not _QUESTIONS.isdisjoint(opening[:1]) and {"i", "we", "should", "to"}.isdisjoint(opening[1:3])
