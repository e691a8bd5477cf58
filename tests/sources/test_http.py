import base64
import gzip
import shutil
import ssl
import subprocess

import pytest
from skill_sources import INDEX, Server, contents, skill_md


def endless(reply):
    reply.answer(200)
    while True:
        reply.wfile.write(b" " * 2**16)


def flowing(reply):
    """Fast enough to keep earning time, and too slow to reach the size limit soon."""
    reply.answer(200)
    while not reply.server.closing.wait(0.05):
        reply.wfile.write(b" " * 2**14)


def dripping(reply):
    reply.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
    while not reply.server.closing.wait(0.05):
        reply.wfile.write(b"x")


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (endless, "larger than"),
        (flowing, "timed out"),
        (dripping, "timed out"),
        (lambda reply: reply.answer(200, gzip.compress(bytes(2**25), 1), Content_Encoding="gzip"), "larger than"),
        (lambda reply: reply.answer(302, Location=INDEX), "redirects"),
        (b"[" * 100_000, "not JSON"),
        (b'{"$schema": "next", "skills": []}', "$schema"),
    ],
    ids=["endless", "flowing", "dripping", "inflating", "circling", "deep", "newer"],
)
def test_a_bad_reply_is_refused(refused, server, route, cause):
    server.routes[INDEX] = route
    timeout = 0.3 if route in (flowing, dripping) else 30

    assert cause in refused("skill-discover", "--source", server.url + INDEX, "--install", "x", "--timeout", timeout)


def test_credentials_reach_their_own_server_and_are_kept_nowhere(project, home, run, server, tmp_path):
    with Server() as other:
        other.routes["/x"] = lambda reply: reply.answer(200, gzip.compress(skill_md("tidy")), Content_Encoding="gzip")
        server.publish("tidy", skill_md("tidy"), url=f"{other.url}/x?signature=s3cret")
        address = server.url.replace("//", "//me:s3cret@")
        said = [run("skill-discover", "--source", address), run("skill-discover", "--install", f"{address}/tidy")]
        said.append(run("skill-discover", "--source", f"{address}/none.git", "--source", f"{address}/none?t=s3cret"))
        said += [run("skill-discover", "--install", wrong, code=3) for wrong in (address, f"x::{address}/tidy")]

    assert server.requests[0][0] == INDEX
    assert server.requests[0][1]["Authorization"] == f"Basic {base64.b64encode(b'me:s3cret').decode()}"
    assert "Authorization" not in other.requests[0][1]
    assert "s3cret" not in str(said)
    assert not any(b"s3cret" in data for data in contents(tmp_path).values() if data)


def test_too_many_requests_is_named(refused, server):
    server.routes[INDEX] = lambda reply: reply.answer(429, Retry_After="3600")

    assert "429" in refused("skill", "add", server.url + INDEX)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_trusts_the_certificates_that_openssl_does_and_no_others(forge, server, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Server(tls) as secure:
        secure.publish("tidy", skill_md("tidy"))

        assert "certificate" in forge("skill", "add", secure.url, code=3).stderr
        forge("skill", "add", secure.url, env={"SSL_CERT_FILE": str(certificate)})
