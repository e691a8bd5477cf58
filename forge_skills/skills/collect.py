"""Turning the files under some roots into skills with unique names, subagents and problems."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from .. import store
from ..agents.table import CLAUDE, COMMAND_SKILLS, POLICY_KEY, POLICY_TABLE, PROFILES
from ..files import content
from ..text import is_printable_path, one_line
from ..watchdog import TimeLimit
from .copies import merged
from .model import NO_GIT, NOT_UNICODE, Catalog, Problem, Root, Skill, Subagent
from .reading import Reader, is_markdown
from .record import REPAIR_FIXES, SkillFile
from .walk import FOREIGN_FIX, FOREIGN_LINK, Found, Walk, may_be_skill

_SUBAGENT_DEPTH = 5  # of subfolders, which only Claude Code reads


def is_plumbing(name: str) -> bool:
    """Whether a name is reserved for orchestrators' machinery or forge's own commands, and so never listed."""
    return name in ("_shared", "skill-registry", *COMMAND_SKILLS) or name.startswith("sdd-")


def exclusion(name: str, globs: Sequence[str], plugin: str | None = None) -> str:
    """Why a name is not listed, or "" if it is."""
    if not name:
        return "it has no name"
    if is_plumbing(name):
        return f"{name} is a plumbing name (_shared, skill-registry, sdd-*)"
    for glob in globs:
        if name == glob or fnmatchcase(name, glob) or (plugin and fnmatchcase(f"{plugin}:{name}", glob)):
            return f"{name} matches the exclude setting {glob}"
    return ""


def collect(roots: Sequence[Root]) -> Catalog:
    return Collection(Reader(fresh=True)).catalog(roots)


class Collection:
    """One reading of a group of roots. Its walk has the stamps of what was read."""

    def __init__(self, reader: Reader) -> None:
        self.walk = Walk()
        self._reader = reader
        self._problems = self.walk.problems

    def git_stamps(self) -> store.Stamps:
        """Those of what git's answers rest on, less the folders that were walked."""
        paths = [path for checkout in self.walk.checkouts.values() for path in checkout.depends_on()]
        return {path: store.stamp(path) for path in paths if path not in self.walk.stamps}

    def catalog(self, roots: Sequence[Root], *, with_subagents: bool = False) -> Catalog:
        skills = []
        self.walk.through(roots)
        with TimeLimit("Reading the skills") as limit:
            for found in self.walk.files:
                limit.work = f"Reading {found.root.path}"
                limit.next_item()
                if skill := self._skill(found):
                    skills.append(skill)
            subagents = self._subagents(roots[0], limit) if with_subagents else ()
        self._reader.save()
        self.walk.stamps |= self._reader.stamps
        for checkout in self.walk.checkouts.values():
            if checkout.has_failed:
                self.walk.stamps[checkout.project] = store.UNTRUSTED
                self._problems.append(Problem(checkout.project, "warning", NO_GIT, "Check that `git status` works."))
        in_order = []
        for _, in_root in groupby(skills, key=lambda skill: skill.root):
            in_order += sorted(in_root, key=_bears_its_name, reverse=True)  # so that such a folder wins the name
        return merged([Catalog(tuple(in_order), tuple(self._problems), tuple(roots), subagents)])

    def _skill(self, found: Found) -> Skill | None:
        path, root = found.path, found.root
        file = self._reader.read(path, root.path)
        if refusal := _refusal(found, file):
            if found.is_entry:  # other files never claimed to be skills
                self._problems.append(refusal)
            return None
        if not found.is_entry and not (file.name and file.description):
            if file.description:
                fix = "Add `name:` if it is meant to be a skill."
                self._problems.append(Problem(path, "note", "a loose Markdown file with no name is not a skill", fix))
            return None
        name = file.name or one_line(os.path.basename(os.path.dirname(path)))
        plugin = root.plugin or found.plugin
        if why := exclusion(name, root.exclude, plugin):
            if name not in COMMAND_SKILLS:
                self._problems.append(Problem(path, "excluded", why, "Rename it, or change `exclude` in config.toml."))
            return None
        for repair, message in file.repairs.items():
            self._problems.append(Problem(path, "repaired", message, REPAIR_FIXES[repair]))
        if not file.is_unicode:
            self._problems.append(Problem(path, "warning", NOT_UNICODE, "Save it as UTF-8."))
        skill = file.as_skill(name, path, root)
        if plugin:
            name = f"{plugin}:{name.removeprefix(f'{plugin}:')}"
            skill = skill._replace(name=name, plugin=plugin, is_in_root=bool(found.plugin))
        if found.policy and not self._may_be_implicit(found.policy):
            skill = skill._replace(model_invocable=False)
        return skill

    def _may_be_implicit(self, policy: str) -> bool:
        """Whether Codex's policy file lets a model choose the skill unasked."""
        from .parse import is_switched_on

        self.walk.stamps[policy] = store.stamp(policy)
        return is_switched_on(content(policy), POLICY_TABLE, POLICY_KEY)

    def _subagents(self, like: Root, limit: TimeLimit) -> tuple[Subagent, ...]:
        """One for each name: a subagent that is written for several agents is listed by its first file."""
        found = []
        for layout in filter(None, (agent.subagent_files for agent in PROFILES.values())):
            top = os.path.join(like.checkout or "", *layout.folder.split("/"))
            depth = _SUBAGENT_DEPTH if layout == CLAUDE.subagent_files else 0
            walk = Walk(layout.suffix, within=self.walk).through([like._replace(path=top, max_depth=depth)])
            self._problems += [Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX) for path in walk.foreign]
            for folder, names in walk.markdown.items():
                for name in filter(may_be_skill, names):
                    limit.next_item()
                    path = os.path.join(folder, name)
                    file = self._reader.read(path, top)
                    if file.is_over_limit:
                        self._problems.append(Problem(path, "skipped", file.fault, file.fix))
                    elif (file.name or file.description) and is_markdown(path, file) and is_printable_path(path):
                        name = file.name or one_line(name.removesuffix(layout.suffix))
                        found.append((folder != top, Subagent(name, file.description, path)))
        subagents: dict[str, Subagent] = {}
        for _, subagent in sorted(found, key=lambda each: each[0]):  # those in subfolders take no other's name
            subagents.setdefault(subagent.name, subagent)
        return tuple(subagents.values())


def _bears_its_name(skill: Skill) -> bool:
    return os.path.basename(skill.folder or "").casefold() == skill.name.rpartition(":")[2].casefold()


def _refusal(found: Found, file: SkillFile) -> Problem | None:
    path = found.path
    if f"{os.sep}_shared{os.sep}" in path[len(found.root.path) :]:
        return Problem(path, "excluded", "it is under a _shared folder", "Move it out.")
    if found.is_foreign and not file.has_header:
        return Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX)
    if file.fault:
        return Problem(path, "skipped", file.fault, file.fix)
    if not is_markdown(path, file):
        return Problem(path, "skipped", "a link to a file that is not Markdown", "Remove it.")
    if not is_printable_path(path):
        return Problem(path, "skipped", "the path has control characters or is not UTF-8", "Rename it.")
    return None
