"""A skill that comes as a tar.gz or zip archive. It is unpacked in memory, so nothing in it touches the disk."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from .paths import check_paths
from .records import Refused
from .tree import MAX_BYTES, MAX_FILES, Executable, Tree, check_size

_MAX_TAR_BYTES = MAX_BYTES + MAX_FILES * 4096  # the files, with room for their headers and padding
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, KeyError)


def unpack(archive: bytes) -> Tree:
    tree: Tree = {}
    size = 0
    try:
        files = _zip_files(archive) if archive.startswith(b"PK") else _tar_files(archive)
        for count, (name, mode, file) in enumerate(files, 1):
            data = file.read(MAX_BYTES + 1 - size)
            size += len(data)
            check_size(count, size)
            if not name.startswith("__MACOSX/"):
                tree[name.removeprefix("./")] = Executable(data) if mode & 0o100 else data
    except _DAMAGE as error:
        raise Refused("the archive is not a sound tar.gz or zip file, or a link leads outside it") from error
    check_paths(tree)
    tops = {path.partition("/")[0] for path in tree}
    if len(tops) == 1 and not tops & tree.keys():  # packed with its folder, as `tar czf a.tgz a` does
        return {path.partition("/")[2]: data for path, data in tree.items()}
    return tree


def _tar_files(data: bytes) -> Iterator[tuple[str, int, IO[bytes]]]:
    if data.startswith(b"\x1f\x8b"):
        # tarfile reads long names and other headers whole, so the limit has to come before it.
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MAX_TAR_BYTES + 1)
    if len(data) > _MAX_TAR_BYTES:
        check_size(1, len(data))
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for entry in archive:
            if file := archive.extractfile(entry):  # for a link, the member that it leads to
                yield entry.name, 0 if entry.issym() else entry.mode, file
            elif not entry.isdir():
                raise Refused(f"the archive entry {entry.name!r} is not a regular file")


def _zip_files(data: bytes) -> Iterator[tuple[str, int, IO[bytes]]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            mode = entry.external_attr >> 16
            # The other methods unpack without a bound.
            if stat.S_ISLNK(mode) or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Refused(f"the archive entry {entry.filename!r} is a link, or is not compressed by deflate")
            if not entry.filename.endswith("/"):
                yield entry.filename, mode, archive.open(entry)
