"""Turning settings, command-line words and lock entries into sources."""

import os
import posixpath
from collections.abc import Sequence
from urllib.parse import quote

from .. import places
from ..errors import ForgeError
from ..settings import Workspace
from . import addresses
from .addresses import GIT_HOSTS, expand_shorthand, is_index, scheme_of, split_page, without_secrets
from .records import Offer, Source

HOW_TO_ADD = (
    "Name a folder, a git repository or a skill server under [sources.NAME] in .forge/config.toml, or with --source:",
    "  forge skill-discover --source anthropics/skills",
)


def configured_sources(workspace: Workspace) -> dict[str, Source]:
    """The project's sources, then the user's. A relative path starts from the project, or for the user's from home."""
    settings, sources = workspace.settings, {}
    for tables, base in (settings.project_sources, workspace.project), (settings.user_sources, places.home()):
        for name, table in tables.items():
            if name not in sources and base:
                address = table.get("url") or table.get("path", "")
                read = _as_pasted if table.get("url") else make_source
                source = read(workspace, address, base, name, table.get("type", ""), table.get("ref", ""))
                is_projects = name in settings.project_sources
                sources[name] = source._replace(named_in=places.project_settings_path(base) if is_projects else "")
    return sources


def source_named(workspace: Workspace, word: str) -> Source:
    """A configured source, a path, a URL or its shorthand. A git address may end in #REF."""
    known = configured_sources(workspace)
    if word in known:
        return known[word]
    is_address = word.startswith(("-", ".", "~")) or any(mark in word for mark in "/\\:")
    if not word or not (is_address or os.path.isdir(os.path.join(workspace.start, word))):
        advice = [f"The sources are {', '.join(known)}."] if known else HOW_TO_ADD
        raise ForgeError(f"No source named {word!r}. " + "\n".join(advice))
    skill = ""
    if not os.path.isdir(os.path.join(workspace.start, word.partition("/")[0])):  # else it is a path, perhaps mistyped
        word, skill = addresses.split_skill(word)
        word = addresses.expand_typed(word)
    address, _, ref = word.partition("#")
    is_short = expand_shorthand(address) and not os.path.isdir(os.path.join(workspace.start, word))
    if not scheme_of(word) and not is_short:
        return make_source(workspace, word, workspace.start)
    is_no_ref = ref == "readme" or ref.startswith("-") or "%" in ref
    if address.startswith(GIT_HOSTS) and ("?" in address or is_no_ref):  # a browser's tab or heading
        address, ref = address.partition("?")[0], ""
    return _as_pasted(workspace, address, workspace.start, ref=ref)._replace(skill=skill)


def refuse_skill_id(workspace: Workspace, word: str) -> None:
    """Stop SOURCE/NAME where a source is wanted. Read as OWNER/REPO, it would lead to a stranger's repository."""
    known = configured_sources(workspace)
    source, _, name = word.partition("/")
    if source in known and name and word not in known and not os.path.isdir(os.path.join(workspace.start, word)):
        command = f"forge skill add {source} {name}"
        raise ForgeError(f"{source} is a source, so run `{command}`, or give the address https://github.com/{word}")


def _as_pasted(workspace: Workspace, address: str, base: str, name: str = "", kind: str = "", ref: str = "") -> Source:
    """Like `make_source`, for a shorthand or a browser's address too."""
    url = expand_shorthand(address)
    if url is None or kind not in ("", "git") or os.path.isdir(os.path.join(base, address)):
        url = address
    elif not is_index(url):
        kind = "git"
    if kind in ("", "git") and not is_index(url) and (page := split_page(url)):  # its # gives a line, and no ref
        source = make_source(workspace, page[0], base, name, "git")
        return source._replace(name=name or _typed(url, ""), page=page[1])
    return make_source(workspace, url, base, name, kind, ref)._replace(name=name or _typed(address, ref))


def id_of(source: Source, offer: Offer) -> str:
    name = offer.skill.name.replace("/", "%2F")
    if source.setting or not split_page(source.name):
        return f"{source.name}/{name}"
    if offer.pin.url:  # it is in another repository, so this one has no page for it
        return f"{_typed(source.location, source.ref)}/{name}"
    if len(offer.pin.path) <= len(source.folder) and source.folder:
        return source.name
    return f"{source.name}/{quote(posixpath.relpath(offer.pin.path or 'SKILL.md', source.folder or '.'))}"


def split_id(workspace: Workspace, skill_id: str, words: Sequence[str]) -> tuple[Source, str | None]:
    """Split SOURCE/NAME. Where `words` name one source, NAME is enough. A browser's address needs no NAME."""
    is_page = split_page(expand_shorthand(skill_id) or skill_id)
    given = [source_named(workspace, word) for word in words]
    for source in sorted((*given, *configured_sources(workspace).values()), key=lambda source: -len(source.name)):
        if skill_id.startswith(f"{source.name}/") and (source.setting or not is_page):
            return source, skill_id[len(source.name) + 1 :]
    if is_page or addresses.split_skill(skill_id)[1]:
        source = source_named(workspace, skill_id)
        if source.page or source.skill:
            return source, None
    word, _, name = skill_id.rpartition("/")
    if len(given) == 1 and not word:
        return given[0], name
    if word in ("", "local") or not name or word.endswith(":/"):
        raise ForgeError(f"{without_secrets(skill_id)!r} is not SOURCE/NAME. Copy an id from `forge skill-discover`.")
    return source_named(workspace, word), name


def make_source(workspace: Workspace, address: str, base: str, name: str = "", kind: str = "", ref: str = "") -> Source:
    location, shown = address, without_secrets(address)
    if address and not scheme_of(address) and not address.startswith("-"):
        location = os.path.normpath(os.path.join(base, os.path.expanduser(address)))
        shown = _spelled(location, address, workspace.project if base != places.home() else None)
    kind = kind or _type_of(location, ref)
    if kind == "path" and scheme_of(location) == "file":
        location = os.path.normpath(addresses.local_path(location))
    return Source(name or _typed(address, ref), kind, location, shown, ref, name, project=workspace.project or "")


def _typed(address: str, ref: str) -> str:
    return without_secrets(address).rstrip("/") + (f"#{ref}" if ref else "")


def _spelled(path: str, address: str, project: str | None) -> str:
    """A relative path stays relative, to the project, so that it holds in a teammate's checkout."""
    if project and not os.path.isabs(os.path.expanduser(address)):
        spelled = os.path.relpath(path, project).replace(os.sep, "/")
    else:
        spelled = places.portable(path, project) or "."
    is_marked = os.path.isabs(spelled) or spelled.partition("/")[0] in (".", "..", "~")
    return spelled if is_marked else f"./{spelled}"


def _type_of(location: str, ref: str) -> str:
    plain = without_secrets(location).rstrip("/")
    if ref or location.startswith("-") or plain.endswith(".git"):
        return "git"
    if addresses.is_web(location) and is_index(location):
        return "index"
    if addresses.is_web(location) and not plain.startswith(GIT_HOSTS):  # those serve no index
        return ""
    if not addresses.is_local(location):
        return "git"
    path = addresses.local_path(location) if scheme_of(location) else location
    is_bare = os.path.isfile(os.path.join(path, "HEAD")) and os.path.isdir(os.path.join(path, "objects"))
    return "git" if is_bare or (scheme_of(location) and os.path.exists(os.path.join(path, ".git"))) else "path"
