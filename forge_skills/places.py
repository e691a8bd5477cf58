"""Where the project, the home folder, the settings and the caches are."""

import os

from .files import AnyPath, is_below

APP = "forge-skills"
DEPENDENCY_FOLDERS = frozenset({"node_modules", "bower_components", "site-packages", "__pycache__", "__macosx", "venv"})
FIXTURES = frozenset({"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__"})  # broken on purpose
_SAMPLES = FIXTURES | {"example", "examples", "samples", "templates", "assets", "references", "evals"}
_INSTALLED = frozenset({"node_modules", "bower_components", "site-packages", ".venv"})


def home() -> str:
    return os.path.abspath(os.path.expanduser("~"))


def from_variable(variable: str, *default: str) -> str:
    value = os.path.expanduser(os.environ.get(variable, ""))
    return os.path.normpath(value if os.path.isabs(value) else os.path.join(home(), *default))


def config_folder() -> str:
    return os.path.join(from_variable("XDG_CONFIG_HOME", ".config"), APP)


def user_settings_path() -> str:
    return os.path.join(config_folder(), "config.toml")


def project_settings_path(project: str) -> str:
    return os.path.join(project, ".forge", "config.toml")


def cache_folder() -> str:
    return os.path.join(from_variable("XDG_CACHE_HOME", ".cache"), APP)


def state_folder() -> str:
    return os.path.join(from_variable("XDG_STATE_HOME", ".local", "state"), APP)


def is_marked(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".forge")) or os.path.lexists(os.path.join(folder, ".git"))


def find_project(start: str) -> str | None:
    """The nearest marked folder upwards from the real path `start`, else `start`. Home and / are never projects."""
    real_home = os.path.normcase(os.path.realpath(home()))
    folder = start
    while os.path.normcase(folder) != real_home and folder != os.path.dirname(folder):
        if is_marked(folder):
            return folder
        folder = os.path.dirname(folder)
    return None if folder == start else start


def repository_top(folder: str) -> str | None:
    """The nearest folder upwards that has `.git`. A repository of dotfiles in home holds no project."""
    real_home = None
    while not os.path.lexists(os.path.join(folder, ".git")):
        real_home = real_home or os.path.realpath(home())
        folder = os.path.dirname(folder)
        if folder in (real_home, os.path.dirname(folder)):
            return None
    return folder


def is_in_dependency(path: str, project: str) -> bool:
    """Whether a path, as spelled, lies among what a package manager installs into the project."""
    return is_below(path, project) and not _INSTALLED.isdisjoint(path[len(project) :].lower().split(os.sep))


def is_sample(relative: str) -> bool:
    """Whether a folder, spelled from the project's top, lies among tests, examples or templates."""
    return not _SAMPLES.isdisjoint(relative.lower().split("/"))


def portable(path: AnyPath, project: str | None = None) -> str:
    """Spell a path relative to the project, else from `~/`, with forward slashes."""
    path = os.fspath(path)
    if project and is_below(path, project):
        path = path[len(project) :].lstrip(os.sep)
    elif is_below(path, base := home()):
        path = "~/" + path[len(base) :].lstrip(os.sep)
    return path.replace(os.sep, "/")
