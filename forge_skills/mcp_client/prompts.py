"""The prompts of granted MCP servers, as the snapshots that a sync leaves in the cache. No server is started."""

import json
import os
import re
from binascii import crc32
from typing import NamedTuple

from .. import places
from ..checksums import content_hash, digest
from ..files import read_json
from ..settings import Settings, Table
from ..skills.collect import exclusion
from ..skills.model import Catalog, Problem, Skill
from ..storage import write_private
from ..text import clean, one_line

_MAX_NAME = 100


class Prompt(NamedTuple):
    name: str
    description: str = ""
    arguments: tuple[tuple[str, bool, str], ...] = ()  # the name of each, whether it is required, and its description

    @property
    def hint(self) -> str:
        words = [f"{name}=..." if is_required else f"[{name}=...]" for name, is_required, _ in self.arguments]
        return one_line(" ".join(words))


class Snapshot(NamedTuple):
    grant: str = ""  # a checksum of the grant that the prompts were read under
    prompts: tuple[Prompt, ...] = ()
    failure: str = ""  # why the latest sync failed, which makes these prompts stale


def snapshot_path(server: str) -> str:
    # The checksum keeps names apart that differ only in letter case or in what a file name cannot hold.
    return os.path.join(places.cache_folder(), "mcp", f"{digest(server.encode())}.json")


def grant_digest(grant: Table) -> str:
    return digest(json.dumps(grant, sort_keys=True).encode())


def read_snapshot(server: str) -> Snapshot:
    """An empty one if it is absent or damaged."""
    try:
        stored = read_json(snapshot_path(server))
        prompts = [Prompt(name, about, tuple(map(tuple, arguments))) for name, about, arguments in stored["prompts"]]
        return Snapshot(stored["grant"], tuple(prompts), stored["failure"])
    except (OSError, ValueError, TypeError, KeyError):
        return Snapshot()


def save_snapshot(server: str, snapshot: Snapshot) -> None:
    write_private(snapshot_path(server), json.dumps(snapshot._asdict()).encode())


def by_skill_name(server: str, prompts: tuple[Prompt, ...]) -> dict[str, Prompt]:
    """Name prompts `mcp__<server>__<prompt>`, in characters that are safe on a line and in any shell."""
    named: dict[str, Prompt] = {}
    # A name that needs no change is placed first, so that a look-alike cannot take it.
    for prompt in sorted(prompts, key=lambda prompt: (_plain(prompt.name) != prompt.name, prompt.name)):
        name = f"mcp__{_plain(server)}__{_plain(prompt.name)}"
        if named.setdefault(name, prompt).name != prompt.name:
            named.setdefault(f"{name}-{crc32(prompt.name.encode(errors='surrogatepass')):08x}", prompt)
    return named


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name[:_MAX_NAME]) or "_"


def prompt_catalog(settings: Settings) -> Catalog:
    """A skill for each prompt of each granted server. A snapshot without a grant counts for nothing."""
    skills, problems = [], []
    for server, grant in sorted(settings.mcp.items()):
        path, snapshot, fix = snapshot_path(server), read_snapshot(server), "Run `forge mcp sync`."
        if snapshot == Snapshot():
            problems.append(Problem(path, "note", f"the MCP server {server} is granted but not synced", fix))
            continue
        cause = snapshot.failure or ("has a changed grant" if snapshot.grant != grant_digest(grant) else "")
        if cause:
            message = f"the prompts of the MCP server {server} are stale: it {one_line(cause)}"
            problems.append(Problem(path, "warning", message, fix))
        for name, prompt in by_skill_name(server, snapshot.prompts).items():
            if why := exclusion(name, settings.global_search.exclude):
                problems.append(Problem(path, "excluded", why, "Change `exclude` under [registry] in config.toml."))
            else:
                skill = Skill(name, "global", clean(prompt.description).strip(), None, server=server, stale=bool(cause))
                text_hash = content_hash(ascii((server, *prompt)).encode())
                skills.append(skill._replace(argument_hint=prompt.hint, digest=text_hash))
    return Catalog(tuple(skills), tuple(problems))
