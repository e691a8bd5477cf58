"""Bringing the registry up to date, at almost no cost when it already is."""

import os
import stat
from codecs import BOM_UTF8
from typing import NamedTuple

from forge_skills import cache
from forge_skills.errors import WriteRefused
from forge_skills.files import forge_path, is_own, read_own, write_own
from forge_skills.registry import FORMAT, IGNORE, LOCAL, REGISTRY, TEMPLATE
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog
from forge_skills.skills.scan import Scanner, open_memo
from forge_skills.templates import template_text
from forge_skills.text import decode

_MAX_BYTES = 2**25
Files = dict[str, bytes | None]  # bytes by file name, or None where there is no such file


class Refreshed(NamedTuple):
    catalog: Catalog
    path: str | None = None  # None where there is no project to write in
    local_path: str | None = None  # where the global rows are, in team mode
    changed: bool = False
    foreign_rows: int = 0  # global rows that were dropped and that this machine had not written
    notes: tuple[str, ...] = ()  # what the user must be told, such as a command to run


def stored(project: str, name: str) -> bytes | None:
    """The bytes of one of the registry's files. A link in its place counts as no file, and is replaced."""
    path = forge_path(project, name)
    try:
        return read_own(path, project, _MAX_BYTES) if stat.S_ISREG(os.lstat(path).st_mode) else None
    except OSError:
        return None


def registry_notes(workspace: Workspace) -> tuple[str, ...]:
    """The notes that a refresh would give. This writes nothing."""
    from forge_skills.registry.contents import survey

    return survey(workspace, decode(stored(workspace.require_project(), REGISTRY) or b"")).notes


def differences(workspace: Workspace, *, force: bool = False) -> list[str]:
    """How the registry's project rows differ from the project. This writes nothing."""
    from forge_skills.registry.contents import survey
    from forge_skills.registry.document import row_differences

    data = stored(workspace.require_project(), REGISTRY)
    if data is None:
        return [f"missing: .forge/{REGISTRY}"]
    text = decode(data)
    return row_differences(text, survey(workspace, text, force=force).ours)


def refresh(
    workspace: Workspace, *, force: bool = False, unasked: bool = False, deadline: float | None = None
) -> Refreshed:
    """`force` rereads every skill. `unasked`, for hooks, leaves alone an unmarked folder with no skills of its own.

    A scan that is not done by `deadline`, a time.monotonic() value, raises OutOfTime, and the next one carries on.
    """
    scanner = Scanner()
    catalog = scanner.scan(workspace.from_top(), fresh=force, deadline=deadline)
    project, team = workspace.project, workspace.settings.team
    if project is None or (unasked and not workspace.marked and not any(s.in_repository for s in catalog.skills)):
        return Refreshed(catalog)
    result = Refreshed(catalog, forge_path(project, REGISTRY), forge_path(project, LOCAL) if team else None)

    form = (cache.code_digest("registry"), template_text(TEMPLATE), team)
    # A change that the catalog does not show, as to a shadowed skill, may still change what teammates get.
    inputs = (form, project, catalog.fingerprint, scanner.project_part.scanned_at if team else None)
    watch = open_memo(cache.project_cache(project, "registry"), deadline=deadline)
    last: tuple[str, dict[str, str | None], tuple[str, ...]] = watch.last_result or ("", {}, ())
    last_rows, last_checksums, last_notes = last
    files = {name: stored(project, name) for name in (IGNORE, LOCAL, REGISTRY)}  # LOCAL is ignored before it is written
    checksums = _checksums(files)
    is_untouched = not force and last_checksums == checksums
    if is_untouched and watch.result(inputs):
        return result._replace(notes=last_notes)

    from forge_skills.registry import document
    from forge_skills.registry.contents import contents

    old_text = decode(files[REGISTRY] or b"")
    if not force and (document.format_of(old_text) or 0) > FORMAT:
        raise WriteRefused(f"A newer forge wrote {result.path}. Upgrade forge, or pass --force.")
    found = contents(workspace, catalog, scanner.project_part.catalog.roots, old_text, watch)
    # A checksum of all that decides the files' text.
    rows = cache.digest_of((form, list(map(tuple, found.ours)), list(map(tuple, found.theirs))))
    written = files
    if not (is_untouched and rows == last_rows):
        texts = document.render_files(found.ours, found.theirs, team=team)
        written = _new_files(project, files, texts, force=force)
        if unasked and old_text and not found.is_certain:  # a guess must not dirty the tree behind the user's back
            written[REGISTRY], rows = files[REGISTRY], ""
        for name, data in written.items():
            if data != files[name]:
                write_own(forge_path(project, name), project, data)
        is_someone_elses = last_checksums.get(REGISTRY) != checksums[REGISTRY]
        if is_someone_elses and not team and old_text not in ("", texts[REGISTRY]):
            result = result._replace(foreign_rows=document.personal_rows_lost(old_text, texts[REGISTRY], catalog))
    # What was written, not what is there now: another run may have replaced it already.
    watch.save(inputs, (rows, _checksums(written), found.notes))
    return result._replace(changed=written != files, notes=found.notes)


def _new_files(project: str, files: Files, texts: dict[str, str], *, force: bool) -> Files:
    from forge_skills.registry.document import format_of, is_respaced

    written = files | {name: text.encode() for name, text in texts.items()}
    # A formatter, or git with its line ends, would only change it back.
    is_different = written[REGISTRY] != files[REGISTRY]
    if is_different and not force and is_respaced(decode(files[REGISTRY] or b""), texts[REGISTRY]):
        written[REGISTRY] = files[REGISTRY]
    if LOCAL in texts:
        written[IGNORE] = _ignoring_local(project, files[IGNORE])
    elif format_of(decode(files[LOCAL] or b"")):
        written[LOCAL] = None  # left over from team mode
    return written


def _checksums(files: Files) -> dict[str, str | None]:
    return {name: None if data is None else cache.digest(data) for name, data in files.items()}


def _ignoring_local(project: str, rules: bytes | None) -> bytes:
    """Add a line to the user's ignore rules. They stay bytes, as git reads them, so that none is lost."""
    path = forge_path(project, IGNORE)
    if rules is None and is_own(path, project) and os.path.isfile(path) and not os.path.islink(path):
        raise WriteRefused(f"Cannot read {path}, which must list {LOCAL}. Check its permissions and size.")
    rules = rules or b""
    if LOCAL.encode() in [line.strip().removeprefix(b"/") for line in rules.removeprefix(BOM_UTF8).splitlines()]:
        return rules
    if rules and not rules.endswith(b"\n"):
        rules += b"\n"
    return rules + f"/{LOCAL}\n".encode()
