"""Measure a judge on a sample of the tasks of projects that forge has not met. Only totals are printed.

    judge.py DATA -- COMMAND...      ask a program, as `[judge] command` would
    judge.py DATA --replay FOLDER    save each question there as ID.question, and take its answer from ID.answer

With --replay, run it once to save the questions, have them answered, and run it again.
"""

import argparse
import random
import sys
from functools import partial
from pathlib import Path

from cases import TESTING, installed, load_real, request_of
from figures import answer_of, answers_to, print_totals

from forge_skills.checksums import content_hash
from forge_skills.errors import ForgeError
from forge_skills.routing.delegate import delegate
from forge_skills.routing.judge import ask_judge, names_in, question_for
from forge_skills.settings import JudgeSettings

SECONDS = 120


def replayed(folder, workspace, task, files, skills):
    question = question_for(task, files, skills).replace(workspace.start, "/work/project")
    name = content_hash(question.encode())[:12]
    (folder / f"{name}.question").write_text(question, "utf-8")
    if not (folder / f"{name}.answer").exists():
        raise ForgeError("It has no answer yet.")
    return names_in((folder / f"{name}.answer").read_text("utf-8"))


def judged(cases, pools, options):
    """The answers, and how many of them words had to give."""
    answers, failures = [], 0
    for workspace, catalog, mine in installed(cases, pools):
        settings = workspace.settings._replace(judge=JudgeSettings(command=options.command))
        judge = partial(ask_judge, workspace._replace(settings=settings), SECONDS)
        if options.replay:
            judge = partial(replayed, options.replay, workspace)
        for case in mine:
            result = delegate(workspace, catalog, request_of(case, workspace), judge=judge)
            failures += any("words chose" in warning for warning in result.warnings)
            answers.append(answer_of(case, result))
    return answers, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("command", nargs="*")
    parser.add_argument("--replay", type=Path)
    parser.add_argument("--tasks", type=int, default=160)
    parser.add_argument("--folder", default=TESTING)
    options = parser.parse_intermixed_args()
    if bool(options.command) == bool(options.replay):
        parser.error("give either a command or --replay")
    if options.replay:
        options.replay.mkdir(parents=True, exist_ok=True)

    every_case, _ = load_real(options.data, options.folder)
    sample = random.Random(0).sample(every_case, options.tasks)
    columns, failures = {}, 0
    for title, with_rules in ("", False), (", with rules", True):
        _, pools = load_real(options.data, options.folder, with_rules=with_rules)
        cases = [case for case in sample if case.pool in pools]
        pools = {case.pool: pools[case.pool] for case in cases}
        columns[f"Words{title}"] = answers_to(cases, pools)
        columns[f"Judge{title}"], failed = judged(cases, pools, options)
        failures += failed
    print_totals(columns)
    if failures:
        print(f"The judge gave no answer {failures} times, so words chose.", file=sys.stderr)


if __name__ == "__main__":
    main()
