"""Measure `forge skill-discover` with a large collection as its source.

    python benchmarks/discovery.py DATA

DATA holds routing/skills.jsonl.gz: one JSON object a line, with a skill's folder name in `dir`, its SKILL.md in `text`
and its repository in `source`. Times are CPU time, children included, as multiples of `python -c pass` run by
turns with the command. Exits 1 if a repeated search of the folder costs over 25, or a Go project's top ten holds
a skill that is not about Go.
"""

import argparse
import functools
import hashlib
import http.server
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from cases import json_lines

LIMIT = 25
FORGE = str(Path(sys.executable).with_name("forge"))
GO_MOD = "module example.org/shop\n\ngo 1.23\n\nrequire (\n\tgithub.com/spf13/cobra v1.8.1\n\tgoogle.golang.org/grpc v1.66.0\n)\n"  # noqa: E501


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def run(command, cwd, environment):
    """The command's CPU seconds and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=cwd, env=environment, check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def build_sources(rows, top, environment):
    """The same skills as a folder, a git repository and an index."""
    from forge_skills.skills.scan import scan_folder

    folder = top / "collection"
    for row in rows:
        (folder / row["dir"]).mkdir(parents=True)
        (folder / row["dir"] / "SKILL.md").write_text(row["text"], encoding="utf-8")
    for arguments in "init -q", "add .", "-c user.name=benchmark -c user.email=b@example.invalid commit -qm skills":
        run(["git", *arguments.split()], folder, environment)
    entries = [
        {
            "name": skill.name,
            "description": skill.description,
            "type": "skill-md",
            "url": Path(skill.path).relative_to(top).as_posix(),
            "digest": "sha256:" + hashlib.sha256(Path(skill.path).read_bytes()).hexdigest(),
        }
        for skill in scan_folder(str(folder)).skills
    ]
    index = {"$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json", "skills": entries}
    (top / "index.json").write_text(json.dumps(index))
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=top))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return {"folder": str(folder), "git": folder.as_uri(), "index": f"http://127.0.0.1:{server.server_port}/index.json"}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    rows = json_lines(options.data / "routing/skills.jsonl.gz")
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        project = top / "project"
        (project / ".forge").mkdir(parents=True)
        (project / "go.mod").write_text(GO_MOD)
        environment = {"HOME": str(top / "home"), "PATH": os.environ["PATH"]}
        sources = build_sources(rows, top, environment)
        time.sleep(2.5)  # forge distrusts files that were written a moment ago
        print(f"{len(rows):,} skills; multiples of bare Python, median of {options.runs}")
        print(f"{'source':8}{'first':>8}{'repeated':>10}  Go skills in the top ten")
        passed = True
        for kind, address in sources.items():
            discover = [FORGE, "skill-discover", "--source", address]
            search = [*discover, "testing"]
            first = run(search, project, environment)[0]
            bare, repeated = [], []
            for _ in range(options.runs):
                bare.append(run([sys.executable, "-c", "pass"], project, environment)[0])
                repeated.append(run(search, project, environment)[0])
            unit = statistics.median(bare)
            ratio = statistics.median(repeated) / unit
            best = json.loads(run([*discover, "--json"], project, environment)[1])["candidates"][:10]
            about_go = sum(bool(re.search(r"\b(go|golang)\b", row["name"])) for row in best)
            print(f"{kind:8}{first / unit:8.0f}{ratio:10.1f}  {about_go}")
            passed &= about_go == 10 and (ratio <= LIMIT or kind != "folder")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
