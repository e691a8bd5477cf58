"""Measure the rules that `forge tune` writes, on projects with skills of their own. Only totals are printed.

    tune.py DATA FOLDER --questions    save each project's question in FOLDER as NN.question.txt
    tune.py DATA FOLDER                pass each NN.answer.txt to `forge tune --answer --yes`, and measure

Have a model that sees no tasks answer the questions in between. A question with no answer is left out.
A project for which `tune` has no question counts, with no rules.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from cases import TESTING, installed, load_real, request_of
from figures import answer_of, print_totals

from forge_skills.routing.delegate import delegate
from forge_skills.settings import open_workspace


def tune(workspace, *arguments):
    command = [sys.executable, "-m", "forge_skills", "tune", *arguments]
    return subprocess.run(command, cwd=workspace.project, capture_output=True)


def answers(workspace, catalog, cases):
    return [answer_of(case, delegate(workspace, catalog, request_of(case, workspace))) for case in cases]


def save_questions(projects, folder):
    sizes = []
    for number, (workspace, _, _) in enumerate(projects, 1):
        done = tune(workspace, "--question")
        if done.returncode == 0:
            sizes.append((folder / f"{number:02}.question.txt").write_bytes(done.stdout))
    sizes.sort()
    print(
        f"{len(sizes)} questions of {number} projects: median {sizes[len(sizes) // 2]:,} bytes, at most {sizes[-1]:,}"
    )


def replay(projects, folder):
    columns = {"Words alone": [], "With the rules from tune": []}
    missing = refused = 0
    for number, (workspace, catalog, cases) in enumerate(projects, 1):
        answer = folder / f"{number:02}.answer.txt"
        if not answer.exists() and (folder / f"{number:02}.question.txt").exists():
            missing += 1
            continue
        columns["Words alone"] += answers(workspace, catalog, cases)
        if answer.exists():
            refused += tune(workspace, "--yes", "--answer", answer).returncode != 0
        columns["With the rules from tune"] += answers(open_workspace(workspace.start), catalog, cases)
    if not columns["Words alone"]:
        sys.exit(f"{folder} has no answers.")
    print_totals(columns)
    print(f"{missing} questions have no answer, and {refused} answers were refused.", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("files", type=Path, metavar="FOLDER")
    parser.add_argument("--questions", action="store_true")
    parser.add_argument("--folder", default=TESTING, help="the folder of DATA that has the projects")
    options = parser.parse_args()
    options.files.mkdir(parents=True, exist_ok=True)

    cases, with_own_skills = load_real(options.data, options.folder, with_rules=True)
    _, pools = load_real(options.data, options.folder)
    projects = installed(cases, {pool: pools[pool] for pool in with_own_skills})
    (save_questions if options.questions else replay)(projects, options.files.resolve())


if __name__ == "__main__":
    main()
