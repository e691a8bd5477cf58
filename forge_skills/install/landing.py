"""The one way that new skills and agents reach a project: validate, stage, rename, refresh."""

import os
from collections.abc import Mapping
from contextlib import suppress

from forge_skills.core.errors import WriteRefused
from forge_skills.core.files import reason, require_inside
from forge_skills.core.workspace import Workspace
from forge_skills.install.paths import Refused, check_paths
from forge_skills.install.recovery import changing, refreshed
from forge_skills.install.staging import Content, Stage, require_free


def land(workspace: Workspace, targets: Mapping[str, Content]) -> list[str]:
    """Create every target or none, then refresh the registry. Return warnings.

    A key is an absolute path in the project. A value is a file's bytes, or a folder as bytes by relative path.
    """
    project = workspace.require_project()
    with changing(workspace):
        for path, content in targets.items():
            require_inside(path, project)
            require_free(path)
            try:
                check_paths(() if isinstance(content, bytes) else content)
            except Refused as error:
                raise WriteRefused(f"Cannot write {path}: {error}. Rename that file.") from error
        path = os.path.join(project, ".forge")
        try:
            with Stage(project) as stage:
                staged = [stage.put(str(slot), content) for slot, content in enumerate(targets.values())]
                for source, path in zip(staged, targets, strict=True):
                    stage.move(source, path)
                stage.commit()
                with suppress(KeyboardInterrupt):  # too late to stop: the caller must hear that the files landed
                    return refreshed(workspace)
                return []
        except OSError as error:
            raise WriteRefused(f"Cannot write {path}: {reason(error)}. Check permissions and free space.") from error
