"""Writing the registry's files."""

import os

from forge_skills.core.errors import WriteRefused
from forge_skills.core.files import reason, require_inside, write_atomically
from forge_skills.core.model import Catalog
from forge_skills.core.text import decode
from forge_skills.registry import document
from forge_skills.registry.layout import FORMAT, IGNORE, LOCAL, REGISTRY, forge_path, stored


def write_registry(
    catalog: Catalog, project: str, *, team: bool, force: bool, was_ours: bool
) -> tuple[dict[str, bytes | None], bool, int]:
    """Write the files whose bytes differ. Return each file's bytes, whether any changed, and the foreign rows lost."""
    require_inside(os.path.join(project, ".forge"), project)
    if os.path.realpath(os.path.join(project, ".forge")) == project:  # its .gitignore would be the project's own
        raise WriteRefused(f"{os.path.join(project, '.forge')} is a link to the project. Replace it with a folder.")
    before = {name: stored(project, name) for name in (IGNORE, LOCAL, REGISTRY)}  # ignored first, then written
    old_text = decode(before[REGISTRY] or b"")
    if not force and (document.format_of(old_text) or 0) > FORMAT:
        raise WriteRefused(f"A newer forge wrote {forge_path(project, REGISTRY)}. Upgrade forge, or pass --force.")

    texts = document.render_files(catalog, project, team=team)
    after = before | {name: text.encode() for name, text in texts.items()}
    if team:
        after[IGNORE] = _ignoring_local(before[IGNORE] or b"")
        if old_text == texts[REGISTRY] and not force:
            after[REGISTRY] = before[REGISTRY]  # where git checks out CRLF, writing LF would show as a change
    elif document.format_of(decode(before[LOCAL] or b"")):
        after[LOCAL] = None  # left over from team mode
    for name, data in after.items():
        path = forge_path(project, name)
        try:
            if data != before[name]:
                os.unlink(path) if data is None else write_atomically(path, data)
        except OSError as error:
            raise WriteRefused(
                f"Cannot write {path}: {reason(error)}. Make .forge a folder you can write to."
            ) from error
    foreign = 0 if team or was_ours else _personal_rows_lost(old_text, texts[REGISTRY], catalog)
    return after, after != before, foreign


def _ignoring_local(rules: bytes) -> bytes:
    if {LOCAL, f"/{LOCAL}"} & set(decode(rules).split()):
        return rules
    return rules + (b"\n" if rules and not rules.endswith(b"\n") else b"") + f"/{LOCAL}\n".encode()


def _personal_rows_lost(old: str, new: str, catalog: Catalog) -> int:
    if old == new or not old:
        return 0
    gone = set(document.table_lines(old)) - set(document.table_lines(new))
    names = {skill.name for skill in catalog.skills}
    return sum(document.is_personal(row) and row[0] not in names for row in document.read_rows(gone)) if gone else 0
