"""Real sources for tests: folders, git repositories and a web server on loopback."""

import hashlib
import http.server
import io
import json
import tarfile
import threading
import zipfile
from types import SimpleNamespace

import pytest
from support import Folder

from forge_skills.cli.main import main
from forge_skills.sources import fetch, git

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
INDEX = "/.well-known/agent-skills/index.json"


def skill_md(name, description="Tidy notes.", header=""):
    return f"---\nname: {name}\ndescription: {description}\n{header}---\nBody.\n".encode()


def contents(folder):
    """Everything below a folder but git's files: bytes for a file, None for a folder."""
    paths = (path for path in folder.rglob("*") if ".git" not in path.relative_to(folder).parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def locked(project):
    path = project / ".forge/skills.lock"
    return json.loads(path.read_text(encoding="utf-8"))["skills"] if path.exists() else {}


def configure(project, **sources):
    tables = (
        f"[sources.{name}]\n" + "".join(f"{key} = {json.dumps(str(value))}\n" for key, value in table.items())
        for name, table in sources.items()
    )
    project.write(".forge/config.toml", "".join(tables))


def tar(files):
    """A value is a file's bytes, or a (type, link target) pair."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz", compresslevel=1) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                entry.type, entry.linkname = content
                archive.addfile(entry)
            else:
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


class Repository(Folder):
    def __init__(self, path):
        super().__init__(path)
        self.git("init", "-q", "-b", "main")
        self.url = path.as_uri()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "change")
        return self.git("rev-parse", "HEAD").strip()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        route = self.server.routes.get(self.path.partition("?")[0])
        try:
            if callable(route):
                route(self)
            else:
                self.answer(404 if route is None else 200, route or b"")
        except OSError:
            pass  # the client hung up, as it should

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes, self.requests, self.entries = {}, [], {}
        self.closing = threading.Event()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, data, kind="skill-md", **changes):
        digest = hashlib.sha256(data).hexdigest()
        self.routes[f"/files/{digest}"] = data
        entry = {"name": name, "description": "Tidy notes.", "type": kind, "url": f"../../files/{digest}"}
        self.entries[name] = entry | {"digest": f"sha256:{digest}"} | changes
        self.routes[INDEX] = json.dumps({"$schema": SCHEMA, "skills": list(self.entries.values())}).encode()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def server(monkeypatch):
    for name in "no_proxy", "NO_PROXY":
        monkeypatch.setenv(name, "127.0.0.1")
    with Server() as running:
        yield running


@pytest.fixture
def shelf(tmp_path):
    """A folder source."""
    return Folder(tmp_path.resolve() / "shelf")


@pytest.fixture
def repository(tmp_path, home):
    return Repository(tmp_path.resolve() / "upstream")


@pytest.fixture
def run(project, capsys):
    """Like the `forge` fixture, but in this process, for the many cases that need no process of their own."""

    def call(*arguments, code=0):
        git.check_out.cache_clear()  # a new process would remember nothing
        fetch._ignored_in.cache_clear()
        returned = main(list(map(str, arguments)))
        stdout, stderr = capsys.readouterr()
        assert returned == code, stdout + stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    return call


@pytest.fixture
def refused(project, run):
    """Run a command that must fail and change nothing. Return what it said."""

    def call(*arguments):
        before = contents(project.path)
        said = run(*arguments, code=3)
        assert contents(project.path) == before
        assert said.stdout == ""
        return said.stderr

    return call


def installed(project, name="tidy"):
    return {path: data for path, data in contents(project / f".forge/skills/{name}").items() if data is not None}
