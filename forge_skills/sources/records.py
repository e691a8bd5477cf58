"""The records that every type of source shares."""

from typing import NamedTuple

from ..errors import ForgeError
from ..skills.model import Skill
from ..text import some_of

TIMEOUT = 10.0


class Refused(ForgeError):
    """A source or a skill cannot be used. The message is the cause alone: callers add the subject and next step."""


class Source(NamedTuple):
    name: str  # the key in the settings, else the address as it was typed, less credentials
    type: str  # path, git or index; "" for a web address that may be either of the last two
    location: str  # an absolute path or a URL; it may hold credentials, so it is never printed or stored
    shown: str  # the location without credentials, spelled to hold for teammates too
    ref: str = ""
    setting: str = ""  # the key in the settings, if it has one
    timeout: float = TIMEOUT
    page: str = ""  # the REF/PATH of a browser's address, until the repository has said where the ref ends
    folder: str = ""  # the only folder or file to look in; "." for the skill at the top
    skill: str = ""  # the name of the only skill to offer
    project: str = ""  # the one that it is read for; with none, it needs no approval
    named_in: str = ""  # the file that gave the address; "" if the user typed it


class Pin(NamedTuple):
    type: str
    path: str = ""  # its folder or lone file, within the source
    commit: str = ""
    digest: str = ""
    url: str = ""  # an index's download, or the repository of a plugin that is kept outside its marketplace
    format: str = ""  # for an index: skill-md, archive or files
    files: tuple[str, ...] = ()  # for the format `files`


class Offer(NamedTuple):
    skill: Skill  # in a listing its name is unique: a namesake is QUALIFIER:NAME, with the qualifier in `plugin`
    pin: Pin
    plugin: str = ""  # the marketplace's plugin that it belongs to

    @property
    def name(self) -> str:
        return self.skill.name.removeprefix(f"{self.skill.plugin}:") if self.skill.plugin else self.skill.name


class Found(NamedTuple):
    offers: list[Offer]
    refused: dict[str, str]  # by name, why an entry is not offered


class Listing(NamedTuple):
    source: Source  # with its `page` split into a ref and a folder
    offers: list[Offer]
    copies: list[Offer]  # not offered, since an offer stands for each
    refused: dict[str, str]
    by_name: dict[str, "Listing"]  # by the name that skills give themselves, with its case folded

    def named(self, name: str) -> "Listing":
        """The part for one name, so that going through all the names takes linear time."""
        return self.by_name.get(name.casefold()) or self._replace(offers=[], copies=[])

    def left_out(self) -> str:
        parts = [f"{name[:80]}: {cause[:500]}" for name, cause in self.refused.items()]
        return f"left out {some_of(parts, separator='; ')}" if parts else ""
