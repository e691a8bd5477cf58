"""The routing cases: real tasks, authors' prompts, and the cases that are made from those."""

import gzip
import json
import os
import random
import re
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import tomlkit

from forge_skills import Catalog, Skill
from forge_skills.routing.delegate import Request
from forge_skills.settings import Workspace, open_workspace
from forge_skills.skills.scan import scan

OWN = tomllib.loads((Path(__file__).parent / "small-installs.toml").read_text("utf-8"))
OWN_BRIEFS = OWN.pop("briefs")
REAL_SETS = ("prompt", "plan", "commit")
FITTING, TESTING = "field", "field-test"  # the folders of real tasks. Of the second, print only totals.


class Case(NamedTuple):
    set: str
    task: str
    pool: str
    gold: tuple[str, ...]
    source: str
    must_not: tuple[str, ...] = ()
    ok: tuple[str, ...] = ()  # defensible, and so neither right nor wrong
    files: tuple[str, ...] = ()
    subagent: str | None = None

    @property
    def is_real(self) -> bool:
        return self.set in REAL_SETS


Pools = dict[str, dict[str, str]]  # by pool: each SKILL.md by its folder, or a real project's files by their paths


def json_lines(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def thin_skill(name: str, description: str) -> str:
    return f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n"


def load_real(data: Path, folder: str = FITTING, *, with_rules: bool = False) -> tuple[list[Case], Pools]:
    """The real projects' tasks. `with_rules` keeps the projects that have skills of their own, and adds their rules."""
    popular = {skill["id"]: skill["text"] for skill in json_lines(data / "routing/skills.jsonl.gz")}
    pools = {}
    for project in json_lines(data / folder / "projects.jsonl.gz"):
        files = {
            f"project/{path}": text for path, text in (dict.fromkeys(project["files"], "") | project["texts"]).items()
        }
        files |= {f"home/.claude/skills/{name}/SKILL.md": popular[name] for name in project["global"]}
        if with_rules:
            files["project/.forge/config.toml"] = tomlkit.dumps({"route": project["rules"]})
        if not (with_rules and project["global"]):
            pools[project["pool"]] = files
    cases = [
        Case(
            set=row["kind"],
            task=row["task"],
            pool=row["pool"],
            gold=tuple(row["gold"]),
            source=row["pool"],
            ok=tuple(row["ok"]),
            files=tuple(row.get("files", ())),
            subagent=row.get("subagent"),
        )
        for row in json_lines(data / folder / "tasks.jsonl.gz")
        if row["pool"] in pools
    ]
    return cases, pools


def load_authors(data: Path, seed: int = 0) -> tuple[list[Case], Pools]:
    """The authors' prompts, with `brief`, `none-brief` and `pair` cases drawn from them."""
    folder = data / "routing"
    texts = {skill["id"]: skill["text"] for skill in json_lines(folder / "skills.jsonl.gz")}
    pools = {name: {i: texts[i] for i in ids} for name, ids in json.loads((folder / "pools.json").read_text()).items()}
    cases = [
        Case(r["set"], r["task"], r["pool"], tuple(r["gold"]), r["source"].split(":")[0], tuple(r.get("must_not", ())))
        for r in json_lines(folder / "tasks.jsonl")
    ]
    cases += composed(cases, json.loads((folder / "briefs.json").read_text("utf-8")), random.Random(seed))
    small = json.loads((folder / "small-install.json").read_text("utf-8"))
    pools["small"] = {name: thin_skill(name, text) for name, text in small["skills"].items()}
    cases += [Case("small", task, "small", tuple(gold), "small") for task, gold in small["tasks"]]
    return cases, {name: pools[name] for name in dict.fromkeys(case.pool for case in cases)}


def composed(cases: list[Case], briefs: list[str], rng: random.Random) -> list[Case]:
    """Each short task inside a brief, and beside another of its author's; each off-topic task inside a brief."""
    made = []
    by_source = defaultdict(list)
    for case in cases:
        if case.set in ("short", "none-otherdomain"):
            name = "brief" if case.gold else "none-brief"
            made.append(case._replace(set=name, task=rng.choice(briefs).replace("{task}", case.task)))
        if case.set == "short":
            by_source[case.source].append(case)
    for group in by_source.values():
        for first in group[::2]:
            second = rng.choice([case for case in group if case.gold != first.gold])
            joint = rng.choice([". Then: ", ".\n\n", ". Separately, ", ". "])
            task = first.task.rstrip(".") + joint + second.task
            made.append(first._replace(set="pair", task=task, gold=first.gold + second.gold))
    return made


def more_cases(cases: list[Case], pools: Pools, rng: random.Random) -> list[Case]:
    """Cases for fitting, at sizes that the data lacks. Their pools are added to `pools`."""
    base = [case for case in cases if case.set in ("short", "none-otherdomain")]
    made = [c._replace(set=f"{c.set}-own") for c in composed(base, OWN_BRIEFS, rng)[::2] if c.set != "pair"]
    for case in base[::6]:
        padding = [brief.replace("{task}", "") for brief in OWN_BRIEFS]
        padding.insert(rng.randrange(len(padding)), case.task)
        made.append(case._replace(set="page-brief" if case.gold else "none-page-brief", task="\n\n".join(padding)))

    for name, own in OWN.items():
        pools[name] = {skill: thin_skill(skill, text) for skill, text in own["skills"].items()}
        pools[f"{name}+"] = pools[name] | dict(rng.sample(sorted(pools["product"].items()), 60))
        for text, labels in own["tasks"].items():
            subagent, task = re.fullmatch(r"(?:\[(.*?)\] )?(.*)", text).groups()
            gold = tuple(label for label in labels.split() if not label.endswith("?"))
            ok = tuple(label[:-1] for label in labels.split() if label.endswith("?"))
            case = Case("small-own", task, name, gold, name, ok=ok, subagent=subagent)
            brief = rng.choice(OWN_BRIEFS).replace("{task}", f"{task}.")
            made += (
                case,
                case._replace(set="small-brief", task=brief),
                case._replace(set="small-mixed", pool=f"{name}+"),
            )

    real = [
        case for case in cases if case.set in ("short", "brief", "none-otherdomain", "none-unrelated", "none-brief")
    ]
    for pool in sorted({case.pool for case in real}):
        waiting = rng.sample(sorted(pools[pool]), len(pools[pool]))
        while waiting:
            some = [waiting.pop() for _ in range(min(len(waiting), rng.choice([3, 6, 12, 25])))]
            kind, name = rng.choice(["full", "full", "thin"]), f"{pool}-{len(waiting)}"
            texts = {folder: pools[pool][folder] for folder in some}
            pools[name] = (
                texts if kind == "full" else {f: t.partition("\n---")[0] + "\n---\n" for f, t in texts.items()}
            )
            for case in real:
                if case.pool == pool and (case.gold[0] in some if case.gold else rng.random() < 0.12):
                    made.append(case._replace(set=f"few-{kind}" if case.gold else f"none-few-{kind}", pool=name))
    return made


def installed(cases: list[Case], pools: Pools) -> Iterator[tuple[Workspace, Catalog, list[Case]]]:
    """Write out each pool as a project with a home of its own, and yield it with its cases."""
    with tempfile.TemporaryDirectory() as cache:
        for pool, texts in pools.items():
            with tempfile.TemporaryDirectory() as top:
                for name, text in texts.items():
                    path = Path(top, name if "/" in name else f"project/.claude/skills/{name}/SKILL.md")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text(text, "utf-8")
                Path(top, "project/.git").mkdir(parents=True, exist_ok=True)
                for variable in (
                    "XDG_CONFIG_HOME",
                    "CLAUDE_CONFIG_DIR",
                    "CODEX_HOME",
                    "COPILOT_HOME",
                    "GEMINI_CLI_HOME",
                ):
                    os.environ.pop(variable, None)
                os.environ.update(HOME=os.path.join(top, "home"), XDG_CACHE_HOME=cache)
                workspace = open_workspace(Path(top, "project"))
                yield workspace, scan(workspace), [case for case in cases if case.pool == pool]


def request_of(case: Case, workspace: Workspace) -> Request:
    return Request(case.task.replace("{root}", workspace.start), case.files, subagent=case.subagent)


def folder_of(skill: Skill) -> str:
    return Path(skill.path or skill.name).parent.name
