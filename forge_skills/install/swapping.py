"""Changing one skill's folder and its lock entry together. `recovery` says what a kill at each step leaves."""

import os

from forge_skills.core.errors import WriteRefused
from forge_skills.core.files import reason
from forge_skills.core.workspace import Workspace
from forge_skills.install.installed import skill_folder
from forge_skills.install.lockfile import Entry, lock_path, lock_with
from forge_skills.install.recovery import LOCK, NEW, OLD, journal, refreshed
from forge_skills.install.staging import JOURNAL, Stage
from forge_skills.install.tree import Tree


def swap(workspace: Workspace, name: str, entry: Entry | None, tree: Tree | None) -> list[str]:
    """Within `changing`, give a skill this entry and these files; None for both removes it. Return warnings."""
    project = workspace.require_project()
    target, lock = skill_folder(project, name), lock_with(project, name, entry)
    try:
        with Stage(project) as stage:
            new = None if tree is None else stage.put(NEW, tree)
            new_lock = None if lock is None else stage.put(LOCK, lock)
            stage.put(JOURNAL, journal(name, entry))
            if os.path.lexists(target):
                stage.move(target, os.path.join(stage.folder, OLD))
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
