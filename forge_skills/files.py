"""Bounded reads and atomic writes. All of forge's file contents pass through here."""

import errno
import os
import stat
from contextlib import suppress
from typing import Any

from .errors import WriteRefused
from .text import parse_json

AnyPath = str | os.PathLike[str]

NOWHERE = os.path.join(os.devnull, "nowhere")  # can never exist, and lies in no project
TOO_MANY_LINKS = "its links loop, or are too many"
MAX_FILE_BYTES = 8 * 2**20
_BINARY = getattr(os, "O_BINARY", 0)


class Unsuitable(OSError):
    """The file is too large, is not a regular file, or is not where it seems to be."""


def read_bytes(path: AnyPath, limit: int = MAX_FILE_BYTES) -> bytes:
    """Read a regular file of at most `limit` bytes. Anything else, such as a FIFO, raises OSError at once."""
    descriptor = os.open(path, os.O_RDONLY | _BINARY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOCTTY", 0))
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise Unsuitable(errno.EINVAL, "not a regular file", path)
        if status.st_size > limit:
            raise Unsuitable(errno.EFBIG, f"larger than {limit / 2**20:g} MiB", path)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size)
    finally:
        os.close(descriptor)


def content(path: AnyPath) -> bytes:
    """Empty for a file that cannot be read."""
    try:
        return read_bytes(path)
    except OSError:
        return b""


def read_json(path: AnyPath) -> Any:
    return parse_json(read_bytes(path))


def list_names(folder: AnyPath) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def write_atomically(path: AnyPath, data: bytes, *, mode: int | None = None, durable: bool = True) -> None:
    """Replace `path` in one step, making its folder if need be. A link at `path` is replaced, not followed.

    An existing file keeps its permissions unless `mode` is given.
    """
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    if mode is None and os.path.isfile(path) and not os.path.islink(path):
        mode = stat.S_IMODE(os.stat(path).st_mode)
    temporary = os.path.join(folder, f".{name}.{os.urandom(6).hex()}.forge-tmp")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(descriptor)
        if mode is not None:
            os.chmod(temporary, mode)
        os.replace(temporary, path)
    finally:
        remove_quietly(temporary)


def remove_quietly(path: AnyPath) -> None:
    with suppress(OSError):
        os.unlink(path)


def remove_tree(path: AnyPath) -> None:
    """Remove whatever is at `path`, read-only or not, without following links."""
    import shutil  # slow to import, and a warm run removes nothing

    if os.path.islink(path) or not os.path.isdir(path):
        remove_quietly(path)
        return
    shutil.rmtree(path, ignore_errors=True)
    for folder, folders, files in os.walk(path):  # whatever is left is read-only
        for entry in (os.path.join(folder, name) for name in ("", *folders, *files)):
            if not os.path.islink(entry):
                with suppress(OSError):
                    os.chmod(entry, stat.S_IRWXU)
    shutil.rmtree(path, ignore_errors=True)


def real_path(path: AnyPath) -> str:
    """Where a path leads, or NOWHERE. The system refuses a long chain of links before it can crash `realpath`."""
    try:
        os.stat(path)
    except ValueError:
        return NOWHERE
    except OSError as error:
        if error.errno == errno.ELOOP:
            return NOWHERE
    try:
        return os.path.realpath(path)
    except RecursionError:  # a chain behind a missing folder and `..`, which the system never reached
        return NOWHERE


def is_skill_md(path: AnyPath) -> bool:
    return os.path.basename(path).lower() == "skill.md"


def is_below(path: AnyPath, folder: AnyPath) -> bool:
    """Whether `path` is `folder` or lies in it, as spelled."""
    return os.path.normcase(f"{path}{os.sep}").startswith(os.path.normcase(folder).rstrip(os.sep) + os.sep)


def is_inside(path: AnyPath, folder: AnyPath) -> bool:
    """Whether `path` is `folder` or lies in it, once links are resolved."""
    real = real_path(path)
    return real != NOWHERE and is_below(real, real_path(folder))


def is_own(path: AnyPath, project: AnyPath) -> bool:
    """Whether a path still lies among the project's own files once links are resolved. Those in `.git` are not."""
    real, top = real_path(path), real_path(project)
    return real != NOWHERE and is_below(real, top) and ".git" not in real[len(top) :].lower().split(os.sep)


def forge_path(project: AnyPath, *names: str) -> str:
    """A path in the project's .forge folder. Open it with `read_own` or `write_own` alone."""
    return os.path.join(project, ".forge", *names)


def read_own(path: AnyPath, project: AnyPath, limit: int = MAX_FILE_BYTES) -> bytes:
    """Read a file of the project's. It may have come with a clone, so no link may lead it or its folders elsewhere."""
    if not is_own(path, project):
        raise Unsuitable(errno.EPERM, "a link leads it out of the project's own files", path)
    return read_bytes(path, limit)


def write_own(path: AnyPath, project: AnyPath, data: bytes | None) -> None:
    """Replace a file that forge keeps in a project, or with None remove it. Raises WriteRefused.

    A link in the file's place is replaced, and one that leads its folder elsewhere is refused.
    """
    folder = os.path.dirname(path)
    require_inside(folder, project)
    if real_path(folder) == real_path(project):  # its .gitignore would be the project's own
        raise WriteRefused(f"{folder} is a link to the project. Replace it with a folder.")
    try:
        if data is not None:
            write_atomically(path, data)
        elif os.path.lexists(path):
            os.unlink(path)
    except OSError as error:
        raise WriteRefused(f"Cannot write {path}: {reason(error)}. Make {folder} a folder you can write to.") from error


def require_inside(path: AnyPath, project: AnyPath) -> None:
    """Refuse a place to write that a link leads out of the project, or into its git folder."""
    if is_own(path, project):
        return
    real = real_path(path)
    fault = f"leads to {real}, outside the project's own files"
    if real == NOWHERE:
        fault = f"leads nowhere: {TOO_MANY_LINKS}"
    raise WriteRefused(f"{path} {fault}. Replace the link with a real folder or file.")


def reason_with_path(error: OSError) -> str:
    return f"{error.filename}: {reason(error)}" if error.filename else reason(error)


def reason(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]
