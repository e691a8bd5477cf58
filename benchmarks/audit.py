"""The CPU time of `forge audit`, as a multiple of parsing the same lines as JSON, on made-up sessions.

    audit.py [--megabytes 100]    for each agent: that much, ten times as much, and beside other projects' sessions

The sessions have each agent's records, and a mix of reads, edits and commands with outputs of varied length.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

PARSE = """import json, sys, pathlib
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        json.loads(line)
"""
SOURCE = Path(json.__file__).with_name("decoder.py").read_text() * 4
COMMANDS = (
    "cargo test -p area 2>&1 | tail -n 40",
    "git status --short",
    "rg -n 'fn lock' FILE",
    "sed -n '1,220p' FILE",
)
COMMANDS += (
    "git diff -- FILE",
    "nl -ba FILE | sed -n '40,160p'",
    "ls area1",
    "sed -i 's/a/b/' FILE",
    "cat docs/plan.md",
)
SKILLS, TURNS, TIME = 20, 100, "2100-01-01T00:00:00.000Z"


def some_text(rng, median):
    return SOURCE[: int(rng.lognormvariate(0, 1.2) * median)]


def claude_turn(rng, top, file, output):
    key = f"toolu_{uuid.uuid4().hex}"
    name, arguments, result = rng.choice(
        [
            ("Read", {"file_path": f"{top}/{file}"}, {"file": {"content": output}}),
            ("Bash", {"command": rng.choice(COMMANDS).replace("FILE", file)}, {"stdout": output}),
            ("Edit", {"file_path": f"{top}/{file}", "new_string": some_text(rng, 300)}, {"originalFile": output}),
        ]
    )
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 900, "cache_read_input_tokens": 5, "output_tokens": 90}
    for role, part in (
        ("assistant", {"type": "text", "text": some_text(rng, 150)}),
        ("assistant", {"type": "tool_use", "id": key, "name": name, "input": arguments}),
        ("user", {"tool_use_id": key, "type": "tool_result", "content": "Done." if name == "Edit" else output}),
    ):
        record = {"parentUuid": str(uuid.uuid4()), "isSidechain": False, "type": role, "uuid": str(uuid.uuid4())}
        record |= {"message": {"role": role, "content": [part]}, "timestamp": TIME, "cwd": top, "version": "2.1.0"}
        record["message"] |= {"usage": usage} if role == "assistant" else {}
        yield record | ({"toolUseResult": result} if role == "user" else {})


def codex_turn(rng, top, file, output):
    key, command = f"call_{uuid.uuid4().hex}", rng.choice(COMMANDS).replace("FILE", file)
    call = {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command, "workdir": top})}
    item = {"type": "CommandExecution", "command": ["bash", "-lc", command], "cwd": top, "aggregated_output": output}
    if rng.random() < 0.2:
        diff, output = some_text(rng, 600), "Success."
        call = {"type": "custom_tool_call", "name": "apply_patch", "input": f"*** Update File: {file}\n{diff}"}
        item = {"type": "FileChange", "changes": {f"{top}/{file}": {"type": "update", "unified_diff": diff}}}
    item_key = key
    if rng.random() < 0.5:  # the same from a script
        script = f"text(await tools.{call['name']}({call.get('arguments') or json.dumps(call['input'])}))"
        call, item_key = {"type": "custom_tool_call", "name": "exec", "input": script}, f"exec-{uuid.uuid4()}"
    usage = dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens", "total_tokens"), 1000)
    for kind, payload in (
        ("response_item", {"type": "reasoning", "summary": [], "encrypted_content": "gAAAAB" * 200}),
        ("response_item", call | {"call_id": key}),
        ("event_msg", {"type": "item_completed", "item": {"type": "", "id": item_key, "status": "completed"} | item}),
        ("response_item", {"type": "function_call_output", "call_id": key, "output": output}),
        ("event_msg", {"type": "token_count", "info": {"total_token_usage": usage, "last_token_usage": usage}}),
    ):
        yield {"timestamp": TIME, "type": kind, "payload": payload}


def write_sessions(agent, home, top, megabytes):
    rng, size = random.Random(0), 0
    folder = home / (f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', top)}" if agent == "claude" else ".codex/sessions")
    folder.mkdir(parents=True, exist_ok=True)
    while size < megabytes * 10**6:
        name = str(uuid.uuid4())
        records = [{"type": "session_meta", "payload": {"id": name, "cwd": top, "base_instructions": SOURCE[:20_000]}}]
        for _ in range(TURNS):
            file = f"area{rng.randrange(2 * SKILLS)}/file{rng.randrange(30)}.rs"
            records += (claude_turn if agent == "claude" else codex_turn)(rng, top, file, some_text(rng, 1200))
        lines = [json.dumps(record, separators=(",", ":")) for record in records[agent == "claude" :]]
        size += (folder / f"{'rollout-' * (agent == 'codex')}{name}.jsonl").write_text("\n".join(lines))


def cost(command, project, home):
    """The least CPU time of three runs, and the peak memory in MiB."""
    runs = []
    for _ in range(3):
        environment = {"HOME": str(home), "PATH": os.defpath}
        child = subprocess.Popen([sys.executable, *command], cwd=project, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
        assert status == 0
        runs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024))
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=100)
    size = parser.parse_args().megabytes
    print("| Agent | This project, MB | Others, MB | Audit, CPU s | Against parsing every line | Peak MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as top:
        home, project = Path(top).resolve() / "home", Path(top).resolve() / "app"
        subprocess.run(["git", "init", "-q", project], check=True)
        for number in range(SKILLS):
            skill = project / f".claude/skills/s{number}/SKILL.md"
            skill.parent.mkdir(parents=True)
            skill.write_text(f"---\nname: s{number}\ndescription: Area {number}.\npaths: area{number}/**\n---\n")
        for agent in "claude", "codex":
            for ours, others in (size, 0), (10 * size, 0), (size // 10, size):
                shutil.rmtree(home, ignore_errors=True)
                write_sessions(agent, home, str(project), ours)
                write_sessions(agent, home, f"{project}-other", others)
                seconds, memory = cost(["-m", "forge_skills", "audit"], project, home)
                parsing, _ = cost(["-c", PARSE, home], project, home)
                print(f"| {agent} | {ours:,} | {others:,} | {seconds:.2f} | {seconds / parsing:.2f}x | {memory} |")


if __name__ == "__main__":
    main()
