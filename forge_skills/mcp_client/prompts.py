"""The prompts of granted MCP servers, read from the snapshots that a sync left in the cache. No server is started."""

import json
import os
import re
from binascii import crc32
from collections.abc import Mapping
from typing import Any, NamedTuple

from forge_skills import cache, places
from forge_skills.files import read_bytes
from forge_skills.memo import Memo
from forge_skills.settings import Settings
from forge_skills.skills.collect import Collector, Exclusions
from forge_skills.skills.model import Catalog, Problem, Skill
from forge_skills.text import clean, one_line, parse_json

FORMAT = 1
_MAX_NAME = 100


class Argument(NamedTuple):
    name: str
    required: bool
    description: str


class Prompt(NamedTuple):
    """A prompt as its server spells it."""

    name: str
    description: str = ""
    arguments: tuple[tuple[str, bool, str], ...] = ()  # each has an Argument's fields

    @property
    def hint(self) -> str:
        arguments = map(Argument._make, self.arguments)
        return one_line(" ".join(f"{each.name}=..." if each.required else f"[{each.name}=...]" for each in arguments))


class Snapshot(NamedTuple):
    grant: str  # a checksum of the grant that the prompts were read under
    prompts: tuple[Prompt, ...]
    failure: str = ""  # why the latest sync failed, which makes these prompts stale


def snapshot_folder() -> str:
    return os.path.join(places.cache_folder(), "mcp")


def snapshot_path(server: str) -> str:
    # The checksum keeps names apart that differ only in letter case or in what a file name cannot hold.
    return os.path.join(snapshot_folder(), f"{cache.digest(server.encode())}.json")


def grant_digest(grant: Mapping[str, Any]) -> str:
    return cache.digest(json.dumps(grant, sort_keys=True).encode())


def read_snapshot(server: str, memo: Memo | None = None) -> Snapshot | None:
    """The server's snapshot, or None if it is absent, damaged or of another format."""
    memo, path = memo or Memo(), snapshot_path(server)
    try:
        stored = parse_json(memo.read(path, read_bytes)) if memo.stamp(path) else {}
        if stored["format"] != FORMAT:
            return None
        prompts = tuple(_stored_prompt(*fields) for fields in stored["prompts"])
        return Snapshot(str(stored["grant"]), prompts, str(stored["failure"]))
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _stored_prompt(name: object, description: object, arguments: list[Any]) -> Prompt:
    checked = tuple((str(key), bool(required), str(about)) for key, required, about in arguments)
    return Prompt(str(name), str(description), checked)


def by_skill_name(server: str, prompts: tuple[Prompt, ...]) -> dict[str, Prompt]:
    """Name prompts `mcp__<server>__<prompt>`, in characters that are safe on a line and in any shell."""
    named: dict[str, Prompt] = {}
    # A name that needs no change is placed first, so that a look-alike cannot take it.
    for prompt in sorted(prompts, key=lambda prompt: (_plain(prompt.name) != prompt.name, prompt.name)):
        name = f"mcp__{_plain(server)}__{_plain(prompt.name)}"
        if named.setdefault(name, prompt).name != prompt.name:
            named.setdefault(f"{name}-{_suffix(prompt.name)}", prompt)
    return named


def _suffix(name: str) -> str:
    """Tells look-alike names apart. Users write down the skill names that end in it, so it must never change."""
    data = name.encode(errors="surrogatepass")
    return f"{crc32(b'u' + len(data).to_bytes(4, 'little') + data):08x}"


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name[:_MAX_NAME]) or "_"


def prompt_catalog(settings: Settings, memo: Memo) -> Catalog:
    """A skill for each prompt of each granted server. A snapshot without a grant counts for nothing."""
    found = Collector(memo)
    problems = found.problems
    exclusions = Exclusions(settings.global_search.exclude)
    for server, grant in sorted(settings.mcp.items()):
        path, snapshot, fix = snapshot_path(server), read_snapshot(server, memo), "Run `forge mcp sync`."
        if snapshot is None:
            problems.append(Problem(path, "note", f"the MCP server {server} is granted but not synced", fix))
            continue
        cause = snapshot.failure or ("has a changed grant" if snapshot.grant != grant_digest(grant) else "")
        if cause:
            message = f"the prompts of the MCP server {server} are stale: it {one_line(cause)}"
            problems.append(Problem(path, "warning", message, fix))
        for name, prompt in by_skill_name(server, snapshot.prompts).items():
            if exclusion := exclusions.problem(path, name, name):
                problems.append(exclusion)
            else:
                found.add(_as_skill(name, server, prompt)._replace(stale=bool(cause)))
    return Catalog(tuple(found.skills.values()), tuple(problems))


def _as_skill(name: str, server: str, prompt: Prompt) -> Skill:
    description, digest = clean(prompt.description).strip(), cache.content_hash(ascii((server, *prompt)).encode())
    return Skill(name, "global", description, None, server=server, argument_hint=prompt.hint, digest=digest)
