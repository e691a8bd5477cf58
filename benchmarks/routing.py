"""Run forge beside other rankers on real tasks and on authors' prompts. Usage: routing.py DATA FOLDS.json [CHART.svg]

DATA is described in docs/benchmarks.md, and fit.py writes FOLDS.json. A baseline selects the skills near its best
score, if that score passes a threshold. Its threshold and its idea of "near" are those that suit it best on each table.
"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from baselines import BASELINES
from cases import folder_of, installed, load_authors, load_real, request_of
from figures import Answer, answer_of, by_set, figures
from fit import fold_key

from forge_skills.routing.delegate import delegate
from forge_skills.routing.words.weights import WEIGHTS

HELD_OUT, FITTED = "forge, held out", "forge, as fitted"
REAL_ROWS = {
    ("real", "f1"): "F1",
    ("real", "precision"): "Precision",
    ("real", "recall"): "Recall",
    ("real", "hit@1"): "Hit@1",
    ("real", "clean"): "Needs no skill: gets no wrong one",
    ("real", "reach"): "Reach",
    ("real", "offered"): "Skills offered a task",
    ("prompt", "f1"): "Subagent prompts: F1",
    ("prompt", "precision"): "Subagent prompts: precision",
    ("plan", "f1"): "Steps of plans: F1",
    ("commit", "f1"): "Commit messages: F1",
}
AUTHORS_ROWS = {
    ("short", "hit@1"): "Short prompt: Hit@1",
    ("short", "f1"): "Short prompt: F1",
    ("short-big", "hit@1"): "Short prompt, all skills: Hit@1",
    ("long", "f1"): "Long task: F1",
    ("brief", "f1"): "Inside a brief: F1",
    ("pair", "f1"): "Two jobs: F1",
    ("small", "right"): "Small install: right",
    ("near-miss", "avoided"): "Near miss: avoided",
    ("none-unrelated", "right"): "Unrelated prompt: silent",
    ("none-otherdomain", "right"): "Another field's prompt: silent",
    ("none-brief", "right"): "The same in a brief: silent",
    ("none-long", "right"): "Unrelated long task: silent",
    ("none-removed", "right"): "Right skill removed: silent",
}


class Run:
    """Every ranker's answers to some cases."""

    def __init__(self, cases, pools, folds, baselines):
        self.ours, self.scored, self.tiers = defaultdict(list), defaultdict(list), defaultdict(list)
        fitted = dict(WEIGHTS)
        for workspace, catalog, mine in installed(cases, pools):
            skills = [skill for skill in catalog.skills if skill.model_invocable]
            rankers = {name: build(skills) if skills else lambda _: [] for name, build in baselines.items()}
            for case in mine:
                request = request_of(case, workspace)
                WEIGHTS.update(folds["weights"][folds["folds"][fold_key(case)]])
                result = delegate(workspace, catalog, request)
                self.ours[HELD_OUT].append(answer_of(case, result))
                for match in result.candidates:
                    if folder_of(match.skill) not in case.ok:
                        self.tiers[match.tier].append(folder_of(match.skill) in case.gold)
                WEIGHTS.update(fitted)
                self.ours[FITTED].append(answer_of(case, delegate(workspace, catalog, request)))
                text = " ".join([case.task, *case.files])
                for name, ranked in rankers.items():
                    self.scored[name].append((case, [(score, folder_of(skills[n])) for score, n in ranked(text)]))

    def table(self, rows, merit):
        """Each ranker's column. `merit` says how good a column is, for choosing a baseline's rule."""
        columns = {name: column_of(answers, rows) for name, answers in self.ours.items()}
        for name, scored in self.scored.items():
            tops = [found[0][0] for _, found in scored if found]
            thresholds = (0, *statistics.quantiles(tops, n=40))
            tried = (under_rule(scored, threshold, near) for threshold in thresholds for near in (0.6, 0.75, 0.9, 1))
            columns[name] = max((column_of(answers, rows) for answers in tried), key=merit)
        sizes = {name: len(answers) for name, answers in by_set(self.ours[FITTED]).items()}
        print(f"\n| | Cases | {' | '.join(columns)} |\n|---|{'---:|' * (len(columns) + 1)}")
        for row, label in rows.items():
            print(f"| {label} | {sizes[row[0]]} | {' | '.join(f'{column[row]:.2f}' for column in columns.values())} |")
        return columns


def column_of(answers, rows):
    measured = {name: figures(group) for name, group in by_set(answers).items()}
    return {(name, key): measured[name][key] for name, key in rows}


def under_rule(scored, threshold, near):
    """A baseline always suggests its next two, which offers about as many skills as forge does."""
    answers = []
    for case, found in scored:
        best = found[0][0] if found else 0
        ranked = [name for _, name in found]
        selected = [name for score, name in found[:5] if best > threshold and score >= near * best]
        answers.append(Answer(case, ranked, selected, ranked[len(selected) :][:2]))
    return answers


def draw(columns, path):
    import matplotlib.pyplot as plt

    rows = {row: label for row, label in REAL_ROWS.items() if row[1] != "offered"}
    styles = {HELD_OUT: ("o", "#c2410c", 60), "keyword overlap": ("x", "#777", 24)}
    styles |= {"bm25s": ("s", "#2563eb", 24), "FTS5": ("^", "#059669", 24)}
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "forge", "font.size": 9})
    figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    for name, (marker, colour, size) in styles.items():
        values = [columns[name][row] for row in rows]
        axes.scatter(values, list(rows.values()), label=name, marker=marker, color=colour, s=size, zorder=2)
    axes.set(xlim=(0, 1.02), xlabel="on real tasks; higher is better")
    axes.invert_yaxis()
    axes.grid(axis="y", color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith(".svg") else None)


def _f1(column):
    return column["real", "f1"]


def _balance(column):
    return statistics.harmonic_mean([column["short", "f1"], column["none-unrelated", "right"]])


def main(data, folds_path, chart=None):
    data, folds = Path(data), json.loads(Path(folds_path).read_text())
    real = Run(*load_real(data), folds, BASELINES)
    columns = real.table(REAL_ROWS, _f1)
    print("\n| Tier | Precision | Candidates |\n|---|---:|---:|")
    for tier in "load", "recommend", "consider", "ignore":
        print(f"| `{tier}` | {statistics.mean(real.tiers[tier]):.2f} | {len(real.tiers[tier]):,} |")
    if chart:
        draw(columns, chart)

    cases, pools = load_real(data, with_rules=True)
    print("\nThe projects that have skills of their own, without and then with their rules:")
    without = [answer for answer in real.ours[HELD_OUT] if answer.case.pool in pools]
    print(*(f"{key} {value:.2f}" for key, value in figures(without).items()))
    Run(cases, pools, folds, {}).table(REAL_ROWS, _f1)
    Run(*load_authors(data), folds, BASELINES).table(AUTHORS_ROWS, _balance)


if __name__ == "__main__":
    main(*sys.argv[1:])
