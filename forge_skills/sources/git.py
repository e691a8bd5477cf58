"""A git source: finding the commit that its ref stands for, and checking that commit out in the cache."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import store
from ..files import content, remove_tree
from ..git import run_git
from ..programs import Stopped
from ..storage import evict
from ..text import decode, one_line
from .addresses import GIT_SCHEMES, check_git, is_commit, scrub, without_secrets
from .parallel import run_until
from .paths import check_path, folded
from .records import Refused, Source

# What a surrounding git hook exports would aim these commands at the user's own repository.
_DROPPED = """GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR
    GIT_NAMESPACE GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_QUARANTINE_PATH SSH_ASKPASS""".split()  # noqa: SIM905
# The files must have the commit's own bytes on every machine, and no filter may run.
_ATTRIBUTES = "* -text -eol -ident -filter -working-tree-encoding\n"
_LINK, _SUBMODULE = "120000", "160000"
_LOCAL_TIMEOUT = 120  # seconds, for a command that needs no network
_FETCH_TIMEOUTS = 12
_OLD_COPY_SECONDS = 3600  # another run may still be reading an earlier commit
_MAX_BYTES = 2**30
_MAX_FILES = 200_000
_TOO_LARGE = f"the repository is larger than {_MAX_BYTES // 2**30} GiB or {_MAX_FILES:,} files"


class GitFailed(Refused):
    """Git ran to its end, and reported an error."""


def resolve(source: Source) -> tuple[Source, str]:
    """The source with its `page` split into a ref and a folder, and the commit that its ref stands for now."""
    check_git(source.location, source.ref)
    if is_commit(source.ref):
        return source, source.ref
    nowhere = Path(store.folder("git", ""), "none")  # listing refs needs no repository
    command = ("ls-remote", "--", source.location, "HEAD", "refs/heads/*", "refs/tags/*", source.ref or "HEAD")
    output = _git(nowhere, *command, address=source.location, timeout=source.timeout)
    refs = {name: commit for commit, name in re.findall(r"(?m)^([0-9a-f]+)\t(.+)", output)}
    if source.page:
        source = _split_page(source, refs)
    if commit := _commit_of(source.ref or "HEAD", refs):
        return source, commit
    if not source.named_in and "#" in source.name and "HEAD" in refs and _is_heading(source, refs["HEAD"]):
        return source._replace(ref="", name=source.name.partition("#")[0]), refs["HEAD"]
    raise Refused(f"it has no branch or tag {source.ref or 'HEAD'}; a commit must be given in full")


def _commit_of(ref: str, refs: dict[str, str]) -> str | None:
    for name in ref, f"refs/heads/{ref}", f"refs/tags/{ref}":
        if name in refs:
            return refs.get(f"{name}^{{}}", refs[name])  # the first is an annotated tag's commit
    return ref if is_commit(ref) else None


def _split_page(source: Source, refs: dict[str, str]) -> Source:
    """A ref may have slashes too, so only the repository knows where it ends."""
    parts = source.page.split("/")
    length = len(parts)
    while length > 1 and not _commit_of("/".join(parts[:length]), refs):
        length -= 1
    ref, folder = "/".join(parts[:length]), "/".join(parts[length:])
    if folder and check_path(folder) and parts[-1].lower() == "skill.md":
        folder = folder.rpartition("/")[0] or "."
    return source._replace(ref="" if ref == "HEAD" else ref, folder=folder, page="")


def _is_heading(source: Source, head: str) -> bool:
    """Whether what follows the # of a browser's address is a heading of the README, rather than a mistyped ref."""
    top, _ = check_out(source.location, head, source.timeout)
    readme = decode(content(top / "README.md"))
    headings = re.findall(r"(?m)^#(.*)", re.sub(r"[^\w\n#]", "", readme).lower())
    return source.ref.replace("-", "").lower() in [heading.strip("#") for heading in headings]


@cache  # a command may install thousands of one commit's skills
def check_out(address: str, commit: str, timeout: float) -> tuple[Path, dict[str, str]]:
    """The folder with a commit's files, and by path why what lies there is not what the commit means."""
    check_git(address)
    shown = without_secrets(address)
    parent = Path(store.folder("git", shown))
    # A skill at the top that declares no name takes its folder's, so that is the repository's.
    last_part = re.split(r"[/\\:]", shown.removesuffix(".git").rstrip("/\\"))[-1]
    name = re.sub(r"[^\w-]+", "-", last_part)[:64] or "skill"
    folder = parent / commit
    if folder.exists():
        with suppress(GitFailed, OSError):
            os.utime(folder)
            return _verified(folder, name, commit)
        remove_tree(folder)
    with TemporaryDirectory(dir=parent, prefix="draft-", ignore_cleanup_errors=True) as draft:
        repository = Path(draft, "new", "checkout.git")
        (repository.parent / name).mkdir(parents=True)
        _fetch(address, commit, repository, timeout * _FETCH_TIMEOUTS)
        _modes(repository, commit)  # refuses what is too large to check out, or is no longer there
        _git(repository, f"--work-tree={name}", "read-tree", "--reset", "-u", "--no-sparse-checkout", commit)
        with suppress(OSError):  # another run got there first
            repository.parent.rename(folder)
    evict(str(parent), max_seconds=_OLD_COPY_SECONDS)
    return _verified(folder, name, commit)


def _fetch(address: str, commit: str, repository: Path, timeout: float) -> None:
    algorithm = "sha256" if len(commit) == 64 else "sha1"  # the source's, whatever this git's default is
    _git(repository, "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
    (repository / "info").mkdir(exist_ok=True)
    (repository / "info/attributes").write_text(_ATTRIBUTES)

    def check_size(*_: int) -> None:
        with suppress(OSError):  # git has just renamed a file
            if sum(path.stat().st_size for path in (repository / "objects").rglob("*")) > _MAX_BYTES:
                raise Refused(_TOO_LARGE)

    def fetch(*arguments: str) -> None:  # FETCH_HEAD would hold the address
        command = ("-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *arguments)
        run_until(lambda: _git(repository, *command, address=address, timeout=timeout), progress=check_size)

    try:
        fetch("--depth=1", "--", address, commit)
    except GitFailed:  # a plain file server hands out only whole histories, and some servers only the tips of refs
        fetch("--", address, "HEAD", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


def _modes(repository: Path, commit: str) -> dict[str, str]:
    modes = {}
    total = 0
    for line in _git(repository, "ls-tree", "-r", "-l", "-z", commit).split("\0")[:-1]:
        details, _, path = line.partition("\t")
        modes[path], _, _, size = details.split()
        total += int(size) if size.isdigit() else 0
        if total > _MAX_BYTES or len(modes) > _MAX_FILES:
            raise Refused(_TOO_LARGE)
    return modes


def _verified(folder: Path, name: str, commit: str) -> tuple[Path, dict[str, str]]:
    """Raises GitFailed if the cached files are no longer the commit's."""
    repository, top = folder / "checkout.git", folder / name
    unusable = {}
    spellings: dict[str, str] = {}
    for path, mode in _modes(repository, commit).items():
        if mode == _SUBMODULE:
            unusable[path] = "a submodule is not read; use its own repository as a source"
        elif mode == _LINK and not (top / path).is_symlink():
            unusable[path] = "git cannot make links here"
        elif (other := spellings.setdefault(folded(path), path)) != path:
            unusable[path] = unusable[other] = "two paths are one file on macOS and Windows"
    changed = _git(repository, f"--work-tree={name}", "ls-files", "-z", "--modified", "--others").split("\0")[:-1]
    if not unusable.keys() >= set(changed):
        raise GitFailed("its copy in the cache differs from the commit")
    return top, unusable


def _git(repository: Path, *arguments: str, address: str = "", timeout: float = _LOCAL_TIMEOUT) -> str:
    """Run a command on a bare `repository`, which need not exist, from the folder above it. Return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    environment["GIT_DIR"] = str(repository)  # so that no configuration is read from the project, which is not trusted
    allowed = os.environ.get("GIT_ALLOW_PROTOCOL", ":".join(GIT_SCHEMES)).split(":")
    environment["GIT_ALLOW_PROTOCOL"] = ":".join(scheme for scheme in GIT_SCHEMES if scheme in allowed)
    try:
        done = run_git(arguments, str(repository.parent), environment, timeout=timeout)
    except Stopped as error:
        raise Refused(str(error)) from error
    if done.returncode == 0:
        return os.fsdecode(done.stdout)
    cause = re.search(r"(?im)^(?!warning|hint)(?:fatal: )?(\S.*)", scrub(decode(done.stderr), address))
    raise GitFailed(f"git failed: {one_line(cause[1])[:300].rstrip('.') if cause else 'no reason given'}")
