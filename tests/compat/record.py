"""Record what a released forge stores and offers. Run with that release's Python: record.py > COMMIT.json

The files are kept inside one JSON document, so that no agent working in this repository takes them for its own hooks,
commands or skills.
"""

import hashlib
import inspect
import json
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import click

import forge_skills
from forge_skills.cli.app import forge as application

FORGE = Path(sys.executable).with_name("forge")
HOSTS = [f"--agent={host}" for host in ("claude", "codex", "gemini", "opencode", "copilot", "cursor")]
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
CASES = [{"task": "Fix core/a.rs", "expect": ["house"]}, {"task": "Water the plants", "expect": ["house"]}]
# What the user had before forge ran.
THEIRS = {
    "home/.claude/skills/mine/SKILL.md": SKILL.format("mine", "Personal."),
    "project/.claude/settings.json": '{\n  "model": "x"\n}\n',
    "project/.claude/agents/helper.md": SKILL.format("helper", "Helps."),
    "project/.claude/skills/go-testing/SKILL.md": SKILL.format("go-testing", "Use when writing Go tests."),
    "project/.agents/skills/odd/SKILL.md": SKILL.format("odd", "Use when: a | b <c> `d` *e*"),
    "project/.claude/skills/house/SKILL.md": SKILL.format("house", "How we work here."),
    "project/.forge/config.toml": SETTINGS,
    "project/.forge/evals.json": json.dumps(CASES),
    "project/vendor/pdf/SKILL.md": SKILL.format("pdf", "Merge PDF files."),
}
JSON_CALLS = [
    "list",
    "doctor",
    "skill-registry refresh",
    "skill-registry refresh --check",
    "delegate -",
    "load pdf",
    "verify go-testing",
    "skill-discover pdf",
    "skill outdated",
    "skill restore",
    "skill list",
    "eval",
    "history",
]
TASK = "write Go tests with go-testing"


def placeholders(top):
    """The state folder names its files after absolute paths, which differ from one run to the next."""
    project = bytes(top / "project")
    return {
        "<top>": str(top),
        "<key of the project>": f"{len(project):x}-{zlib.crc32(project):08x}",
        "<key of pdf>": hashlib.sha256(project + b"/.forge/skills/pdf").hexdigest()[:32],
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


def signatures():
    """The parameters or fields of each public name, in order."""
    found = {}
    for name in forge_skills.__all__:
        value = getattr(forge_skills, name)
        if inspect.isfunction(value):
            parameters = inspect.signature(value).parameters.values()
            found[name] = [str(parameter.replace(annotation=parameter.empty)) for parameter in parameters]
        else:
            found[name] = list(getattr(value, "_fields", ()))
    return found


def flags(command=application, words="forge"):
    """Every command, and every flag after its command."""
    yield words
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from (f"{words} {flag}" for flag in parameter.opts)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from flags(command.get_command(context, name), f"{words} {name}")


def json_keys(value, prefix=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from json_keys(item, f"{prefix}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from json_keys(item, prefix)


def record(top):
    environment = {"HOME": str(top / "home"), "PATH": f"{FORGE.parent}{os.pathsep}{os.defpath}"}
    options = {"cwd": top / "project", "env": environment, "text": True}

    def run(*arguments, stdin=TASK):
        return subprocess.check_output([FORGE, *arguments], input=stdin, **options)

    write_files(top, THEIRS)
    run("skill", "add", "team", "pdf", "--link", "claude")
    run("init", *HOSTS, "--team", "--allow-reads")
    run("eval", "--accept")
    call = {"tool_name": "Agent", "tool_input": {"description": "A job", "prompt": CASES[0]["task"]}}
    run("hook", "claude", "delegate", stdin=json.dumps(call))
    with subprocess.Popen([FORGE, "serve", "--port", "0"], stdout=subprocess.PIPE, **options) as server:
        server.stdout.readline()  # by now it has made its tokens
        server.terminate()
    keys = {call: sorted(set(json_keys(json.loads(run(*call.split(), "--json"))))) for call in JSON_CALLS}
    stored = {"files": read_files(top), "links": read_links(top)}
    return stored | {"signatures": signatures(), "flags": list(flags()), "json_keys": keys}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(record(Path(folder).resolve()), indent=1))
