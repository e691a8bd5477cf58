"""Bringing the registry up to date, at almost no cost when it already is."""

import os
from codecs import BOM_UTF8
from collections.abc import Mapping
from typing import NamedTuple

from forge_skills.catalog.scan import Scanner, open_memo
from forge_skills.core import cache
from forge_skills.core.errors import WriteRefused
from forge_skills.core.files import reason, require_inside, write_atomically
from forge_skills.core.links import real_path
from forge_skills.core.model import Catalog
from forge_skills.core.settings import Workspace
from forge_skills.core.templates import template_text
from forge_skills.core.text import decode
from forge_skills.registry.layout import FORMAT, IGNORE, LOCAL, REGISTRY, TEMPLATE, forge_path, stored

Files = dict[str, bytes | None]  # bytes by file name, or None where there is no such file


class Refreshed(NamedTuple):
    catalog: Catalog
    path: str | None = None  # None where there is no project to write in
    local_path: str | None = None  # where the global rows are, in team mode
    changed: bool = False
    foreign_rows: int = 0  # global rows that were dropped and that this machine had not written
    notes: tuple[str, ...] = ()  # what the user must be told, such as a command to run


class _Record(NamedTuple):
    """What the last refresh left behind."""

    rows: object = None  # a checksum of all that decides the files' text
    checksums: Mapping[str, str | None] = {}
    notes: tuple[str, ...] = ()


def registry_notes(workspace: Workspace) -> tuple[str, ...]:
    """The notes that a refresh would give. This writes nothing."""
    from forge_skills.registry.document import survey

    if workspace.project is None:
        return ()
    return survey(workspace, decode(stored(workspace.project, REGISTRY) or b"")).notes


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
    last = _Record(*watch.last_result or ())
    files = {name: stored(project, name) for name in (IGNORE, LOCAL, REGISTRY)}  # LOCAL is ignored before it is written
    checksums = _checksums(files)
    is_untouched = not force and last.checksums == checksums
    if is_untouched and watch.result(inputs):
        return result._replace(notes=last.notes)

    from forge_skills.registry import document
    from forge_skills.registry.document import contents

    old_text = decode(files[REGISTRY] or b"")
    if not force and (document.format_of(old_text) or 0) > FORMAT:
        raise WriteRefused(f"A newer forge wrote {result.path}. Upgrade forge, or pass --force.")
    found = contents(workspace, catalog, scanner.project_part.catalog.roots, old_text, watch)
    rows = cache.digest_of((form, list(map(tuple, found.ours)), list(map(tuple, found.theirs))))
    written = files
    if not (is_untouched and rows == last.rows):
        texts = document.render_files(found.ours, found.theirs, team=team)
        written = _new_files(project, files, texts, force=force)
        if unasked and old_text and not found.is_certain:  # a guess must not dirty the tree behind the user's back
            written[REGISTRY], rows = files[REGISTRY], ""
        _write(project, {name: data for name, data in written.items() if data != files[name]})
        if old_text and not team and last.checksums.get(REGISTRY) != checksums[REGISTRY]:  # someone else wrote it
            result = result._replace(foreign_rows=document.personal_rows_lost(old_text, texts[REGISTRY], catalog))
    # What was written, not what is there now: another run may have replaced it already.
    watch.save(inputs, tuple(_Record(rows, _checksums(written), found.notes)))
    return result._replace(changed=written != files, notes=found.notes)


def _new_files(project: str, files: Files, texts: dict[str, str], *, force: bool) -> Files:
    written = files | {name: text.encode() for name, text in texts.items()}
    if LOCAL in texts:
        written[IGNORE] = _ignoring_local(forge_path(project, IGNORE), files[IGNORE])
        if not force and decode(files[REGISTRY] or b"") == texts[REGISTRY]:
            written[REGISTRY] = files[REGISTRY]  # where git checks out CRLF, writing LF would show as a change
    elif _is_registry(files[LOCAL]):
        written[LOCAL] = None  # left over from team mode
    return written


def _is_registry(data: bytes | None) -> bool:
    from forge_skills.registry.document import format_of

    return bool(data and format_of(decode(data)))


def _checksums(files: Files) -> dict[str, str | None]:
    return {name: None if data is None else cache.digest(data) for name, data in files.items()}


def _write(project: str, files: Files) -> None:
    folder = os.path.join(project, ".forge")
    require_inside(folder, project)
    if real_path(folder) == project:  # its .gitignore would be the project's own
        raise WriteRefused(f"{folder} is a link to the project. Replace it with a folder.")
    for name, data in files.items():
        try:
            if data is None:
                os.unlink(forge_path(project, name))
            else:
                write_atomically(forge_path(project, name), data)
        except OSError as error:
            message = f"Cannot write {forge_path(project, name)}: {reason(error)}."
            raise WriteRefused(f"{message} Make .forge a folder you can write to.") from error


def _ignoring_local(path: str, rules: bytes | None) -> bytes:
    """Add a line to the user's ignore rules. They stay bytes, as git reads them, so that none is lost."""
    if rules is None and os.path.isfile(path) and not os.path.islink(path):
        raise WriteRefused(f"Cannot read {path}, which must list {LOCAL}. Check its permissions and size.")
    rules = rules or b""
    if LOCAL.encode() in [line.strip().removeprefix(b"/") for line in rules.removeprefix(BOM_UTF8).splitlines()]:
        return rules
    if rules and not rules.endswith(b"\n"):
        rules += b"\n"
    return rules + f"/{LOCAL}\n".encode()
