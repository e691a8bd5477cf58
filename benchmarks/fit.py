"""Fit the routing model on real tasks and authors' prompts together. Usage: fit.py DATA [FOLDS.json]

Rewrites forge_skills/routing/words/weights.py. FOLDS.json gets, for each fold, the weights fitted without it, by which
routing.py judges every case as held out. The data's own small install is never fitted on.
"""

import json
import random
import sys
import zlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cases import Case, folder_of, installed, load_authors, load_real, more_cases, request_of
from scipy.optimize import minimize

from forge_skills.routing.task import read_task
from forge_skills.routing.words import weights
from forge_skills.routing.words.features import CONVENTION, KIND, PASSAGE, TOPIC, WORDING, Comparison, Features
from forge_skills.routing.words.index import consult
from forge_skills.routing.words.ranking import left_out

# Real tasks, small sets and silence count for more. Sets whose labels are known to be incomplete count for less.
SET_WEIGHTS = {
    "prompt": 5, "plan": 5, "commit": 5, "short": 1.5, "short-big": 0.7, "brief": 0.7, "brief-own": 0.7, "long": 5,
    "long-big": 0.5, "few-full": 0.5, "few-thin": 0.4, "small": 0, "small-own": 3, "none-unrelated": 3,
    "none-otherdomain": 3, "none-brief": 3, "none-long": 5, "none-removed": 0.15, "page-brief": 2,
    "none-page-brief": 2, "none-few-thin": 2,
}  # fmt: skip
REASONS = (WORDING, TOPIC, CONVENTION, KIND)
# A weight keeps the sign that its meaning gives it, which stops a few projects from teaching the opposite.
AGAINST = {"behind", "rival", "unknown", "foreign", "read_only", "body_length", "narrower", "routine"}
EITHER = {"bias", "rarest", "paragraph", "long", "long_score", "long_part", "in_project"}
SHRINKAGE = {WORDING: 1.0, TOPIC: 4.0, CONVENTION: 4.0, KIND: 3.0, PASSAGE: 1.0}
WRONG_SIGN = 2000
FOLDS = 5
SHARPNESS = 3  # of the smooth maximum over a skill's passages
ABSENT = -50.0  # the log odds of a reason with no evidence


class Row(NamedTuple):
    case: int
    folder: str
    features: Features


def measure(cases, pools):
    """Each shortlisted skill's features, for each case."""
    numbers = {id(case): number for number, case in enumerate(cases)}
    rows = []
    for workspace, catalog, mine in installed(cases, pools):
        manual = {skill.name for skill in catalog.skills if not skill.model_invocable}

        def question(index, workspace=workspace, catalog=catalog, mine=mine, manual=manual):
            for case in mine:
                task = read_task(request_of(case, workspace).task, workspace, case.files, case.subagent or "")
                without = left_out(index, task, manual, is_for_subagent=True)
                comparison = Comparison(index, task, workspace.project, without)
                for position in comparison.traits:
                    features = comparison.features(position)
                    if features.reasons:
                        rows.append(Row(numbers[id(case)], folder_of(catalog.skills[position]), features))

        if catalog.skills:
            consult(catalog.skills, question)
    return sorted(rows, key=lambda row: row.case)


def starts(groups):
    return np.flatnonzero(np.r_[1, np.diff(groups)])


def softmax(values, groups):
    odds = np.exp(values - np.maximum.reduceat(values, starts(groups))[groups])
    return odds / np.add.reduceat(odds, starts(groups))[groups]


class Problem:
    """Log loss on each skill, plus a term for putting the right skills first. A defensible skill counts neither way."""

    def __init__(self, cases, rows):
        passages = [row.features.passages or [{}] for row in rows]
        self.row_of_passage = np.repeat(np.arange(len(rows)), list(map(len, passages)))
        groups = {reason: [_with_bias(row.features.reasons.get(reason)) for row in rows] for reason in REASONS}
        groups[PASSAGE] = [values for own in passages for values in own]
        self.x, self.columns, self.names = {}, {}, []
        for group, records in groups.items():
            fields = list(next(filter(None, records)))
            absent = [0] * len(fields)
            self.x[group] = np.array([list(values.values()) or absent for values in records], float)
            self.columns[group] = range(len(self.names), len(self.names) + len(fields))
            self.names += [(group, field) for field in fields]
        self.signs = np.array([_sign(field) for _, field in self.names])
        self.shrinkage = np.array([0.02 if field == "bias" else SHRINKAGE[group] for group, field in self.names])

        self.case = np.unique([row.case for row in rows], return_inverse=True)[1]
        self.gold = np.array([row.folder in cases[row.case].gold for row in rows], float)
        self.weight = np.array([_weight(cases[row.case], row.folder) for row in rows])
        golds = np.add.reduceat(self.gold, starts(self.case))[self.case]
        self.first = self.gold / np.maximum(golds, 1)
        self.ranking_weight = np.maximum.reduceat(self.weight, starts(self.case))[self.case] * (golds > 0)

    def log_odds(self, w):
        """Each row's log odds, and how they change with each group's weighted sum."""
        sums = {group: x @ w[self.columns[group]] for group, x in self.x.items()}
        share = softmax(SHARPNESS * sums[PASSAGE], self.row_of_passage)
        best_passage = np.add.reduceat(share * sums[PASSAGE], starts(self.row_of_passage))
        own = {reason: sums[reason] + ABSENT * (1 - self.x[reason][:, 0]) for reason in REASONS}
        own[WORDING] += best_passage
        total = np.logaddexp.reduce(list(own.values()))
        slopes = {reason: np.exp(log_odds - total) for reason, log_odds in own.items()}
        within = share * (1 + SHARPNESS * (sums[PASSAGE] - best_passage[self.row_of_passage]))
        slopes[PASSAGE] = slopes[WORDING][self.row_of_passage] * within
        return total, slopes

    def loss(self, w):
        z, slopes = self.log_odds(w)
        first, wrong_sign = softmax(z, self.case), np.minimum(w * self.signs, 0)
        value = self.weight @ (np.logaddexp(0, z) - self.gold * z)
        value -= (self.ranking_weight * self.first) @ np.log(first + 1e-12)
        value += self.shrinkage @ w**2 + WRONG_SIGN * wrong_sign @ wrong_sign
        slope = self.weight * (1 / (1 + np.exp(-z)) - self.gold) + self.ranking_weight * (first - self.first)
        gradient = 2 * self.shrinkage * w + 2 * WRONG_SIGN * wrong_sign * self.signs
        for group, x in self.x.items():
            by_row = slope[self.row_of_passage] if group == PASSAGE else slope
            gradient[self.columns[group]] += (by_row * slopes[group]) @ x
        return value, gradient

    def solve(self):
        w = np.array([-6.0 if field == "bias" else 0.7 * _sign(field) for _, field in self.names])
        for steps in 30, 120:
            # The features are strongly correlated, and L-BFGS needs far fewer steps once that is taken out.
            basis = np.linalg.inv(np.linalg.cholesky(self._curvature(w))).T

            def loss(u, w=w, basis=basis):
                value, gradient = self.loss(w + basis @ u)
                return value, basis.T @ gradient

            w = w + basis @ minimize(loss, np.zeros(len(w)), jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
        w[w * self.signs < 0] = 0
        return {group: {self.names[n][1]: round(w[n].item(), 2) for n in own} for group, own in self.columns.items()}

    def _curvature(self, w):
        z, slopes = self.log_odds(w)
        parts = {group: x * slopes[group][:, None] for group, x in self.x.items()}
        parts[PASSAGE] = np.add.reduceat(parts[PASSAGE], starts(self.row_of_passage))
        x, p = np.hstack(list(parts.values())), 1 / (1 + np.exp(-z))
        return (x.T * (self.weight * (p * (1 - p) + 0.003))) @ x + np.diag(2 * self.shrinkage + 10)


def _with_bias(values):
    """The bias comes first, and is also what shows that a reason is present."""
    return {"bias": 1, **values} if values else {}


def _sign(field):
    if field in EITHER:
        return 0
    return -1 if field in AGAINST else 1


def _weight(case, folder):
    if folder in case.ok or (case.must_not and folder not in case.must_not):
        return 0
    return SET_WEIGHTS.get(case.set, 1)


def fold_key(case: Case) -> str:
    """Whole projects and whole authors are held out. The long tasks, which have one source, are split by task."""
    return f"task {zlib.crc32(case.task.encode()) % FOLDS}" if "long" in case.set else case.source


def folds_of(cases: list[Case]) -> dict[str, int]:
    folds = {f"task {fold}": fold for fold in range(FOLDS)}
    for is_real in True, False:
        sizes = Counter()
        for case in cases:
            if case.is_real == is_real and fold_key(case) not in folds:
                sizes[fold_key(case)] += len(case.gold)
        folds |= {source: place % FOLDS for place, (source, _) in enumerate(sizes.most_common())}
    return folds


def training_cases(data: Path):
    cases, pools = load_authors(data)
    cases += more_cases(cases, pools, random.Random(5))
    real, projects = load_real(data)
    return cases + real, pools | projects


def write_weights(fitted) -> None:
    lines = ['"""The weights for features.py. `benchmarks/fit.py` writes this file."""', "", "WEIGHTS = {"]
    for group, own in fitted.items():
        lines += [f'    "{group}": {{', *(f'        "{field}": {weight},' for field, weight in own.items()), "    },"]
    Path(weights.__file__).write_text("\n".join([*lines, "}", ""]))


def main(data, folds_path=None):
    cases, pools = training_cases(Path(data))
    rows = measure(cases, pools)
    write_weights(Problem(cases, rows).solve())
    if folds_path:
        folds = folds_of(cases)
        without = ([row for row in rows if folds[fold_key(cases[row.case])] != fold] for fold in range(FOLDS))
        fitted = [Problem(cases, kept).solve() for kept in without]
        Path(folds_path).write_text(json.dumps({"folds": folds, "weights": fitted}))


if __name__ == "__main__":
    main(*sys.argv[1:])
