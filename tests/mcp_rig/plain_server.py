"""A stdio MCP server of the older generation, without the SDK, so that it starts at once and can break the rules.

It offers what the JSON file in its argument says. `fault` there names a way to misbehave.
"""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

STATE = Path(sys.argv[1])
writing = threading.Lock()


def state():
    return json.loads(STATE.read_text())


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def announce_changes(before):
    while True:
        time.sleep(0.05)
        now = state()
        for key in "prompts", "resources":
            if now.get(key) != before.get(key) and not now.get("mute"):
                send(method=f"notifications/{key}/list_changed")
        before = now


def page(key, cursor):
    fault, items = state().get("fault"), state().get(key, [])
    start = len(cursor) + 1 if cursor is not None else 0  # the second page's cursor is the empty string
    if fault == "endless":
        return {key: [{"name": f"n{start}", "uri": f"doc://{start}"}], "nextCursor": "x" * start}
    if fault == "circle":
        return {key: items, "nextCursor": "again"}
    if fault == "stalls" and start:
        time.sleep(60)
    return {key: items[start : start + 1]} | ({"nextCursor": "x" * start} if start + 1 < len(items) else {})


def answer(method, params):
    fault = state().get("fault")
    if method == "initialize":
        offers = {"prompts": {"listChanged": True}, "resources": {"listChanged": True}}
        return {"protocolVersion": "2025-06-18", "capabilities": offers, "serverInfo": {"name": "old", "version": "1"}}
    if method == "server/discover" or fault == "tools-only":
        return None
    if fault == "stuck":
        STATE.with_suffix(".stuck").touch()
        time.sleep(60)
    if fault == "crash" or (fault == "crash-late" and method == "resources/list"):
        sys.exit("the database is gone")
    if fault == "malformed":
        return {"prompts": 7}
    if fault == "noisy":
        print("Listening...\n" * 200, flush=True)
        print("debug\n" * 100_000, file=sys.stderr)
    while fault == "flood":
        sys.stdout.write("chatter\n" * 1000)
    if method in ("prompts/list", "resources/list"):
        return page(method.partition("/")[0], params.get("cursor"))
    if method == "prompts/get":
        text = json.dumps({**params, "cwd": os.getcwd(), "key": os.environ.get("KEY")})
        return {"messages": state().get("messages", [{"role": "user", "content": {"type": "text", "text": text}}])}
    if method == "resources/read" and params["uri"] in state()["contents"]:
        return {"contents": [{"uri": params["uri"], **part} for part in state()["contents"][params["uri"]]]}
    return None


if state().get("child"):  # one that must be killed
    child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 100"], stdout=subprocess.DEVNULL)
    STATE.with_suffix(".child").write_text(str(child.pid))
STATE.with_suffix(".new").write_text(str(os.getpid()))
STATE.with_suffix(".new").replace(STATE.with_suffix(".pid"))
threading.Thread(target=announce_changes, args=(state(),), daemon=True).start()
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request and state().get("fault") != "silent":
        result = answer(request["method"], request.get("params") or {})
        outcome = {"error": {"code": -32601, "message": "Not found"}} if result is None else {"result": result}
        send(id=request["id"], **outcome)
