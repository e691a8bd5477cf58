"""Approvals: they keep a clone from having forge read a folder or a repository elsewhere on this machine.

A source that the user types or has in their own settings needs none. An approval holds in one project, for the whole
source or for one skill of it. A skill's also holds wherever a lock file pins a version that the user installed, as in
a second clone: a stranger cannot know that commit or digest.
"""

import os
import shlex
from contextlib import suppress
from pathlib import Path

from ..checksums import content_hash
from ..files import NOWHERE, TOO_MANY_LINKS, is_own, real_path
from ..git import ask_for_paths
from ..places import home, portable, project_settings_path, state_folder
from ..settings import load_settings
from ..storage import write_private
from ..tracked import Checkout
from .addresses import is_local, local_path, scheme_of, without_secrets
from .records import Pin, Refused, Source


def require_approved(source: Source, pin: Pin | None = None) -> None:
    """Raise Refused, with the command that allows it, unless the source or that one skill of it may be read."""
    place = outside_place(source)
    if place == NOWHERE:
        raise Refused(TOO_MANY_LINKS)
    if place is None or os.path.exists(_record(source, pin)) or os.path.exists(_record(source, None)):
        return
    if is_typed(source):
        return
    if pin and (pin.commit or pin.digest) and os.path.exists(_version_record(place, pin)):
        approve(source, pin)
    elif source.named_in == project_settings_path(source.project) and _is_untracked(source.named_in, source.project):
        approve(source)  # so that it still holds once the settings are committed
    elif place not in _places_in_user_settings():
        command = shlex.join(["forge", "skill-discover", "--source", place])
        cause = "it may reach outside the project, and only the repository names it"
        raise Refused(f"{cause}. If files from there may be copied into this project, run `{command}` once")


def approve(source: Source, pin: Pin | None = None) -> None:
    """Allow one skill in this project, or with no `pin` the whole source."""
    if place := outside_place(source):
        with suppress(OSError):  # then the user is asked again
            write_private(str(_record(source, pin)), os.fsencode(place))
            if pin:
                write_private(str(_version_record(place, pin)), os.fsencode(place))


def has_any_approval(source: Source) -> bool:
    return os.path.exists(_record(source, None).parent)


def carry_over(source: Source, pin: Pin) -> None:
    """Narrow an approval of 0.2.0, which opened a whole source to every project, to a skill that was installed."""
    place = outside_place(source)
    if place and os.path.exists(Path(state_folder(), "sources", _hash(place))):
        approve(source, pin)
        if source.setting:  # the user had allowed the source that this project's settings name
            approve(source)


def outside_place(source: Source) -> str | None:
    """The real path of a source on this machine, unless it surely holds only the project's own files."""
    if not source.project or not is_local(source.location):
        return None
    place = real_path(_path(source.location))
    if not is_own(place, source.project):
        return place
    if source.type != "git":
        return None
    # A clone can hold what git takes for a repository, and aim that at any other. Only an archive can hold a `.git`.
    is_real = os.path.lexists(Path(place, ".git")) and Checkout(source.project).top
    return None if is_real else place


def is_typed(source: Source) -> bool:
    """Whether the user chose the place, rather than a clone's link on the way to it."""
    return not source.named_in and not Checkout(source.project).is_foreign(_path(source.location))


def _is_untracked(file: str, project: str) -> bool:
    """Whether git shows that a file did not come with the project. Without a repository, nothing shows that."""
    top = Checkout(os.path.dirname(file)).top
    if top is None or real_path(file) != file:  # a link could pass off a file that `restore` has written
        return False
    pathspec = f":(icase,literal){portable(file, top)}"  # a disk may ignore letter case
    if ask_for_paths(top, "ls-files", "--", pathspec) != []:
        return False
    # An archive that is unpacked within some repository is untracked as a whole.
    return top == project or bool(ask_for_paths(project, "ls-files"))


def _places_in_user_settings() -> set[str]:
    found = set()
    for table in load_settings(None).user_sources.values():
        address = table.get("url") or table.get("path", "")
        if address and is_local(address):
            found.add(real_path(Path(home(), _path(address))))
    return found


def _path(address: str) -> str:
    return local_path(address) if scheme_of(address) else os.path.expanduser(address)


def _record(source: Source, pin: Pin | None) -> Path:
    folder = Path(state_folder(), "approvals", _hash(source.project, real_path(_path(source.location))))
    return folder / (_hash(pin.path, without_secrets(pin.url)) if pin else "source")


def _version_record(place: str, pin: Pin) -> Path:
    return Path(state_folder(), "approvals/versions", _hash(place, pin.path, pin.commit or pin.digest))


def _hash(*parts: str) -> str:
    return content_hash(os.fsencode("\0".join(parts)))
