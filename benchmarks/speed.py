"""Time the installed forge beside bare Python. Usage: speed.py DATA [SIZE...]

Figures are whole-process CPU time as a multiple of `python -c pass`, the two run by turns. Install forge normally,
not editable, so that its bytecode is compiled. Needs a POSIX system.
"""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import json_lines

FORGE = str(Path(sys.executable).with_name("forge"))
TASK = "add retries to the Go HTTP client and cover them with tests"


class Bench:
    def __init__(self, top, texts, size):
        self.project, self.home, self.peak = top / "project", top / "home", 0
        (self.project / ".git").mkdir(parents=True)
        for number, text in zip(range(size), itertools.cycle(texts)):
            self.last = self.project / f".claude/skills/skill-{number}/SKILL.md"
            self.last.parent.mkdir(parents=True)
            self.last.write_text(re.sub(r"(?m)^(name:.*?)[\"']?$", rf"name: skill-{number}", text, count=1), "utf-8")
        time.sleep(2.5)  # forge distrusts files that were written a moment ago

    def cpu(self, command, stdin=""):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            command, cwd=self.project, env={"HOME": str(self.home)}, stdin=subprocess.PIPE, **quiet
        ) as child:
            child.stdin.write(stdin.replace("SESSION", os.urandom(8).hex()).encode())
            child.stdin.close()
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, f"{command} failed"
        self.peak = max(self.peak, usage.ru_maxrss)
        return usage.ru_utime + usage.ru_stime

    def ratio(self, *arguments, runs=11, before=None, stdin=""):
        ratios = []
        for _ in range(runs):
            if before:
                before()
            ours = self.cpu([FORGE, *arguments], stdin)
            ratios.append(ours / statistics.median(self.cpu([sys.executable, "-c", "pass"]) for _ in range(3)))
        return statistics.median(ratios)

    def forget(self):
        shutil.rmtree(self.home / ".cache", ignore_errors=True)

    def edit(self):
        self.last.write_bytes(self.last.read_bytes() + b"\nAnother line.\n")

    def file_hook(self):
        """An agent reads a file, among twenty rules. `cpu` makes each SESSION a new one."""
        rules = self.project / ".forge/config.toml"
        rules.write_text("".join(f'[route.skill-{n}]\npaths = ["area{n}/**/*.{{go,ts}}"]\n' for n in range(20)))
        time.sleep(2.5)
        figures = {}
        for label, file, session in (
            ("a file that no rule covers", "lib/data.bin", "ongoing"),
            ("a covered file in a new session", "area7/main.go", "SESSION"),
        ):
            event = {
                "session_id": session,
                "tool_name": "Read",
                "tool_input": {"file_path": str(self.project / file)},
            }
            figures[f"hook tool, {label}"] = self.ratio("hook", "claude", "tool", stdin=json.dumps(event))
        rules.unlink()
        return figures

    def make_global(self):
        (self.project / ".claude").rename(self.home / ".claude")
        time.sleep(2.5)
        self.cpu([FORGE, "delegate", TASK])

    def move_on(self):
        self.project = self.project.with_name(f"{self.project.name}+")
        (self.project / ".git").mkdir(parents=True)

    def measure(self, prompt):
        event = json.dumps({"tool_name": "Agent", "tool_input": {"prompt": prompt}})
        figures = {
            "refresh, no cache": self.ratio("skill-registry", "refresh", runs=3, before=self.forget),
            "first delegate": self.ratio("delegate", TASK, runs=1),
            "refresh": self.ratio("skill-registry", "refresh"),
            "delegate": self.ratio("delegate", TASK),
            "hook start": self.ratio("hook", "claude", "start", stdin="{}"),
            "hook delegate, a real prompt": self.ratio("hook", "claude", "delegate", stdin=event),
            "delegate after one edit": self.ratio("delegate", TASK, runs=5, before=self.edit),
        }
        figures |= self.file_hook()
        self.make_global()
        new = self.ratio("hook", "claude", "delegate", runs=5, before=self.move_on, stdin=event)
        figures["hook delegate, in a new project"] = new
        figures["peak memory, MiB"] = self.peak / (2**20 if sys.platform == "darwin" else 2**10)
        return figures


def main(folder, *sizes):
    texts = [skill["text"] for skill in json_lines(Path(folder, "routing/skills.jsonl.gz"))]
    prompts = [row["task"] for row in json_lines(Path(folder, "field/tasks.jsonl.gz")) if row["kind"] == "prompt"]
    median_prompt = sorted(prompts, key=len)[len(prompts) // 2]
    columns = {}
    for size in map(int, sizes or (100, 1000, 10000)):
        with tempfile.TemporaryDirectory() as top:
            columns[size] = Bench(Path(top), texts[:: max(1, len(texts) // size)], size).measure(median_prompt)
    print(f"| Skills | {' | '.join(f'{size:,}' for size in columns)} |\n|---|{'---:|' * len(columns)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(f'{column[row]:.1f}' for column in columns.values())} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
