"""Listing the skills that would help a project. Only the sources' own addresses go over the network."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import ForgeError
from ..invisible import first_invisible
from ..routing.words.ranking import rank_text
from ..routing.words.terms import terms, without_go_as_verb
from ..settings import Workspace
from ..skills.model import Skill
from ..skills.scan import scan
from ..sources.listing import list_source
from ..sources.parallel import Progress, parallel_map
from ..sources.records import Offer, Source
from ..sources.resolve import id_of
from ..sources.trust import approve, is_typed
from .profile import Profile

Offers = list[tuple[Source, Offer]]
_CONSIDERED = 200
_SEARCH, _SPEC, _DEPENDENCY, _LANGUAGE, _TOOL = 3.0, 1.6, 1.2, 1.0, 0.5  # points
_MENTIONED = 0.4  # against 1 for a word in the skill's name


class Candidate(NamedTuple):
    id: str
    name: str
    source: str
    description: str
    why: str
    installed: bool = False
    path: str | None = None  # of a skill that is installed


def ask(sources: Sequence[Source], progress: Progress) -> tuple[Offers, dict[str, str]]:
    offers, problems = [], {}
    for source, listing in zip(sources, parallel_map(list_source, sources, progress=progress), strict=True):
        if isinstance(listing, ForgeError):
            problems[source.name] = f"skipped: {listing}"
            continue
        if is_typed(source):
            approve(source)
        offers += [(listing.source, offer) for offer in listing.offers if not offer.skill.internal]
        if listing.refused or not listing.offers:
            problems[source.name] = listing.left_out() or "has no skills"
    return offers, problems


def candidates(
    workspace: Workspace, profile: Profile, search: str, offers: Offers, progress: Progress
) -> tuple[list[Candidate], list[Candidate]]:
    """The relevant skills that the user has, and those that the sources offer, each best first."""
    have, offered = scan(workspace).skills, [offer.skill for _, offer in offers]
    ours, theirs = _overlaps(have, profile, search, progress), _overlaps(offered, profile, search, progress)
    if not search:  # with nothing to go by, an empty table would hide what there is
        theirs = theirs or _by_name(offered)
        if not ours and not (offered and (profile.stacks or profile.keywords)):
            ours = _by_name(have)
    local, remote = [], []
    for position, why in ours.items():
        skill = have[position]
        local.append(Candidate(f"local/{skill.name}", skill.name, "local", skill.description, why, True, skill.path))
    taken = {candidate.name for candidate in local} | {skill.name for skill in have if skill.in_repository}
    for position, why in theirs.items():
        (source, offer), skill = offers[position], offered[position]
        if first_invisible(skill.name + skill.description):
            why += "; its description has invisible Unicode characters"
        if skill.name not in taken:
            remote.append(Candidate(id_of(source, offer), skill.name, source.name, skill.description, why))
    return local, remote


def _by_name(skills: Sequence[Skill]) -> dict[int, str]:
    positions = sorted(range(len(skills)), key=lambda position: skills[position].name)
    return dict.fromkeys(positions, "no overlap with this project")


def _overlaps(skills: Sequence[Skill], profile: Profile, search: str, progress: Progress) -> dict[int, str]:
    """The positions of the skills that fit the profile, or of those that match a search, best first, each with why.

    Delegate's ranking finds them, and what their names and descriptions bear out orders them.
    """
    words = [*(stack.words for stack in profile.stacks), *profile.dependencies, *profile.keywords]
    ranked = list(rank_text(skills, search or " ".join(words), most=_CONSIDERED, progress=progress))
    found = _searched(skills, search, ranked) if search else dict.fromkeys(ranked, "")
    scores, reasons = {}, {}
    for position, matched in found.items():
        skill = skills[position]
        evidence = list(_evidence(skill, profile))
        if matched:
            evidence.insert(0, (_SEARCH * _share(search, skill), f"search: {matched}"))
        if evidence:
            scores[position] = sum(points for points, _ in evidence)
            reasons[position] = "; ".join(why for _, why in evidence)
    order = sorted(scores, key=lambda position: (skills[position].name.lower() != search.lower(), -scores[position]))
    return {position: reasons[position] for position in order}


def _evidence(skill: Skill, profile: Profile) -> Iterator[tuple[float, str]]:
    """Points, and the reason for them."""
    name = set(re.findall(r"[a-z0-9+#]+", without_go_as_verb(skill.name).lower()))
    for stack, file in profile.stacks.items():
        share = _MENTIONED if name.isdisjoint(stack.words.split()) else 1
        if share == 1 or re.search(rf"(?<!\w)(?:{stack.mention})(?!\w)", _text(skill)):
            yield share * (_LANGUAGE if stack.family else _TOOL), f"{stack.title} ({file})"
    if needed := _having(profile.dependencies, _text(skill)):
        yield _DEPENDENCY * max(_share(name, skill) for name in needed), f"depends on {', '.join(needed[:3])}"
    shared = _having(profile.keywords, _text(skill))
    count = len(shared) + len(_having(shared, skill.name))
    if shared and count >= min(2, len(profile.keywords)):  # one shared word is chance
        yield _SPEC * min(1, count / 5), f"spec: {', '.join(shared[:4])}"


def _searched(skills: Sequence[Skill], search: str, ranked: list[int]) -> dict[int, str]:
    """The skills whose name or description has the most words of the search, else those that the ranking found."""
    words = search.lower().split()
    hits = {position: _having(words, _text(skills[position])) for position in ranked}
    for position, skill in enumerate(skills):  # the ranking does not know a word's mere start
        for word in words:
            if len(word) > 3 and word in _text(skill).lower() and word not in hits.setdefault(position, []):
                hits[position].append(word)
    most = max(map(len, hits.values()), default=0)
    return {position: ", ".join(held) or "in its text" for position, held in hits.items() if len(held) == most}


def _having(phrases: Sequence[str], text: str) -> list[str]:
    """Those that a text has, in any inflection."""
    held = set(terms(text)) if phrases else set()
    return [phrase for phrase in phrases if terms(phrase) and held.issuperset(terms(phrase))]


def _share(phrase: str, skill: Skill) -> float:
    """How much of a skill is about a phrase. One word in a long name, as in acme-flow-grpc-server, is little."""
    return 1 if skill.name.count("-") < 3 and _having(phrase.split(), skill.name) else _MENTIONED


def _text(skill: Skill) -> str:
    return without_go_as_verb(f"{skill.name}\n{skill.description}\n{skill.when_to_use}")
