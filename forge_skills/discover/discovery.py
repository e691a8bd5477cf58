"""Asking the sources, and listing what would help. Only the sources' own addresses go over the network."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from forge_skills.catalog.scan import scan
from forge_skills.core.errors import ForgeError
from forge_skills.core.model import Skill
from forge_skills.core.workspace import Workspace
from forge_skills.discover.overlap import Overlap, overlaps
from forge_skills.discover.profile import Profile
from forge_skills.routing.index import Progress
from forge_skills.sources.listing import list_source
from forge_skills.sources.parallel import parallel_map
from forge_skills.sources.records import Offer, Source
from forge_skills.sources.resolve import id_of
from forge_skills.sources.tree import first_invisible

LOCAL = "local"


class Candidate(NamedTuple):
    id: str
    name: str
    source: str
    description: str
    why: str
    installed: bool = False
    path: str | None = None  # of a skill that is installed


class Offered(NamedTuple):
    source: Source
    offer: Offer


class Answers(NamedTuple):
    offered: list[Offered]
    problems: dict[str, str]  # one line at most for each source


def ask(sources: Sequence[Source], progress: Progress | None = None) -> Answers:
    offered, problems = [], {}
    for source, listing in zip(sources, parallel_map(list_source, sources, progress=progress), strict=True):
        if isinstance(listing, ForgeError):
            problems[source.name] = f"skipped: {listing}"
            continue
        offered += [Offered(listing.source, offer) for offer in listing.offers if not offer.skill.internal]
        if listing.refused:
            problems[source.name] = listing.left_out()
        elif not listing.offers:
            problems[source.name] = "has no skills"
    return Answers(offered, problems)


def candidates(
    workspace: Workspace, profile: Profile, search: str, answers: Answers, progress: Progress | None = None
) -> tuple[list[Candidate], list[Candidate]]:
    """The relevant skills that the user has, and those that the sources offer, each best first."""
    have = scan(workspace).skills
    offered = [each.offer.skill for each in answers.offered]
    ours = overlaps(have, profile, search, progress)
    theirs = overlaps(_named_apart(offered), profile, search, progress)
    if not search:  # with nothing to go by, an empty table would hide what there is
        is_blank = not profile.markers and not profile.keywords
        why = "no stack or spec to match" if is_blank else "no overlap with this project"
        if not ours and (is_blank or not offered):
            ours = _by_name(have, why)
        theirs = theirs or _by_name(offered, why)

    local = []
    for overlap in ours:
        skill = have[overlap.position]
        skill_id = f"{LOCAL}/{skill.name}"
        local.append(Candidate(skill_id, skill.name, LOCAL, skill.description, overlap.why, True, skill.path))
    taken = {candidate.name for candidate in local} | {skill.name for skill in have if skill.in_repository}
    remote = []
    for overlap in theirs:
        source, offer = answers.offered[overlap.position]
        skill, why = offer.skill, overlap.why
        if first_invisible(skill.name + skill.description):
            why += "; its description has invisible Unicode characters"
        if skill.name not in taken:
            remote.append(Candidate(id_of(source, offer), skill.name, source.name, skill.description, why))
    return local, remote


def _by_name(skills: Sequence[Skill], why: str) -> list[Overlap]:
    return [Overlap(position, why) for position in sorted(range(len(skills)), key=lambda p: skills[p].name)]


def _named_apart(skills: Sequence[Skill]) -> list[Skill]:
    """Ranking wants unique names, and sources may share some. Trailing spaces add no word to match."""
    seen: Counter[str] = Counter()
    apart = []
    for skill in skills:
        repeats = seen[skill.name]
        seen[skill.name] += 1
        apart.append(skill._replace(name=skill.name + " " * repeats) if repeats else skill)
    return apart
