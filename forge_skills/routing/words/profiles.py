"""What the index keeps of a skill: its terms by field, and what its description says about when it applies."""

import re
from collections import Counter
from typing import NamedTuple

from ...skills.model import Skill
from ..kinds import LOOK_UP, kinds_in_name
from .terms import is_everyday, terms, usual_shares

# Tags are indexed beside terms, so that a skill is found by a trait even when it shares no word with the task.
TRIGGER, NAME, KIND, LEAD_ONLY, LEADS_JOB = '"', "=", "kind:", "lead:only", "lead:job"

_MAX_BODY, _MAX_DESCRIPTION = 256 * 1024, 4 * 1024  # characters: more adds time and no evidence
_MAX_PHRASES = 40
_TOP_OF_BODY = 800  # characters
# Only indexing needs these, so they are compiled on first use.
_DISCLAIMER = (
    r"(?i)(?<!\w)(?:(?:do not|don['’]t|never|not (?:to )?be) (?:use|trigger|load|invoke|activate|apply)d?"
    r"|(?:does not|doesn['’]t) (?:cover|handle|apply|support|work)|except|exclud(?:ing|es)|but not|never for"
    r"|not (?:for|when|intended|meant|suitable|applicable)|(?:(?<=[.;,] )|(?<=\())not(?! only| just)"
    r"|(?<=[.;] )(?:skip|avoid) (?:for|when|if))\b((?:[^.\n]|\.\w)*)"
    r"|(?<=[.;] )for ([^.\n]{1,200}?),? (?<!that )(?<!who )(?<!to )(?:see|use) (?!when|this|it\b)(?:[^.\n]|\.\w)*"
)
_REFERRAL = r"\([^()]*\)|(?:[—–;→]|--| - |, (?:use|see)\b| (?:that|which) |\b(?:use|see) \S+ instead).*"
_WHEN_TO_USE = r"(?i)\n#{1,6} [^\n]{0,60}?(?:when to use|use when|use cases|trigger)[^\n]*((?:\n(?!#)[^\n]*){1,40})"
_QUOTED = r"\"([^\"\n]{3,80})\"|“([^”\n]{3,80})”|「([^」\n]{2,80})」|(?<!\w)'([^'\n]{3,80})'(?!\w)"
_TRIGGER_CUE = r"(?i)\b(?:trigger|say|ask|mention|phrase|request|types|invoke|when)"
_CONVENTION = (
    r"(?i)\b(?:conventions?|standards|guidelines|guidance|best.?practices|style guide|idiom\w*|patterns|rules)\b"
)
_WHEN_CHANGING = (
    r"(?i)\b(?:when|whenever|before|for)\b[^.\n]{0,40}?\b(?:writ|edit|modify|chang|touch|work|implement|refactor)ing\b"
)
_PLACE = r"(?<![\w/.:*-])(?:[\w.*-]++/[\w.*/-]*|\*?\.[a-z]\w{0,9}\b|[\w*-]++(?:\.[\w-]++){0,4}\.[a-z]{1,6}\b)"
_LEAD = r"(?:(?:main|lead|parent|primary|top-level|orchestrating)[ -](?:agent|session)|orchestrator|controller)"
_LEAD_ALONE = (
    rf"<subagent-stop>|\b(?:{_LEAD}[ -](?:only|alone)|only (?:for|by|from|in) the {_LEAD}"
    r"|sub-?agents? (?:must|should|may) (?:not|never) (?:use|load|invoke|run|read) (?:this|it)"
    r"|(?:not|never) (?:\w+ ){0,3}?(?:for|by|from|inside|within|as) (?:an? )?sub-?agents?"
    r"|if you (?:are|were)\b[^.\n]{0,30} sub-?agent\b[^.\n]{0,60}\b(?:(?:skip|ignore|not use) this|stop reading))\b"
)
_LEADS_JOB = r"subagent|orchestrator|dispatching|^request.*review|^(?:writ|execut)\w*[-_ ]plans?$"  # in a name


class Traits(NamedTuple):
    name: list[str]  # the terms of its name, less its plugin's or its server's
    stated: list[str]  # the terms of its description, less the everyday ones
    kinds: list[str]  # of work, in its name
    is_convention: bool  # it speaks of conventions or standards
    is_for_changes: bool  # it says "when writing", or the like
    places: list[str]  # the folders, files and endings that its description names
    triggers: list[str]  # phrases that call for it
    exclusions: list[list[str]]  # the terms of each thing that its description rules out


class Profile(NamedTuple):
    name: list[str]
    description: list[str]
    body: list[str]
    body_counts: Counter[str]
    tags: list[str]
    traits: Traits


def profile_of(skill: Skill, body: str) -> Profile:
    """A description's "Do not use for" names other skills' subjects, so its terms are left out.

    The body's "When to use" section is written in the words of tasks, so it counts four times.
    """
    whole = f"{skill.description[:_MAX_DESCRIPTION]}\n{skill.when_to_use[:_MAX_DESCRIPTION]}"
    description = re.sub(_DISCLAIMER, " ", whole)
    name = skill.name.removeprefix("mcp__") if skill.server else skill.name
    own_name = skill.name.rpartition("__" if skill.server else ":")[2]
    stated = terms(" ".join([description, *skill.triggers])[: 3 * _MAX_DESCRIPTION])
    body_terms = _body_terms(body)
    counts = Counter(body_terms)
    frequent = (term for term, count in counts.items() if count >= 5)
    traits = Traits(
        name=terms(own_name),
        stated=[term for term in dict.fromkeys(stated) if not is_everyday(term)],
        kinds=[kind for kind in kinds_in_name(own_name) if kind != LOOK_UP],
        is_convention=bool(re.search(_CONVENTION, f"{own_name} {description}")),
        is_for_changes=bool(re.search(_WHEN_CHANGING, description)),
        places=[place.rstrip(".") for place in re.findall(_PLACE, description)[:_MAX_PHRASES]],
        triggers=_triggers(skill, description),
        exclusions=_exclusions(whole, {*stated, *terms(name), *frequent}) if description != whole else [],
    )
    tags = [TRIGGER + max(terms(trigger), key=len) for trigger in traits.triggers]
    tags += [NAME + term for term in traits.name]
    tags += [KIND + kind for kind in traits.kinds]
    top = f"{whole}\n{body[:_TOP_OF_BODY]}".lower()
    if ("agent" in top or "orchestrator" in top) and re.search(_LEAD_ALONE, top):
        tags.append(LEAD_ONLY)
    if re.search(_LEADS_JOB, own_name):
        tags.append(LEADS_JOB)
    return Profile(terms(name), stated, body_terms, counts, tags, traits)


def _body_terms(body: str) -> list[str]:
    body = f"\n{body[:_MAX_BODY]}"
    usage = re.findall(_WHEN_TO_USE, body)
    return terms(body) + terms("\n".join(usage[:10])) * 3


def _triggers(skill: Skill, description: str) -> list[str]:
    """The header's `triggers`, and the phrases that the description quotes after a word such as "says"."""
    phrases = list(skill.triggers)
    if cue := re.search(_TRIGGER_CUE, description):
        phrases += ["".join(groups) for groups in re.findall(_QUOTED, description[cue.start() :])]
    found = []
    for phrase in phrases[:_MAX_PHRASES]:
        phrase = " ".join(phrase[:200].lower().split()).strip(" -*.,!?…\"'")
        # One common word, such as "review", turns up in too many tasks to be a trigger.
        if any(" " in phrase or term not in usual_shares() for term in terms(phrase)):
            found.append(phrase)
    return found


def _exclusions(description: str, own: set[str]) -> list[list[str]]:
    """One word rules a task out only if it is uncommon, and not among the skill's `own`."""
    found: list[list[str]] = []
    for subject in re.findall(_DISCLAIMER, description):
        for item in re.split(r",| or | nor ", re.sub(_REFERRAL, "", "".join(subject))):
            telling = [term for term in dict.fromkeys(terms(item)) if not is_everyday(term)]
            if len(telling) in (1, 2) and telling[-1] not in own and telling[-1] not in usual_shares():
                found.append(telling[-1:])  # "schema migrations" rules out any migration
            elif len(telling) > 1 and not own.issuperset(telling):
                found.append(telling)
    return found[:_MAX_PHRASES]
