"""Run forge beside other rankers on the same tasks. Usage: routing.py DATA [CHART.svg]

DATA is described in docs/benchmarks.md. A baseline selects the skills near its best score, if that score passes a
threshold. Its threshold and its idea of "near" are those that suit it best on this very data.
"""

import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from baselines import BASELINES
from cases import figures, folder_of, install, load, tier_precision

from forge_skills import Catalog
from forge_skills.core.workspace import open_workspace
from forge_skills.routing.delegation import Request, delegate

ROWS = {
    ("short", "hit@1"): "Short prompt: Hit@1",
    ("short", "f1"): "Short prompt: F1",
    ("short-big", "hit@1"): "Short prompt, all skills: Hit@1",
    ("long", "f1"): "Long task: F1",
    ("brief", "f1"): "Inside a brief: F1",
    ("pair", "f1"): "Two jobs: F1",
    ("small", "right"): "Small install: right",
    ("near-miss", "right"): "Near miss: avoided",
    ("none-unrelated", "right"): "Unrelated prompt: silent",
    ("none-otherdomain", "right"): "Another field's prompt: silent",
    ("none-brief", "right"): "The same in a brief: silent",
    ("none-long", "right"): "Unrelated long task: silent",
    ("none-removed", "right"): "Right skill removed: silent",
}


def rows_of(results):
    by_set = defaultdict(list)
    for result in results:
        by_set[result[0].set].append(result)
    measured = {name: figures(group) for name, group in by_set.items()}
    return [measured[name][key] for name, key in ROWS]


def _balance(row):
    values = dict(zip(ROWS, row, strict=True))
    return statistics.harmonic_mean([values["short", "f1"], values["none-unrelated", "right"]])


def at_its_best(answers):
    """A baseline's figures under the rule that best balances its short F1 with silence on unrelated prompts."""
    tops = [scored[0][0] for _, scored in answers if scored]

    def under(threshold, near):
        for case, scored in answers:
            best = scored[0][0] if scored else 0
            selected = [name for score, name in scored[:5] if best > threshold and score >= near * best]
            yield case, [name for _, name in scored], selected

    rules = [(threshold, near) for threshold in (0, *statistics.quantiles(tops, n=40)) for near in (0.6, 0.75, 0.9, 1)]
    return max((rows_of(under(*rule)) for rule in rules), key=_balance)


def draw(table, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "forge", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 4.6), layout="constrained")
    for (method, values), marker, colour in zip(
        table.items(), "oxs^", ("#c2410c", "#777", "#2563eb", "#059669"), strict=True
    ):
        axes.scatter(
            values,
            list(ROWS.values()),
            label=method,
            marker=marker,
            color=colour,
            s=60 if marker == "o" else 24,
            zorder=2,
        )
    axes.set(xlim=(0, 1.02), xlabel="higher is better")
    axes.invert_yaxis()
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


def main(folder, chart=None):
    cases, pools = load(Path(folder))
    ours, tiers, theirs = [], [], defaultdict(list)
    with tempfile.TemporaryDirectory() as top:
        os.environ.update(HOME=top, XDG_CACHE_HOME=top, XDG_CONFIG_HOME=top)
        for pool, texts in pools.items():
            skills = install(texts, Path(top, "pools", pool))
            workspace, catalog = open_workspace(Path(top, "pools", pool)), Catalog(tuple(skills))
            rankers = {name: build(skills) for name, build in BASELINES.items()}
            for case in (case for case in cases if case.pool == pool):
                result = delegate(workspace, catalog, Request(case.task))
                ours.append((case, *([folder_of(m.skill) for m in ms] for ms in (result.candidates, result.selected))))
                tiers.append((case, [(match.confidence, folder_of(match.skill)) for match in result.candidates]))
                for name, ranked in rankers.items():
                    theirs[name].append((case, [(score, folder_of(skills[n])) for score, n in ranked(case.task)]))
    table = {"forge": rows_of(ours)} | {name: at_its_best(answers) for name, answers in theirs.items()}
    print(f"| | Cases | {' | '.join(table)} |\n|---|{'---:|' * (len(table) + 1)}")
    for number, ((name, _), label) in enumerate(ROWS.items()):
        values = " | ".join(f"{column[number]:.2f}" for column in table.values())
        print(f"| {label} | {sum(case.set == name for case in cases)} | {values} |")
    print(tier_precision(tiers))
    if chart:
        draw(table, chart)


if __name__ == "__main__":
    main(*sys.argv[1:])
