"""Index coding agents' skills, and pick the ones that a task needs. See docs/library.md."""

# ruff: noqa: F405
from typing import TYPE_CHECKING

__version__ = "0.3.0"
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
    from .api import *  # noqa: F403
else:

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

    def __getattr__(name: str) -> object:
        # Every command imports this package, and none needs all of it.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import api

        return getattr(api, name)
