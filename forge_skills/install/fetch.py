"""Getting one skill from a source, checked and ready to install."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from forge_skills.files import MAX_FILE_BYTES, is_inside
from forge_skills.install import state
from forge_skills.install.locked import lock_path
from forge_skills.install.lockfile import Entry, parse_entry
from forge_skills.install.scope import Scope
from forge_skills.install.versions import Version, line_end_forms, marked, version_of
from forge_skills.skills.collect import is_plumbing
from forge_skills.skills.model import Skill
from forge_skills.skills.parse import read_skill_file
from forge_skills.skills.walk import entry_point
from forge_skills.sources.addresses import without_secrets
from forge_skills.sources.fetch import fetch_locked_files, fetch_skill
from forge_skills.sources.paths import folder_name
from forge_skills.sources.records import Listing, Offer, Pin, Refused, Source
from forge_skills.sources.resolve import make_source
from forge_skills.sources.tree import Tree, sha256
from forge_skills.sources.trust import require_approved


class Fetched(NamedTuple):
    skill: Skill  # as its own file describes it
    tree: Tree
    entry: Entry


def fetch_offer(scope: Scope, source: Source, offer: Offer) -> Fetched:
    name, pin = offer.name, offer.pin
    target, origin = scope.folder(name), os.path.join(source.location, pin.path)
    if pin.type == "path" and (is_inside(target, origin) or is_inside(origin, target)):
        raise Refused("its folder and the place to install it overlap")
    tree = fetch_skill(source, pin)
    file = os.path.basename(offer.skill.path or "")
    if file in tree and file != entry_point(target.name, tuple(tree)):  # it is named after its old folder
        tree["SKILL.md"] = tree.pop(file)
    skill = _read(tree, name)
    if skill.internal or offer.skill.internal:
        raise Refused("its author marks it as internal")
    version = version_of(tree)
    pin = pin._replace(url=without_secrets(pin.url))
    if not pin.commit and not pin.digest:
        pin = pin._replace(digest=version.digest)
    entry = Entry(source.setting, source.type or pin.type, source.shown, source.ref, offer.skill.name, pin, version)
    return Fetched(skill, tree, parse_entry(name, entry.as_json()))  # never write what cannot be read back


def fetch_locked(source: Source, name: str, entry: Entry, at_hand: Tree, lister: Callable[[Source], Listing]) -> Tree:
    """Exactly the locked files. Whoever wrote their hashes knew the bytes, so the source needs no approval."""

    def complete(pin: Pin | None) -> Tree:
        found = fetch_locked_files(source, pin, entry.version.files) if pin else at_hand
        tree = files_of(entry.version, found)
        if lacking := entry.version.files.keys() - tree.keys():
            raise Refused(f"the source's copy of {min(lacking)} does not have the locked hash")
        return tree

    with suppress(Refused):
        return complete(None)
    try:
        return complete(entry.pin)
    except Refused:
        with suppress(Refused):  # the same files outlive a move, a rewritten history or a repacked archive
            listing = lister(source._replace(project="")).named(name)
            for offer in (*listing.offers, *listing.copies):
                with suppress(Refused):
                    return complete(offer.pin)
        require_approved(source, entry.pin)  # the cause could tell what a private folder holds
        raise


def files_of(version: Version, at_hand: Tree) -> Tree:
    """Those of a version's files that are at hand, under any name, or that forge has kept."""
    by_hash: dict[str, bytes] = {}
    for data in at_hand.values():
        by_hash |= {sha256(form): form for form in line_end_forms(data)}
    tree = {}
    for path, digest in version.files.items():
        found = by_hash[digest] if digest in by_hash else state.kept(digest)
        if found is not None:
            tree[path] = marked(found, is_executable=path in version.executable)
    return tree


def source_of(scope: Scope, entry: Entry, known: Mapping[str, Source]) -> Source:
    """The locked source, with the credentials of a setting that has its address. If the names match, its ref too."""
    locked = make_source(scope.workspace, entry.url, scope.top, entry.source, entry.type, entry.ref)
    if (named := known.get(entry.source)) and named.shown == locked.shown:
        return named._replace(type=entry.type)
    for source in known.values():
        if source.shown == entry.url:
            return locked._replace(location=source.location, named_in=source.named_in)
    return locked._replace(named_in=lock_path(scope.top))


def _read(tree: Tree, name: str) -> Skill:
    file = entry_point(folder_name(name), tuple(tree))
    if file is None:
        raise Refused("it has no SKILL.md at its top")
    if len(tree[file]) > MAX_FILE_BYTES:
        raise Refused(f"its {file} is larger than {MAX_FILE_BYTES // 2**20} MiB")
    read = read_skill_file(tree[file])
    if read.fault:
        raise Refused(f"its {file} is not a skill: {read.fault}")
    folder_name(read.name or name)
    if read.name and _loosely(read.name) != _loosely(name):
        raise Refused(f"its {file} calls it {read.name!r}, not {name!r}")
    if is_plumbing(read.name or name):
        raise Refused("its name is reserved for plumbing, so it would never be listed")
    return Skill(read.name or name, "project", read.description, None, **read.details)


def _loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
