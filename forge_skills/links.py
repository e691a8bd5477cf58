"""Following a path's links one by one, to learn where it leads and which links lead there.

Use this in place of os.path.realpath, which a clone can crash with a long chain of links, or stall with a winding one.
"""

import os

from forge_skills.files import NOWHERE

MAX_DETOUR = 128  # names in the targets of one path's links, where each link counts for two more


class Route:
    """A plain class, since every hook imports this and a named tuple is slow to define."""

    __slots__ = ("detour", "links", "real")

    def __init__(self, real: str, links: frozenset[str] = frozenset(), detour: int = 0) -> None:
        self.real = real  # NOWHERE if the links loop, or are past the limit
        self.links = links  # each one on the way, under its folder's real path
        self.detour = detour


class Links:
    """Reads each link once, since thousands of paths may share a chain of them."""

    def __init__(self) -> None:
        self._routes: dict[str, Route] = {}
        self._targets: dict[str, str] = {}

    def route(self, path: str) -> Route:
        """`path` is absolute, and need not exist."""
        if path not in self._routes:
            folder, name = os.path.split(path)
            if folder not in self._routes:
                self._routes[folder] = self._follow(Route(""), folder)
            self._routes[path] = self._follow(self._routes[folder], name)
        return self._routes[path]

    def real_path(self, path: str) -> str:
        real = self.route(path).real
        if os.name == "nt" and real != NOWHERE:
            return os.path.realpath(path)  # which also spells out short names and mapped drives
        return real

    def _follow(self, start: Route, path: str) -> Route:
        if start.real == NOWHERE:
            return start
        links, detour = start.links, start.detour
        real, ahead = _steps(start.real, path)
        while ahead:
            name = ahead.pop()
            if name == "..":
                real = os.path.dirname(real)
            elif name not in ("", "."):
                step = real.rstrip(os.sep) + os.sep + name
                if not (target := self._target(step)):
                    real = step
                    continue
                links |= {step}
                detour += target.count(os.sep) + 3
                if detour > MAX_DETOUR:
                    return Route(NOWHERE, links)
                real, names = _steps(real, target)
                ahead += names
        return Route(real, links, detour)

    def _target(self, path: str) -> str:
        """Empty for what is no link."""
        if path not in self._targets:
            try:
                self._targets[path] = os.readlink(path)
            except (OSError, ValueError):
                self._targets[path] = ""
        return self._targets[path]


def _steps(folder: str, path: str) -> tuple[str, list[str]]:
    """Where a path that is read in `folder` starts, and its names, the last one first."""
    drive, names = os.path.splitdrive(path.removeprefix("\\\\?\\").replace("/", os.sep))
    start = drive + os.sep if drive or names.startswith(os.sep) else folder
    return start, names.split(os.sep)[::-1]
