"""Asking the sources, and listing what would help. Only the sources' own addresses go over the network."""

from collections.abc import Sequence
from typing import NamedTuple

from forge_skills.discover.overlap import overlaps
from forge_skills.discover.profile import Profile
from forge_skills.errors import ForgeError
from forge_skills.invisible import first_invisible
from forge_skills.routing.words.index import Progress
from forge_skills.settings import Workspace
from forge_skills.skills.model import Skill
from forge_skills.skills.scan import scan
from forge_skills.sources.listing import list_source
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import Offer, Source
from forge_skills.sources.resolve import id_of
from forge_skills.sources.trust import approve, is_typed

Offers = list[tuple[Source, Offer]]


class Candidate(NamedTuple):
    id: str
    name: str
    source: str
    description: str
    why: str
    installed: bool = False
    path: str | None = None  # of a skill that is installed


def ask(sources: Sequence[Source], progress: Progress | None = None) -> tuple[Offers, dict[str, str]]:
    """What the sources offer, and at most one problem for each."""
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
    workspace: Workspace, profile: Profile, search: str, offers: Offers, progress: Progress | None = None
) -> tuple[list[Candidate], list[Candidate]]:
    """The relevant skills that the user has, and those that the sources offer, each best first."""
    have, offered = scan(workspace).skills, [offer.skill for _, offer in offers]
    ours, theirs = overlaps(have, profile, search, progress), overlaps(offered, profile, search, progress)
    if not search:  # with nothing to go by, an empty table would hide what there is
        is_blank = not profile.stacks and not profile.keywords
        why = "no stack or spec to match" if is_blank else "no overlap with this project"
        if not ours and (is_blank or not offered):
            ours = _by_name(have, why)
        theirs = theirs or _by_name(offered, why)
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


def _by_name(skills: Sequence[Skill], why: str) -> dict[int, str]:
    return dict.fromkeys(sorted(range(len(skills)), key=lambda position: skills[position].name), why)
