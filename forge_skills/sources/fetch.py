"""Getting one skill's files from any type of source."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from ..files import is_inside, real_path, reason_with_path
from ..git import ask_for_paths
from ..places import is_marked
from .addresses import is_local, scheme_of
from .git import check_out
from .records import Pin, Refused, Source
from .tree import Tree, is_litter, read_tree

_SECRETS = (".env", ".env.local")  # left behind where no repository says what belongs to a skill


def fetch_skill(source: Source, pin: Pin, locked: Collection[str] = ()) -> Tree:
    """The `locked` files come even if git ignores them. The caller checks their hashes, or the source's approval."""
    try:
        if pin.type == "index":
            from .well_known import download  # slow to import

            return download(source, pin)
        if pin.type == "git":
            return _from_commit(plugin_repository(source, pin.url) if pin.url else source, pin)
        return _from_folder(Path(real_path(source.location)), pin.path, locked)
    except OSError as error:
        raise Refused(f"it cannot be read: {reason_with_path(error)}") from error


def plugin_repository(marketplace: Source, url: str) -> Source:
    if is_local(url) and not is_local(marketplace.location):
        raise Refused("a marketplace on the network points to a repository on this machine")
    if not scheme_of(url) and not Path(url).is_absolute():
        raise Refused("a plugin's repository needs a URL or an absolute path")
    return marketplace._replace(type="git", location=url, ref="", folder="")


def _from_commit(source: Source, pin: Pin) -> Tree:
    top, unusable = check_out(source.location, pin.commit, source.timeout)

    def keeps(name: str, path: Path) -> bool:
        if cause := unusable.get(path.relative_to(top).as_posix()):
            raise Refused(f"{name}: {cause}")
        return True

    return read_tree(_skill_at(top, pin.path), top, keeps)


def _from_folder(source: Path, place: str, locked: Collection[str]) -> Tree:
    skill = _skill_at(source, place)
    # A clone can name any folder as a source, so its links must not leave the clone.
    top = next(folder for folder in (skill, *skill.parents) if folder == source or is_marked(str(folder)))

    def keeps(name: str, path: Path) -> bool:
        is_kept = not is_litter(name) and not _is_ignored(path, skill)
        is_kept = is_kept or any(f"{file}/".startswith(f"{name}/") for file in locked)
        if is_kept and path.name.startswith(".") and not path.is_relative_to(skill):
            raise Refused(f"the link {name!r} leads outside the skill's folder to a hidden file")
        return is_kept

    return read_tree(skill, top, keeps)


def _skill_at(top: Path, place: str) -> Path:
    if not is_inside(top / place, top) or not (top / place).exists():
        raise Refused(f"the source has nothing at {place or '.'}, or a link there leads outside it")
    return Path(real_path(top / place))


def _is_ignored(path: Path, skill: Path) -> bool:
    """Whether the source's git ignores a path. A repository that ignores the whole skill says nothing of its files."""
    repository = next((str(above) for above in path.parents if (above / ".git").exists()), None)  # home may be one
    ignored = _ignored_in(repository) if repository else frozenset()
    cause = next((each for each in (path, *path.parents) if each in ignored), None)
    if repository is None or (cause and skill.is_relative_to(cause)):
        return path.name in _SECRETS and path.is_relative_to(skill)
    return cause is not None


@cache  # so that the skills of one listing need no process each
def _ignored_in(repository: str) -> frozenset[Path]:
    paths = ask_for_paths(repository, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    if paths is None:
        raise Refused(f"git cannot say which files it ignores; check that `git status` works in {repository}")
    return frozenset(Path(repository, path) for path in paths)
