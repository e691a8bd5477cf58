"""Turning the files under some roots into skills with unique names, subagents and problems."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from forge_skills import store
from forge_skills.agents.table import CLAUDE, COMMAND_SKILLS, POLICY_KEY, POLICY_TABLE, PROFILES
from forge_skills.files import content
from forge_skills.skills.copies import with_unique_names
from forge_skills.skills.model import NO_GIT, NOT_UNICODE, Catalog, Problem, Root, Skill, Subagent
from forge_skills.skills.reading import Reader, is_markdown
from forge_skills.skills.record import REPAIR_FIXES
from forge_skills.skills.walk import FOREIGN_FIX, FOREIGN_LINK, Found, Walk
from forge_skills.text import is_printable_path, one_line
from forge_skills.watchdog import TimeLimit

_SUBAGENT_DEPTH = 5  # of subfolders, which only Claude Code reads


def is_plumbing(name: str) -> bool:
    """Whether a name is reserved for orchestrators' machinery or forge's own commands, and so never listed."""
    return name in ("_shared", "skill-registry", *COMMAND_SKILLS) or name.startswith("sdd-")


def exclusion(name: str, globs: Sequence[str]) -> str:
    """Why a name is not listed, or "" if it is."""
    if not name:
        return "it has no name"
    if is_plumbing(name):
        return f"{name} is a plumbing name (_shared, skill-registry, sdd-*)"
    for glob in globs:
        if name == glob or fnmatchcase(name, glob):
            return f"{name} matches the exclude setting {glob}"
    return ""


def collect(roots: Sequence[Root]) -> Catalog:
    """The skills of some roots, with no cache."""
    return Collection(Reader(keeps=False)).catalog(roots)


class Collection:
    """One reading of a group of roots, with the stamps of all that it rests on."""

    def __init__(self, reader: Reader) -> None:
        self.walk = Walk()
        self._reader = reader
        self._problems = self.walk.problems

    def stamps(self) -> store.Stamps:
        return self.walk.stamps | self._reader.stamps

    def git_stamps(self) -> store.Stamps:
        """Those of what git's answers rest on, less the folders that were walked."""
        paths = [path for checkout in self.walk.checkouts.values() for path in checkout.depends_on()]
        return store.stamps(path for path in paths if path not in self.walk.stamps)

    def catalog(self, roots: Sequence[Root], *, with_subagents: bool = False) -> Catalog:
        """The subagents are those of the first root's project."""
        skills = []
        self.walk.through(roots)
        with TimeLimit("Reading the skills") as limit:
            for found in self.walk.files:
                limit.work = f"Reading the skills in {found.root.path}"
                limit.next_item()
                if skill := self._skill(found):
                    skills.append(skill)
            subagents = self._subagents(roots[0], limit) if with_subagents else ()
        self._reader.save()
        for checkout in self.walk.checkouts.values():
            if checkout.has_failed:
                self.walk.stamps[checkout.project] = store.UNTRUSTED
                self._problems.append(Problem(checkout.project, "warning", NO_GIT, "Check that `git status` works."))
        return with_unique_names(Catalog(tuple(skills), tuple(self._problems), tuple(roots), subagents))

    def _skill(self, found: Found) -> Skill | None:
        path, root = found.path, found.root
        if f"{os.sep}_shared{os.sep}" in path[len(root.path) :]:
            return self._drop(found, Problem(path, "excluded", "it is under a _shared folder", "Move it out."))
        file = self._reader.read(path, root.path)
        if found.is_foreign and not file.has_header:
            return self._drop(found, Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX))
        if file.fault:
            return self._drop(found, Problem(path, "skipped", file.fault, file.fix))
        if not found.is_entry and not (file.name and file.description):
            if file.description:
                fix = "Add `name:` if it is meant to be a skill."
                self._problems.append(Problem(path, "note", "a loose Markdown file with no name is not a skill", fix))
            return None
        if not is_markdown(path, file):
            return self._drop(found, Problem(path, "skipped", "a link to a file that is not Markdown", "Remove it."))
        if not is_printable_path(path):
            message = "the path has control characters or is not UTF-8"
            self._problems.append(Problem(path, "skipped", message, "Rename it."))
            return None

        name = bare = file.name or one_line(os.path.basename(os.path.dirname(path)))
        plugin = root.plugin or found.plugin
        if plugin and not bare.startswith(f"{plugin}:"):
            name = f"{plugin}:{bare}"
        if why := exclusion(bare, root.exclude) or (name != bare and exclusion(name, root.exclude)):
            if bare not in COMMAND_SKILLS:
                fix = "Rename it, or change `exclude` under [registry] in config.toml."
                self._problems.append(Problem(path, "excluded", why, fix))
            return None
        for repair, message in file.repairs.items():
            self._problems.append(Problem(path, "repaired", message, REPAIR_FIXES[repair]))
        if not file.is_unicode:
            self._problems.append(Problem(path, "warning", NOT_UNICODE, "Save it as UTF-8."))
        skill = file.as_skill(name, path, root)
        if found.plugin:
            skill = skill._replace(plugin=found.plugin, is_in_root=True)
        if found.policy and not self._may_be_implicit(found.policy):
            skill = skill._replace(model_invocable=False)
        return skill

    def _drop(self, found: Found, problem: Problem) -> Skill | None:
        if found.is_entry:  # other files never claimed to be skills
            self._problems.append(problem)
        return None

    def _may_be_implicit(self, policy: str) -> bool:
        """Whether Codex's policy file lets a model choose the skill unasked."""
        self.walk.stamps[policy] = store.stamp(policy)
        data = content(policy)
        if POLICY_KEY.encode() not in data.replace(b"\0", b""):
            return True
        from forge_skills.skills.parse import is_switched_on

        return is_switched_on(data, POLICY_TABLE, POLICY_KEY)

    def _subagents(self, like: Root, limit: TimeLimit) -> tuple[Subagent, ...]:
        """One for each name: a subagent that is written for several agents is listed by its first file."""
        files = []
        for layout in filter(None, (agent.agent_files for agent in PROFILES.values())):
            top = os.path.join(like.checkout or "", *layout.folder.split("/"))
            depth = _SUBAGENT_DEPTH if layout == CLAUDE.agent_files else 0
            walk = Walk((layout.suffix,))
            walk.checkouts = self.walk.checkouts
            walk.through([like._replace(path=top, max_depth=depth)])
            self.walk.stamps |= walk.stamps
            self._problems += [Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX) for path in walk.foreign]
            for folder, names in walk.markdown.items():
                files += [(folder, name, top, layout.suffix) for name in names]
        files.sort(key=lambda file: file[0] != file[2])  # those in subfolders take no other's name

        subagents: dict[str, Subagent] = {}
        for folder, name, top, suffix in files:
            path = os.path.join(folder, name)
            if name.startswith(".") or name.lower() == "readme.md" or not is_printable_path(path):
                continue
            limit.work = f"Reading the subagents in {top}"
            limit.next_item()
            file = self._reader.read(path, top, is_subagent=True)
            if file.is_over_limit:
                self._problems.append(Problem(path, "skipped", file.fault, file.fix))
            elif (file.name or file.description) and is_markdown(path, file):
                name = file.name or one_line(name.removesuffix(suffix))
                subagents.setdefault(name, Subagent(name, file.description, path))
        return tuple(subagents.values())
