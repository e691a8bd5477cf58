"""Load `forge serve` with 20 clients over 1,000 skills. Usage: serving.py DATA

DATA is the folder that holds routing/skills.jsonl.gz. The server is started here, on loopback, in a throwaway home.
Exits 1 on any error, on growth in memory, or if a completion costs a fifth of a `forge list` process or more.
"""

import http.client
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cases import json_lines

SKILLS, CLIENTS, ROUNDS, REQUESTS_A_ROUND = 1000, 20, 10, 200
WARM_UP_ROUNDS = 3
MOST_GROWTH, MOST_COST = 1.03, 0.2
MOST_SECONDS = 900
FORGE = Path(sys.executable).with_name("forge")


class Sample(NamedTuple):
    """Median seconds."""

    forge_list: float
    one_client: float
    many_clients: float


def make_project(data, project):
    skills = json_lines(data / "routing/skills.jsonl.gz")[:SKILLS]
    (project / ".forge").mkdir(parents=True)
    for skill in skills:
        path = project / ".claude/skills" / skill["id"] / "SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(re.sub(r"(?m)^name:.*$", f"name: {skill['id']}", skill["text"], count=1), encoding="utf-8")
    time.sleep(3)  # the scan rereads files that were written a moment ago


class Load:
    def __init__(self, port, tokens, skills):
        self.port, self.tokens, self.skills = port, list(tokens.values()), skills
        self.sent, self.errors, self.deadline = [], [], time.monotonic() + MOST_SECONDS

    def completion(self, chance):
        skill = chance.choice(self.skills)
        return f"/v1/complete?prefix={skill['name'][: chance.randint(2, 6)]}", None, "completions"

    def anything(self, chance):
        skill, roll = chance.choice(self.skills), chance.random()
        if roll < 0.02:
            return "/v1/skills", None, "skills"
        if roll < 0.12:
            return "/v1/delegate", json.dumps({"task": skill["description"][:300] or skill["name"]}), "candidates"
        return (f"/v1/skills/{skill['name']}", None, "name") if roll < 0.3 else self.completion(chance)

    def run(self, pick, clients, requests):
        """Return each request's seconds. Clients alternate between the audiences, and do not pause."""

        def client(number):
            chance, waits = random.Random(len(self.sent) * clients + number), []
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
            headers = {"Authorization": f"Bearer {self.tokens[number % 2]}"}
            for _ in range(requests // clients):
                if time.monotonic() > self.deadline:
                    sys.exit(f"Stopped after {MOST_SECONDS} s.")
                path, body, key = pick(chance)
                started = time.perf_counter()
                try:
                    connection.request("POST" if body else "GET", path, body and body.encode(), headers)
                    answer = connection.getresponse().read()
                    waits.append(time.perf_counter() - started)
                    if not json.loads(answer).get(key):
                        self.errors.append(f"{path}: {answer[:200]}")
                except (OSError, ValueError, http.client.HTTPException) as error:
                    self.errors.append(f"{path}: {error!r}")
                    connection.close()
            connection.close()
            return waits

        with ThreadPoolExecutor(clients) as pool:
            waits = [wait for some in pool.map(client, range(clients)) for wait in some]
        self.sent.append(requests)
        return waits


def resident_mib(process):
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])) / 1024


def seconds_of(command, **options):
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - started


def measure(load, server, place):
    memory = []
    for _ in range(WARM_UP_ROUNDS + ROUNDS):
        load.run(load.anything, CLIENTS, REQUESTS_A_ROUND)
        memory.append(resident_mib(server))
    # By turns, so that a busy machine slows all three alike.
    samples = [
        Sample(
            statistics.median(seconds_of([FORGE, "list"], **place) for _ in range(3)),
            statistics.median(load.run(load.completion, 1, 50)),
            statistics.median(load.run(load.completion, CLIENTS, 100)),
        )
        for _ in range(7)
    ]
    return memory[WARM_UP_ROUNDS - 1 :], samples


def main(data):
    with tempfile.TemporaryDirectory() as top:
        project, home = Path(top, "project"), Path(top, "home")
        home.mkdir()
        make_project(data, project)
        place = {"cwd": project, "env": {"HOME": str(home), "PATH": os.defpath}}
        skills = json.loads(subprocess.check_output([FORGE, "list", "--json"], **place))["skills"]
        assert len(skills) == SKILLS, f"{len(skills)} skills are listed"
        with subprocess.Popen([FORGE, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True, **place) as server:
            try:
                port = int(server.stdout.readline().rpartition(":")[2])
                tokens = json.loads((home / ".config/forge-skills/tokens.json").read_text())
                load = Load(port, tokens, [skill for skill in skills if skill["user_invocable"]])
                memory, samples = measure(load, server, place)
            finally:
                server.terminate()

    # Medians, since one reading can catch the allocator just before or after it hands memory back.
    growth = statistics.median(memory[-3:]) / statistics.median(memory[:3])
    print(f"{sum(load.sent):,} requests, {len(load.errors)} errors", *load.errors[:5], sep="\n")
    print(f"resident MiB, every {REQUESTS_A_ROUND:,} requests: {' '.join(f'{m:.1f}' for m in memory)} ({growth:.3f}x)")
    print(f"forge list: {statistics.median(sample.forge_list for sample in samples) * 1000:.0f} ms")
    costs = []
    for field, who in ("one_client", "1 client"), ("many_clients", f"{CLIENTS} clients"):
        costs.append(statistics.median(getattr(sample, field) / sample.forge_list for sample in samples))
        wait = statistics.median(getattr(sample, field) for sample in samples)
        print(f"a completion, {who}: {wait * 1000:.1f} ms, {costs[-1]:.3f} of forge list")
    return bool(load.errors) or growth > MOST_GROWTH or costs[0] >= MOST_COST  # many clients wait for each other


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
