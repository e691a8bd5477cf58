"""Letting subagents read the skills that lie outside the folder that their agent started in."""

import os
import re
from collections.abc import Iterator, Sequence

from forge_skills import places
from forge_skills.agents.base import ReadRules, agent_for
from forge_skills.agents.settings import load, table, texts
from forge_skills.errors import UnsafeEdit
from forge_skills.files import is_below, is_inside, real_path
from forge_skills.git import ask_git
from forge_skills.init.plan import Plan, WiredHost
from forge_skills.init.settings_file import SettingsFile, lines_to_add
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Problem, Root, Skill
from forge_skills.text import counted

_PROJECT_RULE = "read rule for a project"  # in the receipt, beside the rule's own fact


def allow_reads(plan: Plan, host: WiredHost, workspace: Workspace, catalog: Catalog) -> None:
    """Open the user's roots, and the project's own for an agent that is started in a subfolder."""
    path = _rules_file(plan, host)
    if host.wiring.read_rules is None or path is None:
        return
    # Rules made in other projects, or in other packages of this one, stay while their folders do.
    ours = _still_there(plan.receipt.details(_PROJECT_RULE, path), plan.project)
    # A folder that joins the workspace is open to writes in every project, so that is done only where it is needed.
    if host.wiring.read_rules.form == "permission" or workspace.start != workspace.project:
        ours += _project_folders(workspace, catalog)
    roots = outside_roots(catalog, [change.path for change in plan.changes])
    set_read_rules(plan, host, list(dict.fromkeys((*roots, *ours))))
    for folder in ours:
        if _rule(host.wiring.read_rules, folder) in plan.receipt.details("read rule", path):
            plan.receipt.note(_PROJECT_RULE, path, folder)


def _still_there(folders: list[str], project: str | None) -> list[str]:
    """A clone can supply a project's receipt, and a pull can put a link to anywhere in a folder's place."""
    if project:
        folders = [folder for folder in folders if folder != project and is_below(folder, project)]
    real = [folder for folder in folders if os.path.isdir(folder) and real_path(folder) == folder]
    return [folder for folder in folders if any(is_inside(folder, known) for known in real)]


def _project_folders(workspace: Workspace, catalog: Catalog) -> list[str]:
    """The folders that hold the project's skills, as spelled and as linked to. None is its top or leads out of it."""
    project = workspace.project
    if project is None or not workspace.marked:
        return []
    # Manual skills are never handed out unasked, and init's own commands are among them.
    skills = [skill for skill in catalog.skills if skill.model_invocable and is_below(skill.folder or "", project)]
    roots = [skill.root or "" for skill in skills]
    folders: list[str] = []
    for folder in dict.fromkeys((*roots, *(skill.folder or "" for skill in skills))):
        real = real_path(folder)
        if real != project and is_below(real, project):
            for path in folder, real:
                if not any(is_below(path, known) for known in folders):
                    folders.append(path)
    return folders


def outside_roots(catalog: Catalog, planned: Sequence[str] = ()) -> list[str]:
    """The user's and the plugins' roots that exist or are about to. A repository cannot add to these."""
    roots = [root.path for root in catalog.roots if (root.scope == "global" or root.plugin) and _is_narrow(root)]
    present = [path for path in roots if os.path.isdir(path) or any(is_below(file, path) for file in planned)]
    narrow = [path for path in present if not is_inside(places.home(), path)]
    return list(dict.fromkeys(spelling for path in narrow for spelling in (path, real_path(path))))


def _is_narrow(root: Root) -> bool:
    """A root in a clone, such as a worktree's main checkout, must not open all of it or what its links lead to."""
    return root.checkout is None or (is_inside(root.path, root.checkout) and not is_inside(root.checkout, root.path))


def set_read_rules(plan: Plan, host: WiredHost, folders: list[str]) -> None:
    """Make forge's rules those for `folders`. The user's own rules stay, even where they say the same."""
    rules, path = host.wiring.read_rules, _rules_file(plan, host)
    if rules is None or path is None:
        return
    for folder in plan.receipt.details(_PROJECT_RULE, path):
        if folder not in folders:
            plan.receipt.take(_PROJECT_RULE, path, folder)
    wanted, ours = [_rule(rules, folder) for folder in folders], plan.receipt.details("read rule", path)
    if set(ours) <= set(wanted) <= set(_entries(rules, path)):  # perhaps merged by hand, into a file with comments
        return
    by_hand = lines_to_add({rules.keys[0]: {rules.keys[1]: wanted}})
    with plan.attempt(path, by_hand if wanted else f"Take out {', '.join(ours)} by hand."):
        if wanted and plan.project and _is_tracked(plan.project, path):
            raise UnsafeEdit("git tracks it, and read rules are not for committing")
        file = SettingsFile(plan, path)
        for rule in wanted:
            if rule not in file.json.items(rules.keys):
                file.add(rules.keys, rule)
                plan.receipt.note("read rule", path, rule)
        for rule in ours:
            is_dropped = rule not in wanted and plan.receipt.take("read rule", path, rule)
            if is_dropped and rule in file.json.items(rules.keys):
                file.remove((*rules.keys, file.json.items(rules.keys).index(rule)))
        if plan.project and wanted:
            _ignore(plan, plan.project, path)
        elif plan.project:
            _stop_ignoring(plan, path, is_in_use=bool(file.json.get(())))
        file.save(f"{host.title}: read rules for the skill roots")


def _rules_file(plan: Plan, host: WiredHost) -> str | None:
    """Rules name this machine's paths, so a project gets them only in a file that is not committed."""
    if plan.project is None:
        return plan.path(host, host.wiring.hook_file)
    rules = host.wiring.read_rules
    return plan.path(host, rules.local_file) if rules and rules.local_file else None


def _rule(rules: ReadRules, folder: str) -> str:
    if rules.form == "folder":
        return folder
    spelled = re.sub(r"^([A-Za-z]):", lambda drive: f"/{drive[1].lower()}", places.portable(folder))
    pattern = re.sub(r"[][*?\\]", r"\\\g<0>", spelled)
    return f"Read({'' if spelled.startswith('~') else '/'}{pattern}/**)"  # one slash would mean the project's root


def _entries(rules: ReadRules, path: str) -> list[str]:
    return texts(table(load(path), *rules.keys[:-1]).get(rules.keys[-1]))


def _ignore(plan: Plan, project: str, path: str) -> None:
    """Claude Code has git ignore its local settings only when it makes the file itself."""
    ignore_file, line = _ignore_line(path)
    text = plan.read(ignore_file) or ""
    if line not in text and not _git(project, "check-ignore", "-q", "--", path):
        plan.write(ignore_file, line + text, f"keeps {os.path.basename(path)} out of git")
        plan.receipt.note("ignore line", ignore_file)
        if plan.read(path) is None:
            plan.receipt.note("always ignored", path)


def _stop_ignoring(plan: Plan, path: str, *, is_in_use: bool) -> None:
    """The line stays if the file was always ignored and now has the user's settings, which may be private."""
    ignore_file, line = _ignore_line(path)
    is_private = plan.receipt.take("always ignored", path) and is_in_use
    if plan.receipt.take("ignore line", ignore_file) and (text := plan.read(ignore_file)):
        if is_private:
            plan.warnings.append(f"kept {plan.shown(ignore_file)}, since {plan.shown(path)} now has settings of yours.")
        else:
            plan.write(ignore_file, text.replace(line, "", 1) or None, f"the line for {os.path.basename(path)}")


def _ignore_line(path: str) -> tuple[str, str]:
    folder, name = os.path.split(path)
    return os.path.join(folder, ".gitignore"), f"/{name}\n"


def _is_tracked(project: str, path: str) -> bool:
    """git does not look beyond a link, such as .claude leading to a folder that several agents share."""
    return any(_git(project, "ls-files", "--error-unmatch", "--", file) for file in {path, real_path(path)})


def _git(project: str, *arguments: str) -> bool:
    done = ask_git(project, *arguments)
    return done is not None and done.returncode == 0


def read_problems(host: WiredHost, workspace: Workspace, catalog: Catalog) -> Iterator[Problem]:
    """What keeps the subagents of a host that is started in `workspace.start` from reading skills."""
    skills = list(_out_of_reach(host, workspace, catalog))
    if not skills:
        return
    rules, where = host.wiring.read_rules, "the project"
    if rules and workspace.project not in (None, workspace.start):
        where = f"{places.portable(workspace.start, workspace.project)}/ when it is started there"
    folders = [*outside_roots(catalog), *_project_folders(workspace, catalog)]
    if rules is None:
        fix = f"To let them, {host.wiring.read_advice}."
    elif any(is_below(real_path(skill.path or ""), folder) for skill in skills for folder in folders):
        options = "" if workspace.project and rules.local_file else " --user"
        fix = f"Run `forge init --agent {host.key}{options} --allow-reads`."
    else:
        fix = f"Links lead out of the skill roots; add their targets to {'.'.join(rules.keys)} yourself."
    message = f"{host.title}'s subagents may not read {counted(len(skills), 'skill')} outside {where}"
    yield Problem(skills[0].root or "", "note", f"{message}, such as {skills[0].name}", fix)


def _out_of_reach(host: WiredHost, workspace: Workspace, catalog: Catalog) -> Iterator[Skill]:
    """The skills that delegate may list and that this host's subagents would be refused, or asked about."""
    rules = host.wiring.read_rules
    if rules is None and not host.wiring.read_advice:
        return
    if rules:
        allowed = list(_open_folders(host, rules, workspace))
    else:
        allowed = [*filter(None, [workspace.project]), os.path.join(host.user_folder.path(), "skills")]
        allowed += [os.path.join(places.home(), *root.split("/")) for root in host.wiring.shared_roots]
    for skill in catalog.skills:
        if skill.path and skill.model_invocable:
            spellings = {skill.path, real_path(skill.path)}
            if not all(any(is_below(path, folder) for folder in allowed) for path in spellings):
                yield skill


def _open_folders(host: WiredHost, rules: ReadRules, workspace: Workspace) -> Iterator[str]:
    """Such a host reads the start folder and what its rules open. Of the top's settings, it reads only local ones."""
    start = workspace.start
    if workspace.project:
        yield start
    folders = [workspace.project, start] if workspace.project else []
    for file in agent_for(host.key).read_settings(workspace, folders):
        if file.owner != "shared" or os.path.dirname(os.path.dirname(file.path)) == start:
            entries = filter(None, (_folder(rules, entry) for entry in _entries(rules, file.path)))
            yield from (os.path.normpath(os.path.join(start, entry)) for entry in entries)
            extra = texts(table(load(file.path), "permissions").get("additionalDirectories"))
            yield from (os.path.normpath(os.path.join(start, os.path.expanduser(entry))) for entry in extra)


def _folder(rules: ReadRules, entry: str) -> str | None:
    """The folder that a rule opens, if it is of a kind that opens a whole one."""
    if rules.form == "permission":
        if entry == "Read":
            return os.sep
        if not (found := re.fullmatch(r"Read\((?:/|(?=~))([/~].*?)/?\*\*\)", entry)):
            return None
        entry = re.sub(r"\\(.)", r"\1", found[1])
        if os.name == "nt":
            entry = re.sub(r"^/([A-Za-z])/", r"\1:/", entry)
    return os.path.normpath(os.path.expanduser(entry))
