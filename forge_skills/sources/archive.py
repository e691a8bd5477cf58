"""A skill that comes as a tar.gz or zip archive. Nothing in it touches the disk until all of it has passed."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from forge_skills.sources.paths import check_path, check_paths
from forge_skills.sources.records import Refused
from forge_skills.sources.tree import MAX_BYTES, MAX_FILES, Tree, check_size, read_tree

_MAX_TAR_BYTES = MAX_BYTES + MAX_FILES * 4096  # the files, with room for their headers and padding
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)


class _Member(NamedTuple):
    name: str
    size: int
    mode: int
    content: IO[bytes]  # of a link, its target


def unpack(archive: bytes) -> Tree:
    files: dict[str, tuple[int, bytes]] = {}
    size = 0
    try:
        members = _zip_members(archive) if archive.startswith(b"PK") else _tar_members(archive)
        for count, member in enumerate(members, 1):
            size += max(member.size, 0)
            check_size(count, size)
            files[member.name.removeprefix("./")] = member.mode, member.content.read(member.size)
        check_paths(files)  # so no path leaves the folder, and nothing is written through a link
        return _extracted(files)
    except _DAMAGE as error:
        raise Refused("the archive is not a sound tar.gz or zip file") from error


def _extracted(files: dict[str, tuple[int, bytes]]) -> Tree:
    with TemporaryDirectory(prefix="forge-") as temporary:
        top = Path(temporary).resolve()
        for name, (mode, data) in files.items():
            if name.startswith("__MACOSX/"):
                continue
            path = top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                path.symlink_to(data.decode())
            else:
                path.write_bytes(data)
                path.chmod(0o600 | mode & 0o100)
        children = list(top.iterdir())
        if len(children) == 1 and children[0].is_dir() and not children[0].is_symlink():
            top = children[0]  # packed with its folder, as `tar czf a.tgz a` does
        return read_tree(top, top)


def _tar_members(data: bytes) -> Iterator[_Member]:
    if data.startswith(b"\x1f\x8b"):
        # tarfile reads long names and other headers whole, so the limit has to come before it.
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MAX_TAR_BYTES + 1)
    if len(data) > _MAX_TAR_BYTES:
        check_size(1, len(data))
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for entry in archive:
            target = entry.linkname
            if entry.islnk():  # a hard link's target is spelled from the archive's top
                target = "../" * entry.name.removeprefix("./").count("/") + check_path(target.removeprefix("./"))
            if entry.issym() or entry.islnk():
                yield _Member(entry.name, len(target.encode()), stat.S_IFLNK, io.BytesIO(target.encode()))
            elif entry.isreg() and (file := archive.extractfile(entry)):
                yield _Member(entry.name, entry.size, entry.mode & 0o777, file)
            elif not entry.isdir():
                raise Refused(f"the archive entry {entry.name!r} is not a regular file")


def _zip_members(data: bytes) -> Iterator[_Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack unbounded
                raise Refused(f"the archive entry {entry.filename!r} is compressed by a method other than deflate")
            if not entry.filename.endswith("/"):
                yield _Member(entry.filename, entry.file_size, entry.external_attr >> 16, archive.open(entry))
