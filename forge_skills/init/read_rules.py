"""Letting subagents read the skills that lie outside the folder that their agent started in."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import places
from ..agents.base import Agent
from ..agents.hook_files import hook_paths
from ..agents.settings import load, setting, texts
from ..errors import UnsafeEdit
from ..files import forge_path, is_below, is_inside, real_path
from ..git import ask_for_paths, ignored_paths
from ..settings import Workspace
from ..skills.model import Catalog, Problem, Root
from ..text import counted
from .json_editor import drop_if_empty, editing, lines_to_add, list_at
from .plan import Plan

_PERMISSIONS = "permissions.allow"  # a list of rules, where any other is one of folders
_IGNORES_ITSELF = "/.gitignore\n"  # never committed, so it holds on every branch


def rules_file(agent: Agent, project: str | None) -> str | None:
    """Rules name this machine's paths, so a project gets them only in a file that is not committed."""
    if not agent.wiring.read_rules or (project and not agent.wiring.local_file):
        return None
    return hook_paths(agent, project)[-1]


def allow_reads(plan: Plan, agent: Agent, path: str, workspace: Workspace, catalog: Catalog) -> None:
    """Open the user's roots, and the project's own for an agent that is started in a subfolder."""
    # A folder that joins the workspace is open to writes in every project, so that is done only where it is needed.
    opens_project = agent.wiring.read_rules == _PERMISSIONS or workspace.start != workspace.project
    used = {skill.root for skill in (*catalog.skills, *catalog.copies)}
    folders, led_out = [], []
    for root in catalog.roots:
        if not _is_narrow(root):
            led_out.append(root.path)  # a pull can put a link in the place of a folder that has a rule
        elif root.path in used and (opens_project or root.scope == "global" or root.plugin):
            folders += [root.path, real_path(root.path)]
    _change(plan, agent, path, add=_rules(agent, folders), remove=_rules(agent, led_out))


def _is_narrow(root: Root) -> bool:
    """No rule may open the home folder, a whole clone, or what a clone's links lead to."""
    if root.checkout is None:
        return not is_inside(places.home(), root.path)
    return is_inside(root.path, root.checkout) and not is_inside(root.checkout, root.path)


def disallow_reads(plan: Plan, agent: Agent, path: str, catalog: Catalog) -> None:
    folders = [root.path for root in catalog.roots]
    rules = _rules(agent, folders + [real_path(root.path) for root in filter(_is_narrow, catalog.roots)])
    facts = load(receipt_path(plan.project)).get("facts")
    for fact in map(texts, facts if isinstance(facts, list) else []):
        if fact[:2] == ["read rule", plan.shown(path)]:
            rules += fact[2:]
    _change(plan, agent, path, add=[], remove=rules)


def receipt_path(project: str | None) -> str:
    """Where releases before 0.3 listed the read rules that they added."""
    return forge_path(project, "local", "init.json") if project else os.path.join(places.config_folder(), "init.json")


def _change(plan: Plan, agent: Agent, path: str, *, add: list[str], remove: list[str]) -> None:
    section, key = agent.wiring.read_rules.split(".")
    present = texts(setting(load(path), agent.wiring.read_rules))
    add = [rule for rule in add if rule not in present]
    remove = [rule for rule in present if rule in remove]
    if not add and not remove:
        return
    with plan.attempt(path, lines_to_add({section: {key: add}}) if add else f"Take out {', '.join(remove)} by hand."):
        if plan.project and add:
            _keep_out_of_git(plan, plan.project, Path(path))
        with editing(plan, path) as settings:
            rules = list_at(settings, section, key)
            rules[:] = [rule for rule in rules if rule not in remove] + add
            drop_if_empty(settings, section, key)
        ignore_file = str(Path(path).with_name(".gitignore"))
        lines = plan.read(ignore_file) or ""
        if plan.read(path) is None and lines.removeprefix(_IGNORES_ITSELF) == f"/{Path(path).name}\n":
            plan.write(ignore_file, None)


def _keep_out_of_git(plan: Plan, project: str, file: Path) -> None:
    """Claude Code has git ignore its local settings only when it makes the file itself."""
    if file.is_symlink():
        raise UnsafeEdit("it is a link, and read rules must stay out of git")
    if ask_for_paths(project, "ls-files", "--", f":(literal){real_path(file)}"):
        raise UnsafeEdit("git tracks it, and read rules are not for committing")
    ignore_file = file.with_name(".gitignore")
    if ignore_file.is_symlink():
        raise UnsafeEdit("the .gitignore beside it is a link, which git does not follow")
    if file.exists() and ignored_paths(project, [file]):
        return
    lines = plan.read(str(ignore_file)) or _IGNORES_ITSELF
    if not lines.endswith(f"/{file.name}\n"):
        plan.write(str(ignore_file), lines.removesuffix("\n") + f"\n/{file.name}\n")


def _rules(agent: Agent, folders: list[str]) -> list[str]:
    rules = []
    for folder in dict.fromkeys(folders):
        spelled = re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", places.portable(folder))
        pattern = re.sub(r"[][*?\\]", r"\\\g<0>", spelled)
        if not pattern.startswith("~"):
            pattern = f"/{pattern}"  # one slash would mean the project's root
        rules.append(f"Read({pattern}/**)" if agent.wiring.read_rules == _PERMISSIONS else folder)
    return rules


def read_problems(agent: Agent, workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """What keeps the subagents of an agent that is started in `workspace.start` from reading skills."""
    if not agent.wiring.read_advice:
        return
    allowed = list(_open_folders(agent, workspace))
    skills = []
    for skill in catalog.skills:
        paths = (skill.path, real_path(skill.path)) if skill.path and skill.model_invocable else ()
        if not all(any(is_below(path, folder) for folder in allowed) for path in paths):
            skills.append(skill)
    if skills:
        message = f"{agent.title}'s subagents may not read {counted(len(skills), 'skill')} outside its folder"
        fix = f"To let them, {agent.wiring.read_advice}."
        if agent.wiring.read_rules and not is_inside(skills[0].file, skills[0].root or ""):
            fix += f" Where a link leads out of a root, add its target to {agent.wiring.read_rules} yourself."
        yield Problem(skills[0].root or "", "note", f"{message}, such as {skills[0].name}", fix)


def _open_folders(agent: Agent, workspace: Workspace) -> Iterator[str]:
    project, start, dotted = workspace.project, workspace.start, agent.wiring.read_rules
    if not dotted:  # it reads the whole project and its own roots
        yield from filter(None, [project, agent.path(None, "skills")])
        yield from (str(Path.home() / root) for root in agent.wiring.shared_roots)
        return
    if project:
        yield start
    for file, settings in agent.layers(workspace).items():
        if file.owner == "shared" and Path(file.path).parents[1] != Path(start):
            continue  # of the folders above, it reads only local settings
        entries = texts(setting(settings, dotted))
        if dotted == _PERMISSIONS:
            entries = [*map(_opened_by, entries), *texts(setting(settings, "permissions.additionalDirectories"))]
        for entry in filter(None, entries):
            yield os.path.normpath(Path(start, os.path.expanduser(entry)))


def _opened_by(rule: str) -> str:
    if rule == "Read":
        return os.sep
    found = re.fullmatch(r"Read\((?:/|(?=~))([/~].*?)/?\*\*\)", rule)
    folder = re.sub(r"\\(.)", r"\1", found[1]) if found else ""
    return re.sub(r"^/([A-Za-z])/", r"\1:/", folder) if os.name == "nt" else folder
