"""Index coding agents' skills, and pick the ones that a task needs. See docs/library.md."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "Catalog",
    "Delegation",
    "ForgeError",
    "Loaded",
    "Match",
    "Problem",
    "Refreshed",
    "Skill",
    "check",
    "delegate",
    "list_skills",
    "load",
    "refresh",
    "scan_folder",
]

if TYPE_CHECKING:
    from forge_skills.api import (
        Catalog,
        Delegation,
        ForgeError,
        Loaded,
        Match,
        Problem,
        Refreshed,
        Skill,
        check,
        delegate,
        list_skills,
        load,
        refresh,
        scan_folder,
    )
else:

    def __getattr__(name: str) -> object:
        # Every command imports this package, and none needs all of it.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from forge_skills import api

        return getattr(api, name)
