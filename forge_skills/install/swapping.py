"""Changing one skill's folder and its lock entry together. `recovery` says what a kill at each step leaves."""

import os

from forge_skills.core.errors import WriteRefused
from forge_skills.core.files import reason
from forge_skills.core.workspace import Workspace
from forge_skills.install.installed import present_hashes, skill_folder
from forge_skills.install.lockfile import Entry, lock_path, lock_with
from forge_skills.install.recovery import LOCK, NEW, OLD, journal, refreshed
from forge_skills.install.staging import JOURNAL, Stage
from forge_skills.install.tree import Tree


def swap(workspace: Workspace, name: str, entry: Entry | None, tree: Tree | None, seen: dict[str, str]) -> list[str]:
    """Within `changing`, give a skill this entry and these files; None for both removes it. Return warnings.

    `seen` has the hashes of the files that the caller found in the folder, and is willing to lose.
    """
    project = workspace.require_project()
    target, lock = skill_folder(project, name), lock_with(project, name, entry)
    try:
        with Stage(project) as stage:
            new = None if tree is None else stage.put(NEW, tree)
            new_lock = None if lock is None else stage.put(LOCK, lock)
            stage.put(JOURNAL, journal(name, entry))
            if os.path.lexists(target):
                stage.move(target, old := os.path.join(stage.folder, OLD))
                if present_hashes(old, seen) != seen:  # editors and agents do not wait for their turn
                    raise WriteRefused(f"{target} was edited just now, so it was left alone. Run the command again.")
            if new:
                stage.move(new, target)
            try:
                if new_lock:
                    os.replace(new_lock, lock_path(project))
            finally:
                if not (new_lock and os.path.exists(new_lock)):  # Ctrl-C may come just after the rename
                    stage.commit()
            return refreshed(workspace)
    except OSError as error:
        raise WriteRefused(f"Cannot change {target}: {reason(error)}. Check permissions and free space.") from error
