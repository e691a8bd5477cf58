"""Which of several skills with one name counts, in general and for each agent."""

import os
from collections.abc import Sequence

from ..agents.table import CLAUDE, PROFILES, SHARED
from ..checksums import digest_of
from ..files import real_path
from .model import Catalog, Problem, Root, Skill

_SHADOWED_FIX = "Rename or remove one of them."


def merged(parts: Sequence[Catalog]) -> Catalog:
    winners: dict[str, Skill] = {}
    roots: dict[str, Root] = {}
    problems = [problem for part in parts for problem in part.problems]
    copies, fingerprints = [], []
    for part in parts:
        roots |= {root.path: root for root in part.roots if root.path not in roots}
        if part.skills or part.agents:
            fingerprints.append(part.fingerprint or digest_of(list(map(tuple, part.skills + part.agents))))
        earlier = {skill.digest: skill.file for skill in winners.values()} if part.skills else {}
        for skill in part.skills + part.copies:
            if winner := winners.get(skill.name):
                copies.append(skill)
                if winner.digest != skill.digest:
                    message = f"{skill.name} is hidden by {winner.location}"
                    problems.append(Problem(skill.path or skill.name, "shadowed", message, _SHADOWED_FIX))
            # A link may give a file a second name.
            elif skill.digest not in earlier or real_path(skill.file) != real_path(earlier[skill.digest]):
                winners[skill.name] = skill
    agents = tuple(agent for part in parts for agent in part.agents)
    skills, unique = tuple(winners.values()), tuple(dict.fromkeys(problems))
    return Catalog(skills, unique, tuple(roots.values()), agents, digest_of(fingerprints), tuple(copies))


def for_agent(catalog: Catalog, key: str | None) -> Catalog:
    """Within a scope, an agent gets the copy in its own folders. Call this after `with_packages`."""
    if not catalog.copies or key not in PROFILES:
        return catalog
    own = [CLAUDE] if key == CLAUDE.key else [PROFILES[key], SHARED]  # all the others read the shared folder too

    def distance(skill: Skill) -> tuple[int, int]:
        """A nearer package still comes first."""
        folder = os.path.dirname(skill.root or "")
        depth = -os.path.dirname(folder).count(os.sep) if skill.scope == "project" else 0
        for rank, agent in enumerate(own):
            if os.path.basename(folder) == agent.project_folder or folder == agent.user_folder.path():
                return depth, rank
        return depth, len(own)

    skills = {skill.name: skill for skill in catalog.skills}
    copies = []
    for copy in catalog.copies:
        listed = skills.get(copy.name)
        if listed and listed.scope == copy.scope and distance(copy)[1] < len(own) and distance(copy) < distance(listed):
            skills[copy.name], copy = copy, listed
        copies.append(copy)
    return catalog._replace(skills=tuple(skills.values()), copies=tuple(copies), fingerprint=catalog.fingerprint + key)
