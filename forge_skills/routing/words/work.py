"""The kinds of work that a task asks for, and that a skill is for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from forge_skills.routing.words.terms import GENERIC_NAME_WORDS, words

LOOK_UP, CHANGE = "look-up", "change"
REVIEW, DEBUG, TEST, PLAN, DOCUMENT, SHIP, REFACTOR = "review", "debug", "test", "plan", "document", "ship", "refactor"
ROUTINE = frozenset({TEST, DOCUMENT, SHIP})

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
_CHORES = frozenset({"chore", "bump", "typo", "rename", "revert", "verify", "validate", "validating"})
_QUESTIONS = frozenset({"what", "which", "where", "how", "who", "does", "is", "are"})
_BEFORE_NO_ORDER = frozenset({"the", "a", "an", "this", "that", "our", "its", "we", "they", "it"})  # as in "the search"
_CLAUSE_START = r"(?m)(?:^|[.,:;!?)]|\b(?:and|then|please)\b)[\s*-]{0,9}"
_BEFORE_A_VERB = r"(?:\bto|\byou|ly) "
_TWO_WORDS = r"(?=([a-z]+ [a-z]*))"
_OPENING_WORDS = 40
_ASKING_END = 300  # characters at each end of a request
_KIND_BY_CUE = {cue: kind for kind, cues in _CUES.items() for cue in cues.split()}
_UNSPACED_CUES = [cue for cue in _KIND_BY_CUE if not cue.isascii()]


class Work(NamedTuple):
    kinds: dict[str, float]  # each with how clearly it is asked for, up to 1
    first: str | None  # the kind that the request announces first
    of_subagent: frozenset[str]  # those that the subagent's type announces
    implied: list[str]  # the kinds that are asked for in other words than their own
    is_read_only: bool
    is_change: bool
    is_chore: bool

    @property
    def only_looks(self) -> bool:
        if REVIEW in self.kinds:
            return False
        return self.is_read_only or (self.first == LOOK_UP and self.kinds.keys().isdisjoint((CHANGE, REFACTOR)))


def work_of(request: str, subagent: str, *, is_read_only: bool, has_files: bool) -> Work:
    opening = words(request[:600])[:_OPENING_WORDS]
    places = kinds_in(opening)
    if _is_question(opening):
        places = {LOOK_UP: 0} | {kind: place for kind, place in places.items() if kind not in (LOOK_UP, CHANGE)}
    first = next(iter(places), None)
    of_subagent = frozenset(kinds_in_name(subagent)) - {CHANGE}
    kinds = {kind: (1.0 if kind == first else 0.5) / (1 + max(0, place - 8) / 20) for kind, place in places.items()}
    kinds |= dict.fromkeys(sorted(of_subagent - {LOOK_UP}), 1.0)
    is_read_only = is_read_only or LOOK_UP in of_subagent
    return Work(
        kinds=kinds,
        first=first,
        of_subagent=of_subagent,
        implied=[kind for kind in (REVIEW, DEBUG, PLAN) if kinds.get(kind, 0) > 0.7 and kind not in " ".join(opening)],
        is_read_only=is_read_only,
        is_change=not is_read_only and (first in (CHANGE, REFACTOR, TEST) or (first is None and has_files)),
        is_chore=not _CHORES.isdisjoint(opening[:6]),
    )


def ordered_kinds(request: str, lead_in: str = _CLAUSE_START) -> set[str]:
    """The kinds whose cue starts a clause, however late, and so is most likely an order."""
    starts = re.findall(lead_in + _TWO_WORDS, request.lower())
    return {kind for start in starts for kind, place in kinds_in(start.split()).items() if place == 0}


def orders_only_a_look(request: str) -> bool:
    """Stricter than `Work.only_looks`: the cue must be a verb, and no clause may ask for a change."""
    ordered = ordered_kinds(request)
    if CHANGE in ordered or REFACTOR in ordered:
        return False
    return _is_question(words(request[:100])) or LOOK_UP in ordered | ordered_kinds(request, _BEFORE_A_VERB)


def _is_question(opening: list[str]) -> bool:
    """ "How do I" and "what should we" ask for help with a change."""
    return not _QUESTIONS.isdisjoint(opening[:1]) and {"i", "we", "should", "to"}.isdisjoint(opening[1:3])


def kinds_in(words: Sequence[str]) -> dict[str, int]:
    """The kinds that some lower-case words announce, each with the place of its first cue, earliest first."""
    found: dict[str, int] = {}
    for place, word in enumerate(words):
        kind = _KIND_BY_CUE.get("-".join(words[place : place + 2])) or _KIND_BY_CUE.get(word)
        if kind in (LOOK_UP, CHANGE) and place and words[place - 1] in _BEFORE_NO_ORDER:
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
    found = list(kinds_in(parts))
    return [*found, PLAN] if parts[-1:] == ["plan"] and PLAN not in found else found


# The jobs of a lead, the agent that hands out work. Its tasks speak of plans and reviews that are not the subagent's.

PLANNING, DISPATCHING = "planning", "dispatching"

_PLANNING_NAMES = "plan plans planning planner brainstorm brainstorming"
_ANY_PLAN = "a and breakdown create creating draft feature files make project research task tasks to with write"
_DISPATCHING_NAME = (
    r"\bsubagents?\b|\borchestrator\b|\b(?:request|ask)\w* .*review|\b(?:execut|run|implement(?!ation))\w* .*\bplans?\b"
    r"|\bplan execut|\b(?:dispatch|delegat|orchestrat|parallel|spawn)\w* .*\b(?:agents?|tasks?|work|workers)\b"
    r"|\bagents? (?:dispatch|delegat|orchestrat|coordinat)"
)
_DISPATCH = (
    r"\b(?:dispatch|delegat|orchestrat|coordinat|spawn|launch|fan|hand|split)(?:e|s|es|ing|ning|ting)?\b"
    r"[^.\n]{0,60}?\b(?:sub-?agents?|agents)\b"
)
_ASKS_FOR = {
    PLANNING: (
        r"\b(?:write|create|design|draft|make|produce|prepare|propose|need|want|give me|come up with|into)\b"
        r"(?: (?!of |the plan|from |in |per )\S+){0,5} (?:plan|roadmap)\b"
        r"|\bbrainstorm|\bbreak\b[^.\n]{0,60}\b(?:down|tasks)\b"
    ),
    DISPATCHING: (
        rf"(?<!were )(?<!not ){_DISPATCH}|\bin parallel\b|\b(?:request|ask for|get) an? (?:\w+ )?review"
        r"|\b(?:execute|carry out|run|implement) (?:the|this|my|our) (?:\w+ ){0,2}plan\b(?!'s)"
        r"|\bplan\b[^.]{0,60}be executed"
    ),
}
_FOLLOWS_A_PLAN = r"\b(?:of|from|in|per|execute|follow|carry out) (?:the|an?|this|my|our) (?:\w+ )?plan\b"
_LEAD = (
    r"(?:(?:main|lead|parent|primary|top-level|orchestrating|controlling) (?:agent|session)|orchestrator|controller)"
)
_LEAD_ALONE = (
    rf"<subagent-stop>|\b{_LEAD}[ -](?:only|alone)\b|\bonly (?:for|by|from|in) the {_LEAD}\b"
    rf"|\bonly the {_LEAD} (?:may|should) use"
    r"|\bsub-?agents? (?:must|should|may) (?:not|never) (?:use|load|invoke|run|read) (?:this|it)\b"
    r"|\b(?:not|never) (?:\w+ ){0,3}?(?:for|by|from|inside|within|as) (?:an? )?sub-?agents?\b"
    r"|\bif you (?:are|were)\b[^.\n]{0,30} sub-?agent\b[^.\n]{0,60}\b(?:(?:skip|ignore|not use) this|stop reading)\b"
)


def is_for_lead_alone(text: str) -> bool:
    """Whether a skill's description, or the top of its body, says that no subagent should use it."""
    text = text.lower().replace("main-agent", "main agent")
    has_cue = any(cue in text for cue in ("subagent", "sub-agent", " only", "-only", "only ", " alone"))
    return has_cue and ("agent" in text or "orchestrator" in text) and bool(re.search(_LEAD_ALONE, text))


def lead_job_of(name: str, description: str) -> str:
    """The job of a lead that a skill is for, or "". One for a plan of some kind, as `marketing-plan` is, has none."""
    parts, opening = words(name), description[:200].lower()
    if re.search(_DISPATCHING_NAME, " ".join(parts)):
        return DISPATCHING
    subject = set(parts).difference(_ANY_PLAN.split(), GENERIC_NAME_WORDS.split())
    if (
        subject
        and subject.issubset(_PLANNING_NAMES.split())
        and re.search(r"task|implement|feature|step|spec", opening)
    ):
        return PLANNING
    if "agent" in opening and not kinds_in_name(name) and re.search(_DISPATCH, opening.partition(". ")[0]):
        return DISPATCHING
    return ""


def asks_for(job: str, request: str, work: Work) -> bool:
    """Whether a lead's job is the very job of a request, which is in lower case."""
    if job == PLANNING and PLAN in work.of_subagent:
        return True
    if job == PLANNING and work.first == PLAN and not re.search(_FOLLOWS_A_PLAN, request[:_ASKING_END]):
        return True
    return bool(re.search(_ASKS_FOR[job], f"{request[:_ASKING_END]}\n{request[-_ASKING_END:]}"))
