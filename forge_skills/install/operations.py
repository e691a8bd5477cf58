import os

from forge_skills.files import read_own
from forge_skills.sources.records import Refused
from forge_skills.text import parse_json


def managed_by_another_tool(project: str) -> list[str]:
    """The skills in the lock file of the `skills` command."""
    path = os.path.join(project, "skills-lock.json")
    if not os.path.lexists(path):
        return []
    try:
        return sorted(parse_json(read_own(path, project), comments=True)["skills"].keys())
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise Refused("it is not a JSON file of the project's own with a table of skills") from error
