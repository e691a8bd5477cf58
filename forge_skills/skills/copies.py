"""Which of several skills with one name counts: in a root, among roots, and for each agent."""

import os
from collections.abc import Sequence

from forge_skills.agents.table import CLAUDE, PROFILES, SHARED
from forge_skills.checksums import digest_of
from forge_skills.files import real_path
from forge_skills.skills.model import Catalog, Problem, Root, Skill


def with_unique_names(found: Catalog) -> Catalog:
    """The first root that has a name wins it. Within a root, the folder that bears the name does."""
    namesakes: dict[str, list[Skill]] = {}
    for skill in found.skills:
        namesakes.setdefault(skill.name, []).append(skill)
    ranks = {root.path: rank for rank, root in enumerate(found.roots)}

    def precedence(skill: Skill) -> tuple[int, bool]:
        folder = os.path.basename(skill.folder or "")
        return ranks.get(skill.root or "", 0), folder.casefold() != skill.name.rpartition(":")[2].casefold()

    winners, copies, problems = [], [], list(found.problems)
    for skills in namesakes.values():
        winner, *losers = sorted(skills, key=precedence) if len(skills) > 1 else skills
        winners.append(winner)
        copies += losers
        problems += [loser.shadowed_by(winner) for loser in losers if loser.digest != winner.digest]
    fingerprint = digest_of([tuple(record) for record in (*found.skills, *found.agents)])
    return Catalog(tuple(winners), tuple(problems), found.roots, found.agents, fingerprint, tuple(copies))


def merged(parts: Sequence[Catalog]) -> Catalog:
    """One catalog, in which the first part that has a name wins it."""
    winners: dict[str, Skill] = {}
    copies: list[Skill] = []
    problems: list[Problem] = []
    roots: dict[str, Root] = {}
    for part in parts:
        problems += part.problems
        copies += [copy for copy in part.copies if copy.name not in winners]
        roots |= {root.path: root for root in part.roots if root.path not in roots}
        earlier = {skill.digest: skill for skill in winners.values()} if part.skills else {}
        for skill in part.skills:
            if skill.name in winners:
                if winners[skill.name].digest != skill.digest:
                    problems.append(skill.shadowed_by(winners[skill.name]))
            # A link may give a file a second name.
            elif skill.digest not in earlier or real_path(skill.file) != real_path(earlier[skill.digest].file):
                winners[skill.name] = skill
    return Catalog(
        skills=tuple(winners.values()),
        problems=tuple(dict.fromkeys(problems)),
        roots=tuple(roots.values()),
        agents=tuple(agent for part in parts for agent in part.agents),
        fingerprint=digest_of([part.fingerprint for part in parts if part.skills or part.agents]),
        copies=tuple(copies),
    )


def for_agent(catalog: Catalog, key: str | None) -> Catalog:
    """The catalog as one agent should have it. Call this last, after `with_packages`."""
    if not catalog.copies or key not in PROFILES:
        return catalog
    own = [PROFILES[key]]
    if key != CLAUDE.key:  # all the others read the shared folder too
        own.append(SHARED)

    def distance(root: str | None) -> int:
        folder = os.path.dirname(root or "")
        for rank, agent in enumerate(own):
            if os.path.basename(folder) == agent.project_folder or folder == agent.user_folder.path():
                return rank
        return len(own)

    skills = {skill.name: skill for skill in catalog.skills}
    copies = []
    for copy in catalog.copies:
        listed = skills.get(copy.name)
        if listed and listed.scope == copy.scope and distance(copy.root) < distance(listed.root):
            skills[copy.name], copy = copy, listed
        copies.append(copy)
    fingerprint = f"{catalog.fingerprint} {key}"
    return catalog._replace(skills=tuple(skills.values()), copies=tuple(copies), fingerprint=fingerprint)
