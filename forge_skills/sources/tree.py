"""Reading one skill's files from a folder, within limits and without leaving that folder."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from ..files import read_bytes, real_path
from .paths import check_path, check_paths, is_git_folder
from .records import Refused

Tree = dict[str, bytes]  # by relative path, with forward slashes
MAX_BYTES = 50 * 2**20
MAX_FILES = 5000


class Executable(bytes):
    """The bytes of a file that has its executable bit set."""


def sha256(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def check_size(files: int, size: int) -> None:
    if files > MAX_FILES:
        raise Refused(f"it has more than {MAX_FILES:,} files")
    if size > MAX_BYTES:
        raise Refused(f"it is larger than {MAX_BYTES // 2**20} MiB unpacked")


def is_litter(path: str) -> bool:
    """Whether Python or a file manager drops such a file by itself."""
    folder, _, name = path.rpartition("/")
    return name in (".DS_Store", "Thumbs.db") or (name.endswith(".pyc") and folder.endswith("__pycache__"))


def read_tree(skill: Path, top: Path, keeps: Callable[[str, Path], bool]) -> Tree:
    """The files of a skill's folder, or a lone file as SKILL.md. Both paths are real.

    A link becomes a copy, since links do not survive every checkout, and must stay in `top`. `keeps` is asked about
    each file, folder and link, with its name in the skill and its path on disk.
    """
    tree: Tree = {}
    size = 0
    pending = [("SKILL.md" if skill.is_file() else "", skill)]
    for name, path in pending:
        if name and (is_git_folder(path.name) or not keeps(name, path)):
            continue
        if path.is_symlink():
            pending.append((name, _target(name, path, skill, top)))
        elif path.is_dir():
            prefix = f"{check_path(name)}/" if name else ""
            pending += [(prefix + child.name, child) for child in sorted(path.iterdir())]
        else:
            status = path.stat()
            size += status.st_size
            check_size(len(tree) + 1, size)
            data = read_bytes(path, MAX_BYTES)
            tree[name] = Executable(data) if status.st_mode & 0o100 else data
        check_size(len(pending) // 3, size)  # links can multiply folders that hold no file
    check_paths(tree)
    return tree


def _target(name: str, link: Path, skill: Path, top: Path) -> Path:
    target = Path(real_path(link))
    if not link.exists():
        raise Refused(f"the link {name!r} leads nowhere")
    if not target.is_relative_to(top) or any(map(is_git_folder, target.relative_to(top).parts)):
        raise Refused(f"the link {name!r} leads outside the source")
    if link.is_relative_to(target) or skill.is_relative_to(target):
        raise Refused(f"the link {name!r} leads to a folder that holds it")
    return target
