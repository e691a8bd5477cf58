"""Record what a released forge stores. Run with that release's Python: record.py > COMMIT.json

The files are kept inside one JSON document, so that no agent working in this repository takes them for its own hooks,
commands or skills.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

FORGE = Path(sys.executable).with_name("forge")
AGENTS = [f"--agent={agent}" for agent in ("claude", "codex", "gemini", "opencode", "copilot", "cursor")]
SKILL = "---\nname: {}\ndescription: {}\n---\n"
SETTINGS = """[hooks]
prompt = true

[sources.team]
type = "path"
path = "vendor"

[route.house]
paths = ["core/**"]
phrases = ["house style"]
unless = ["throwaway"]
"""
JUDGE = '[judge]\ncommand = ["sh", "-c", "echo Skills: house"]\ntimeout = 60\n'
CASES = [{"task": "Fix core/a.rs", "expect": ["house"]}, {"task": "Water the plants", "expect": ["house"]}]
# What the user had before forge ran.
THEIRS = {
    "home/.claude/skills/mine/SKILL.md": SKILL.format("mine", "Personal."),
    "home/.config/forge-skills/config.toml": JUDGE,
    "shelf/notes/SKILL.md": SKILL.format("notes", "Tidy notes."),
    "project/.claude/settings.json": '{\n  "model": "x"\n}\n',
    "project/.claude/agents/helper.md": SKILL.format("helper", "Helps."),
    "project/.claude/skills/go-testing/SKILL.md": SKILL.format("go-testing", "Use when writing Go tests."),
    "project/.agents/skills/odd/SKILL.md": SKILL.format("odd", "Use when: a | b <c> `d` *e*"),
    "project/.claude/skills/house/SKILL.md": SKILL.format("house", "How we work here."),
    "project/.forge/config.toml": SETTINGS,
    "project/.forge/evals.json": json.dumps(CASES),
    "project/vendor/pdf/SKILL.md": SKILL.format("pdf", "Merge PDF files."),
}


def placeholders(top):
    """The state folder names its files after absolute paths, which differ from one run to the next."""
    project = bytes(top / "project")
    return {
        "<top>": str(top),
        "<key of the project>": f"{len(project):x}-{zlib.crc32(project):08x}",
        "<key of pdf>": hashlib.sha256(project + b"/.forge/skills/pdf").hexdigest()[:32],
        "<key of notes>": hashlib.sha256(project + b"/.forge/skills/notes").hexdigest()[:32],
        "<key of the shelf>": hashlib.sha256(bytes(top / "shelf")).hexdigest()[:32],
    }


def replaced(text, pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def write_files(top, files):
    pairs = placeholders(top).items()
    for name, text in files.items():
        path = top / replaced(name, pairs)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(replaced(text, pairs).encode())


def read_files(top):
    pairs = [(value, placeholder) for placeholder, value in placeholders(top).items()]
    files = {}
    for path in sorted(top.rglob("*")):
        name = path.relative_to(top)
        if path.is_file() and not {".git", ".cache"} & set(name.parts):
            files[replaced(name.as_posix(), pairs)] = replaced(path.read_bytes().decode(), pairs)
    return files


def read_links(top):
    return {path.relative_to(top).as_posix(): os.readlink(path) for path in top.rglob("*") if path.is_symlink()}


def record(top):
    environment = {"HOME": str(top / "home"), "PATH": f"{FORGE.parent}{os.pathsep}{os.defpath}"}
    options = {"cwd": top / "project", "env": environment, "text": True}

    def run(*arguments, stdin=""):
        return subprocess.check_output([FORGE, *arguments], input=stdin, **options)

    write_files(top, THEIRS)
    run("skill", "add", "team", "pdf", "--link", "claude")
    (top / "project/.forge/skills/pdf/mine.md").write_text("A kept edit.")
    run("skill", "restore", "--force")
    run("skill", "add", str(top / "shelf"), "notes")  # which approves a source outside the project
    run("init", *AGENTS, "--team", "--allow-reads")
    run("eval", "--accept")
    call = {"tool_name": "Agent", "tool_input": {"description": "A job", "prompt": CASES[0]["task"]}}
    run("hook", "claude", "delegate", stdin=json.dumps(call))
    read = {"tool_name": "Read", "tool_input": {"file_path": str(top / "project/.claude/skills/house/SKILL.md")}}
    run("hook", "claude", "tool", stdin=json.dumps({"session_id": "s", **read}))
    with subprocess.Popen([FORGE, "serve", "--port", "0"], stdout=subprocess.PIPE, **options) as server:
        server.stdout.readline()  # by now it has made its tokens
        server.terminate()
    return {"files": read_files(top), "links": read_links(top)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(record(Path(folder).resolve()), indent=1))
