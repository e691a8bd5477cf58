"""Show that installing costs in proportion to the number of skills.

    python benchmarks/install.py [--skills 200] [--runs 3]

Each command runs on N skills and on ten times as many, by turns, from a folder and from a git repository. `update`
finds nothing newer, and `restore` starts as a teammate's does, with an empty home. Times are the median CPU time,
children included, less that of the same command on one skill, which is the cost of starting. Exits 1 if ten times the
skills cost over 15 times as much.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from discovery import FORGE, run

LIMIT = 15


def build_source(folder, count, environment):
    for number in range(count):
        skill = folder / "skills" / f"skill-{number}"
        (skill / "references").mkdir(parents=True)
        header = f"---\nname: {skill.name}\ndescription: Use for job {number}.\n---\n"
        (skill / "SKILL.md").write_text(header + "Follow the steps.\n" * 100)
        (skill / "references/more.md").write_text(f"More on job {number}.\n" * 100)
    for arguments in "init -q", "add .", "-c user.name=benchmark -c user.email=b@example.invalid commit -qm skills":
        run(["git", *arguments.split()], folder, environment)


def measure(address, count):
    """The CPU seconds of each command, in a new project."""
    with tempfile.TemporaryDirectory() as temporary:
        project, home = Path(temporary, "project"), Path(temporary, "home")
        (project / ".forge").mkdir(parents=True)
        (home / ".claude").mkdir(parents=True)  # so that each skill gets a link
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        seconds = {"add --all": run([FORGE, "skill", "add", address, "--all"], project, environment)[0]}
        seconds["update"] = run([FORGE, "skill", "update"], project, environment)[0]
        shutil.rmtree(project / ".forge/skills")
        shutil.rmtree(home)
        seconds["restore"] = run([FORGE, "skill", "restore"], project, environment)[0]
        assert len(os.listdir(project / ".forge/skills")) == count
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--skills", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    counts = 1, options.skills, 10 * options.skills
    ratios = []
    print(f"{counts[2]:,} skills against {counts[1]:,}; median of {options.runs}")
    print(f"{'source':8}{'command':12}{'whole':>7}{'less start':>12}")
    with tempfile.TemporaryDirectory() as temporary:
        folders = {count: Path(temporary, str(count)) for count in counts}
        for count, folder in folders.items():
            build_source(folder, count, {"HOME": temporary, "PATH": os.environ["PATH"]})
        for kind, address_of in ("folder", str), ("git", Path.as_uri):
            samples = {count: [] for count in counts}
            for _ in range(options.runs):
                for count in counts:
                    samples[count].append(measure(address_of(folders[count]), count))
            for command in "add --all", "update", "restore":
                start, few, many = (statistics.median(each[command] for each in samples[n]) for n in counts)
                ratios.append((many - start) / (few - start))
                print(f"{kind:8}{command:12}{many / few:7.1f}{ratios[-1]:12.1f}", flush=True)
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    raise SystemExit(main())
