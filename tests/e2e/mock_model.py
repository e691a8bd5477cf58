"""A model on loopback that delegates once, and as the subagent does what its prompt says about skills."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MARKER = "ORCHESTRATOR-ONLY"
TASK = "Write table-driven Go tests for the parser"
BLOCK = "## Skills to load before work"
SUGGESTIONS = "## Skills that may apply"


class MockModel(ThreadingHTTPServer):
    def __init__(
        self,
        client,
        task,
        first_step=None,
        verdict="Skills: none",
        judge_seconds=0,
        lead_steps=(),
        question="<files of the task>",
    ):
        super().__init__(("127.0.0.1", 0), Handler)
        self.client, self.url = client, f"http://127.0.0.1:{self.server_port}"
        self.task = task  # to delegate, or None to answer at once
        self.orchestrator, self.subagent = [], []  # request bodies, as JSON text
        self.first_step = first_step  # the subagent's, such as opening a file
        self.verdict, self.judge = verdict, []  # what it answers as a judge, and those requests
        self.judge_seconds = judge_seconds  # more than a hook has by itself
        self.lead_steps = list(lead_steps)  # the lead's tool calls, in order, before it delegates
        self.question = question  # the text by which a request is known to be for a judge
        self.has_read, self.finished = False, threading.Event()

    def next_step(self, body):
        """A tool's name and arguments, or a text, or None to say that it is done."""
        if self.question in body.replace("\\u003c", "<").replace("\\u003e", ">"):
            self.judge.append(body)
            time.sleep(self.judge_seconds)
            return self.verdict
        if not re.search(r'"(additional_)?tools"\s*:\s*\[\s*\{', body):
            return None  # a side request, such as for a title
        if MARKER in body:
            self.orchestrator.append(body)
            if len(self.orchestrator) <= len(self.lead_steps):
                return self.lead_steps[len(self.orchestrator) - 1]
            if self.task is None:
                return None
            if len(self.orchestrator) == len(self.lead_steps) + 1:
                return self.client.delegate(self.task)
            if self.client.waits_in_model:
                self.finished.wait(60)
            return None
        self.subagent.append(body)
        if self.first_step and len(self.subagent) == 1:
            return self.first_step
        listed = re.search(
            r"(?:creating artifacts:|Often none does\.|you change \S+:|against them:)(?:\\+n)+- (/.*?SKILL\.md)", body
        )
        if listed and not self.has_read:
            self.has_read = True
            return self.client.read(listed[1])
        told = re.search(r'first run `(forge-skills delegate [^`]*)\\"TASK\\"`', body)
        if told and len(self.subagent) == 1:
            return self.client.shell(f'{told[1]}"{self.task}"')
        self.finished.set()
        return self.client.finish


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        wire = next((wire for ending, wire in WIRES.items() if self.path.partition("?")[0].endswith(ending)), None)
        if wire is None:
            return self.send_error(404)
        call_id = f"call_{len(self.server.orchestrator)}_{len(self.server.subagent)}"
        step = self.server.next_step(body) or "Done."
        events = wire(None, step, call_id) if isinstance(step, str) else wire(step, "", call_id)
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        data = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return self.wfile.write(data.encode())

    def log_message(self, *_):
        pass


def anthropic(step, text, call_id):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if step:
        block = {"type": "tool_use", "id": call_id, "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if step else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def google(step, text, _call_id):
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": text}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def openai(step, text, call_id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    if step:
        namespace, _, name = step[0].rpartition(".")
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(step[1])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": call_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": call_id}},
    ]


WIRES = {"/messages": anthropic, ":streamGenerateContent": google, "/responses": openai}
