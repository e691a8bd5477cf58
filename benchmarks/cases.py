"""The routing cases: a data folder's tasks, and the cases that are made from them."""

import gzip
import json
import random
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from forge_skills import Match, Skill, scan_folder

OWN = tomllib.loads((Path(__file__).parent / "small-installs.toml").read_text("utf-8"))
OWN_BRIEFS = OWN.pop("briefs")


class Case(NamedTuple):
    set: str
    task: str
    pool: str
    gold: tuple[str, ...]
    source: str
    must_not: tuple[str, ...] = ()


Pools = dict[str, dict[str, str]]  # by pool and folder: the text of SKILL.md


def json_lines(path: Path) -> list[dict]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def thin_skill(name: str, description: str) -> str:
    return f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\n"


def load(folder: Path, seed: int = 0) -> tuple[list[Case], Pools]:
    """The folder's own cases, with `brief`, `none-brief` and `pair` cases drawn from them."""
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
        for task, gold in own["tasks"].items():
            case = Case("small-own", task, name, tuple(gold.split()), name)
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


def install(texts: dict[str, str], root: Path) -> list[Skill]:
    for folder, text in texts.items():
        (root / folder).mkdir(parents=True)
        (root / folder / "SKILL.md").write_text(text, "utf-8")
    return list(scan_folder(root).skills)


def folder_of(skill: Skill) -> str:
    return Path(skill.path or skill.name).parent.name


def figures(results: list[tuple[Case, list[str], list[str]]]) -> dict[str, float]:
    """One set's figures, from each case with its ranked and its selected folders."""
    first = results[0][0]
    if first.must_not:
        return {"right": sum(not set(got) & set(case.must_not) for case, _, got in results) / len(results)}
    if first.set.startswith(("none", "small")):
        return {"right": sum(set(got) == set(case.gold) for case, _, got in results) / len(results)}
    hits = sum(len(set(got) & set(case.gold)) for case, _, got in results)
    sizes = sum(len(got) + len(case.gold) for case, _, got in results)
    top = sum(bool(ranked) and ranked[0] in case.gold for case, ranked, _ in results)
    return {"hit@1": top / len(results), "f1": 2 * hits / sizes}


def tier_precision(results: list[tuple[Case, list[tuple[float, str]]]]) -> str:
    """How often a candidate in each tier is right, over the sets whose labels are whole."""
    tiers = defaultdict(list)
    for case, candidates in results:
        if case.set in ("short", "long", "brief", "pair", "small", "none-unrelated", "none-otherdomain", "none-long"):
            for confidence, folder in candidates:
                tiers[Match(Skill(folder, "project", "", None), confidence).tier].append(folder in case.gold)
    order = [tier for tier in ("load", "recommend", "consider", "ignore") if tiers[tier]]
    return "precision by tier: " + ", ".join(
        f"{t} {sum(tiers[t]) / len(tiers[t]):.3f} (n={len(tiers[t])})" for t in order
    )
