"""The addresses that people type or paste: other installers' shorthands, and the pages of a browser."""

import re
from urllib.parse import quote, unquote

from forge_skills.sources.addresses import is_web

GIT_HOSTS = ("https://github.com/", "https://gitlab.com/", "https://bitbucket.org/", "https://codeberg.org/")
_OWNER_REPO = r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.+(?:/|$))[A-Za-z0-9_.-]+"
_ON_GITHUB = rf"{_OWNER_REPO}(?:/|/(?:tree|blob)/.+)?"
_ON_A_HOST = r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+/[^/]+/.+"
_ON_SKILLS_SH = rf"(?:https?://)?(?:www\.)?skills\.sh/({_OWNER_REPO})(?:/([^/?#]*))?/?(?:[?#].*)?"
_RAW_ON_GITHUB = r"https://raw\.githubusercontent\.com/([^/]+/[^/]+)/([^?#]+\.(?i:md))(?:[?#].*)?"
_REPOSITORY = r"(\w+://[^/]+/[^/?#]+/[^/?#]+)"
_PAGES = (  # each gives the repository and REF/PATH; GitLab's groups nest, so its own mark is looked for first
    r"(\w+://[^/]+/[^?#]+?)/-/(?:tree|blob|raw|commits?|tags|releases)/([^?#]+)",
    r"(\w+://[^/]+/[^?#]+?)/-/archive/([^?#]+)/",
    rf"(?!.*//(?:www\.)?github\.com/){_REPOSITORY}/(?:src|raw|commits)/(?:branch|tag|commit)/([^?#]+)",  # Gitea
    rf"(?=.*//bitbucket\.org/){_REPOSITORY}/(?:src|branch)/([^?#]+)",
    rf"{_REPOSITORY}/(?:tree|blob|raw|commits?|releases/tag)/([^?#]+)",
    rf"{_REPOSITORY}/(?:archive|get)/(?:refs/(?:heads|tags)/)?([^?#]+)\.(?:zip|tar\.gz)",
)
# These show no files, so they stand for the repository.
_OTHER_PAGE = r"(https://github\.com/[^/]+/[^/]+)/(?:commits|releases|tags|branches|issues|pulls)/?"


def expand_shorthand(word: str) -> str | None:
    """The URL that OWNER/REPO or HOST/OWNER/REPO stands for."""
    if re.fullmatch(_ON_GITHUB, word):
        return f"https://github.com/{word.rstrip('/')}"
    if re.fullmatch(_ON_A_HOST, word):
        return f"https://{word.rstrip('/')}"
    return None


def split_skill(word: str) -> tuple[str, str]:
    """The repository and the skill's name in OWNER/REPO@NAME or in a page of skills.sh. Other words have no name."""
    if found := re.fullmatch(_ON_SKILLS_SH, word):
        return f"https://github.com/{found[1]}", unquote(found[2] or "")
    if found := re.fullmatch(rf"((?:github:)?{_OWNER_REPO})@([^#/]+)(#.+)?", word):
        return found[1] + (found[3] or ""), found[2]
    return word, ""


def expand_typed(word: str) -> str:
    """Spell out what other installers take. In a file these stay what they were: an ssh host's path, or a folder."""
    if found := re.fullmatch(r"gitlab:(?!/)(.+/.+)", word):
        return f"https://gitlab.com/{found[1]}"
    if found := re.fullmatch(rf"(?:github:)?({_OWNER_REPO})/(?!(?:tree|blob)/)([^#]+)(?:#(.+))?", word):
        return f"https://github.com/{found[1]}/tree/{found[3] or 'HEAD'}/{quote(found[2])}"
    if found := re.fullmatch(r"github:(?!/)(.+/.+)", word):
        return f"https://github.com/{found[1]}"
    if found := re.fullmatch(_OTHER_PAGE, word):
        return found[1]
    return word


def split_page(address: str) -> tuple[str, str] | None:
    """The repository and the REF/PATH in the address of a page on GitHub, GitLab or their like."""
    if not is_web(address) or address.endswith(".git"):
        return None
    if found := re.fullmatch(_RAW_ON_GITHUB, address):
        return f"https://github.com/{found[1]}", unquote(found[2])
    for pattern in _PAGES:
        if found := re.match(pattern, address):
            return found[1].replace("://www.github.com/", "://github.com/"), unquote(found[2]).strip("/")
    return None
