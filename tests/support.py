"""Building the folders that tests run in."""

import json
import subprocess
import sys
from pathlib import Path


def forge_command(*arguments):
    return [Path(sys.executable).with_name("forge"), *map(str, arguments)]


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, relative):
        return self.path / relative

    def write(self, relative, content):
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def link(self, relative, target):
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
        return path

    def add_skill(self, name, description, *, root=".claude/skills", header="", body=""):
        """`header` is more YAML lines, each ending in a newline."""
        fields = f"name: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n{header}"
        return self.write(f"{root}/{name}/SKILL.md", f"---\n{fields}---\n\n{body}\n")

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.path, check=True, capture_output=True, text=True).stdout
