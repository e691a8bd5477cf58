"""Keeping a clone from having forge read a folder or a repository elsewhere on this machine.

Such a source needs the user's word: they type its address, or name it in a file that git does not track. Forge then
remembers it for all of their projects.
"""

import os
import shlex
from contextlib import suppress

from forge_skills import places
from forge_skills.cache import content_hash
from forge_skills.files import NOWHERE, TOO_MANY_LINKS, holds, is_below, real_path
from forge_skills.memo import Memo
from forge_skills.settings import load_settings
from forge_skills.skills.checkout import Checkout
from forge_skills.sources.addresses import Refused, is_local, local_path, scheme_of
from forge_skills.sources.records import Source
from forge_skills.storage import write_private


def require_approved(source: Source, *, is_clones_choice: bool = False) -> None:
    """Every listing of a source starts here."""
    place = outside_place(source)
    if place is None or os.path.exists(_record_path(place)):
        return
    if place == NOWHERE:
        raise Refused(TOO_MANY_LINKS)
    if (is_clones_choice or _came_with_clone(source)) and place not in _places_in_user_settings():
        command = shlex.join(["forge", "skill-discover", "--source", place])
        cause = "it may reach outside the project, and only the repository names it"
        raise Refused(f"{cause}. If files from there may be copied into a project, run `{command}` once")
    approve(source)


def approve(source: Source) -> None:
    if place := outside_place(source):
        with suppress(OSError):  # then the user is asked again
            write_private(_record_path(place), os.fsencode(place))


def outside_place(source: Source) -> str | None:
    """The real path of a source on this machine, unless it surely holds only the project's own files."""
    if not source.project or not is_local(source.location):
        return None
    place = _place(source.location)
    # A clone can hold what git takes for a repository, and aim that at any other. It cannot hold a `.git`.
    is_for_git = source.type == "git" or os.path.isfile(place)
    may_lead_on = is_for_git and not os.path.lexists(os.path.join(place, ".git"))
    return place if may_lead_on or not holds(source.project, place) else None


def is_tracked(path: str) -> bool | None:
    """Whether git tracks a file or anything in a folder, so that it came with a clone. None if git cannot say."""
    from forge_skills.git import ask_for_paths  # slow to import

    real = real_path(path)
    if (repository := Checkout(real, Memo()).repository) is None:
        return False
    pathspec = f":(icase,literal){places.portable(real, repository.top)}"  # a disk may ignore letter case
    files = ask_for_paths(repository.top, "ls-files", "--", pathspec)
    return None if files is None else bool(files)


def _came_with_clone(source: Source) -> bool:
    """Whether a clone may have written the address, or the link that leads out from it."""
    checkout = Checkout(source.project, Memo())
    if checkout.repository is None:
        return False
    if source.named_in:
        # Through a link, a clone could pass off a file that `restore` has written as the user's own.
        links = [link for link in checkout.links.route(source.named_in).links if is_below(link, source.project)]
        if any(map(checkout.repository.tracks_link, links)) or is_tracked(source.named_in) is not False:
            return True
    return checkout.is_foreign(_path(source.location))


def _places_in_user_settings() -> set[str]:
    addresses = [table.get("url") or table.get("path", "") for table in load_settings(None).user_sources.values()]
    return {_place(os.path.join(places.home(), _path(address))) for address in addresses if is_local(address)}


def _place(address: str) -> str:
    return real_path(_path(address))


def _path(address: str) -> str:
    return local_path(address) if scheme_of(address) else os.path.expanduser(address)


def _record_path(place: str) -> str:
    return os.path.join(places.state_folder(), "sources", content_hash(os.fsencode(place)))
