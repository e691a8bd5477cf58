"""One version of a skill, known by the hash of each of its files."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from forge_skills.install.locked import Hashes
from forge_skills.sources.tree import Executable, Tree, sha256


class Version(NamedTuple):
    files: Hashes
    executable: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        lines = [f"{self.files[path]} {path}\n" for path in sorted(self.files)]
        return sha256(os.fsencode("".join(lines)))

    def is_same(self, other: "Version") -> bool:
        return self.files == other.files and (self.executable == other.executable or os.name == "nt")


def version_of(tree: Tree) -> Version:
    files = {path: sha256(tree[path]) for path in sorted(tree)}
    return Version(files, tuple(path for path in files if isinstance(tree[path], Executable)))


def line_end_forms(data: bytes) -> Iterator[bytes]:
    """A file as it is, and as it may have been before git converted its line ends."""
    yield data
    plain = data.replace(b"\r\n", b"\n")
    yield plain
    yield plain.replace(b"\n", b"\r\n")


def marked(data: bytes, *, is_executable: bool) -> bytes:
    return Executable(data) if is_executable else bytes(memoryview(data))
