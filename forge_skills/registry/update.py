"""Which rows go in which registry, writing them, and what the user must be told."""

import os
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from .. import store
from ..errors import WriteRefused
from ..files import content, forge_path, is_below, real_path, write_own
from ..git import ask_for_paths
from ..install.locked import installed_folder, kept_path, lock_path, locked_skills
from ..places import portable
from ..settings import Workspace
from ..skills.collect import Collection
from ..skills.model import NO_GIT, Catalog
from ..skills.reading import Reader, read_file
from ..skills.roots import project_roots
from ..text import counted, decode, one_line, visible
from ..tracked import not_checked_out
from . import LOCAL, LOCAL_IGNORE, OLD_LOCAL, REGISTRY, document
from .document import Row, rows_of
from .refresh import Files

_NO_GIT = f"{NO_GIT}, so .forge/{REGISTRY} is left as it is. Check that `git status` works here."


class Update:
    def __init__(self, workspace: Workspace, catalog: Catalog, files: Files) -> None:
        self._workspace, self._project = workspace, workspace.require_project()
        self._is_inline = workspace.settings.inline_globals
        self._collection = Collection(Reader())
        self._checkout = self._collection.walk.checkout(self._project)
        self._locked = locked_skills(self._project)
        self._whole = rows_of(catalog, self._project)
        self._old_text = decode(files[REGISTRY] or b"")
        self.files = dict(files)  # as they are on disk
        self.rows: list[Row] = []  # of the registry to commit
        self.notes: list[str] = []  # what holds until the user acts
        self.news: list[str] = []  # what this run did
        self._note([folder for folder in self._locked or () if not os.path.exists(folder)], "not installed")

    def stamps(self) -> store.Stamps:
        """Of what counts here, and not to a scan."""
        if self._checkout.has_failed:
            return {self._project: store.UNTRUSTED}
        return self._collection.git_stamps() | {lock_path(self._project): store.stamp(lock_path(self._project))}

    def choose_rows(self) -> None:
        """What git would commit. A row stays while a teammate has its file and this checkout lacks it."""
        if self._is_inline:
            self.rows = self._whole
            return
        roots = project_roots(self._workspace._replace(personal=False))
        found = rows_of(self._collection.catalog(roots, with_subagents=True), self._project)
        found = list(map(self._without_edits, found))
        stale = {row for row in found if self._is_not_as_locked(row)}
        rows = {(row.name, row.scope): row for row in found if row not in stale}
        others = [row for row in document.compare(self._old_text, list(rows.values()))[1] if not row.is_personal]
        missing = not_checked_out(self._project) if others and self._checkout.top else set()
        with document.time_limit():
            for row in others:
                if self._is_not_as_locked(row):
                    stale.add(row)
                path = Path(self._real(row))
                if row in stale or str(path) in missing or not missing.isdisjoint(map(str, path.parents)):
                    rows[row.name, row.scope] = row
        self.rows = sorted(rows.values())
        self._note({row.path for row in stale if os.path.exists(self._real(row))}, "not as .forge/skills.lock says")
        if self._checkout.has_failed:
            self.notes.append(_NO_GIT)

    def _without_edits(self, row: Row) -> Row:
        """Teammates restore an ignored skill as it is pinned, and `install` has kept that version."""
        if not self._locked or not self._is_edited(path := self._real(row)):
            return row
        return row._replace(description=one_line(read_file(kept_path(self._checkout.locked_files[path])).description))

    def _is_edited(self, path: str) -> bool:
        pinned = self._checkout.locked_files.get(path)
        if not pinned or not os.path.exists(path) or self._checkout.would_commit(path):
            return False
        return os.path.exists(kept_path(pinned)) and not os.path.exists(kept_path(sha256(content(path)).hexdigest()))

    def _is_not_as_locked(self, row: Row) -> bool:
        """Whether the lock file pins a row's file, which git does not bring, and it is absent or differs."""
        if self._locked == {} or not is_below(path := self._real(row), installed_folder(self._project)):
            return False
        if self._is_edited(path) or (os.path.exists(path) and self._checkout.would_commit(path)):
            return False
        if self._locked is None:  # damaged, so nobody can say what it pins
            return True
        pinned = self._checkout.locked_files.get(path)
        return pinned is not None and pinned != f"sha256:{sha256(content(path)).hexdigest()}"

    def _real(self, row: Row) -> str:
        return real_path(os.path.join(self._project, row.path))

    def _note(self, paths: Iterable[str], state: str) -> None:
        """A note reaches a model, so a repository's names are few and short in it."""
        if names := sorted(visible(portable(path, self._project))[:100] for path in paths):
            others = f" and {len(names) - 1} more are" if names[1:] else " is"
            self.notes.append(f"The locked skill {names[0]}{others} {state}. Run `forge skill restore`.")

    def differences(self) -> list[str]:
        if self.files[REGISTRY] is None:
            return [f"missing: .forge/{REGISTRY}"]
        self.choose_rows()
        found = document.differences(self._old_text, self.rows)
        return [*found, f"uncertain: {NO_GIT}"] if found and self._checkout.has_failed else found

    def write(self, *, force: bool, unasked: bool) -> None:
        if not force and (document.format_of(self._old_text) or 0) > document.FORMAT:
            path = forge_path(self._project, REGISTRY)
            raise WriteRefused(f"A newer forge wrote {path}. Upgrade forge, or pass --force.")
        if self.files[REGISTRY] is not None or not unasked:
            self.choose_rows()
            if not self._checkout.has_failed:  # a guess could publish an ignored skill
                self._write_shared(force=force, unasked=unasked)
        if self.files[REGISTRY] is None or self._checkout.has_failed or not set(self.rows).issuperset(self._whole):
            self._write_local()
        else:
            self._replace(LOCAL, None)
        if document.format_of(decode(self.files[OLD_LOCAL] or b"")):
            self._replace(OLD_LOCAL, None)

    def _write_shared(self, *, force: bool, unasked: bool) -> None:
        is_shared = not self._is_inline
        has_pointer = (LOCAL in self._old_text) == is_shared  # an earlier release's names another file
        # A formatter, or git with its line ends, would only change back what differs in layout alone.
        if not force and (has_pointer or unasked) and document.has_rows(self._old_text, self.rows):
            return
        self._replace(REGISTRY, document.render(self.rows, is_shared=is_shared).encode())
        ignored = {row.name for row in self._whole} - {row.name for row in self.rows}
        gone = [row for row in document.compare(self._old_text, self.rows)[1] if row.is_personal or row.name in ignored]
        if gone and is_shared:
            self.news.append(
                f"Removed {counted(len(gone), 'personal row')} from .forge/{REGISTRY}. "
                "If that file was ever committed, git's history may still have them."
            )

    def _write_local(self) -> None:
        folder = forge_path(self._project, os.path.dirname(LOCAL))
        if os.path.islink(folder):
            raise WriteRefused(f"{folder} is a link, so git might see your own skills there. Remove it.")
        rules = self.files[LOCAL_IGNORE] or b""
        if rules.splitlines()[-1:] != [b"*"]:  # the last line has the last word
            self._replace(LOCAL_IGNORE, rules + b"\n*\n" if rules else b"*\n")
        if document.has_rows(decode(self.files[LOCAL] or b""), self._whole):
            return
        if self._checkout.top and ask_for_paths(real_path(folder), "ls-files", "--", f":(icase){REGISTRY}"):
            raise WriteRefused(f"git tracks .forge/{LOCAL}, which is for your own skills. Run `git rm --cached` on it.")
        self._replace(LOCAL, document.render(self._whole, is_shared=False).encode())

    def _replace(self, name: str, data: bytes | None) -> None:
        if data != self.files[name]:
            write_own(forge_path(self._project, name), self._project, data)
            self.files[name] = data
