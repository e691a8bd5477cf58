"""Where a new skill or agent would go, and what stands in its way."""

import os

from forge_skills.builder.answers import Answers, BadAnswer, Kind
from forge_skills.catalog.collect import is_plumbing
from forge_skills.core.files import require_inside
from forge_skills.core.model import Catalog
from forge_skills.core.places import portable
from forge_skills.hosts.agent_files import AGENT_FORMATS
from forge_skills.hosts.table import DEFAULT_HOST, HOST_BY_KEY, SHARED_HOST
from forge_skills.sources.addresses import Refused, folder_name


def targets(project: str, kind: Kind, answers: Answers) -> dict[str, str]:
    """By host, each skill folder or agent file to create. Claude Code's comes first, and is always there."""
    if kind == "skill":
        paths = {DEFAULT_HOST.key: os.path.join(DEFAULT_HOST.project_skills(project), answers.name)}
        if os.path.isdir(shared := SHARED_HOST.project_skills(project)):
            paths[SHARED_HOST.key] = os.path.join(shared, answers.name)
    else:
        layouts = {key: HOST_BY_KEY[key].agent_files for key in (DEFAULT_HOST.key, *answers.adapters)}
        paths = {
            key: os.path.join(project, *layout.folder.split("/"), answers.name + layout.suffix)
            for key, layout in layouts.items()
            if layout
        }
    first_host: dict[str, str] = {}
    for key, path in paths.items():  # one host's folder is often a link to another's
        first_host.setdefault(os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)), key)
    return {key: paths[key] for key in first_host.values()}


def require_room(project: str, catalog: Catalog, kind: Kind, answers: Answers) -> None:
    """Raise BadAnswer if the name cannot be used here, and WriteRefused if a link leads out of the project."""
    name = answers.name
    if is_plumbing(name) if kind == "skill" else name == "readme":
        raise BadAnswer(f"the name {name} is reserved, and the registry would never list it. Choose another name.")
    try:
        folder_name(name)
    except Refused as error:
        raise BadAnswer(f"{error}. Choose another name.") from error
    paths = targets(project, kind, answers)
    taken = [path for path in paths.values() if os.path.lexists(path)]
    if kind == "skill":
        taken += [s.path or "" for s in catalog.skills if s.in_repository and s.name.casefold() == name.casefold()]
    else:
        folders = {os.path.dirname(path) for path in paths.values()}
        taken += [a.path for a in catalog.agents if a.name == name and os.path.dirname(a.path) in folders]
        if not name.isascii() and (strict := [key for key in paths if AGENT_FORMATS[key].ascii_name]):
            raise BadAnswer(
                f"{HOST_BY_KEY[strict[0]].title} takes only ASCII agent names. Rename it, or leave that out."
            )
    if taken:
        place = portable(taken[0], project)
        is_optional = taken[0] in list(paths.values())[1:] and kind == "agent"
        way_out = "Choose another name, or leave that adapter out." if is_optional else "Choose another name."
        raise BadAnswer(f"{name} already exists, at {place}, and forge never overwrites. {way_out}")
    for path in paths.values():
        require_inside(path, project)
