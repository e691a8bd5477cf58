"""Where several copies of a skill have one name, each agent gets the one in its own folders."""

import os

from forge_skills.agents.table import DEFAULT_HOST, HOST_BY_KEY, SHARED_HOST
from forge_skills.skills.model import Catalog


def for_agent(catalog: Catalog, key: str | None) -> Catalog:
    """The catalog as one agent should have it. Call this last, after `with_packages`."""
    if not catalog.copies or key not in HOST_BY_KEY:
        return catalog
    own = [HOST_BY_KEY[key]]
    if key != DEFAULT_HOST.key:  # all the others read the shared folder too
        own.append(SHARED_HOST)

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
