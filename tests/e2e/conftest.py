"""These tests need what .ci/e2e sets up: the pinned npm packages, and a network that has only loopback."""

import os
import socket
import struct

import pytest

if not os.environ.get("E2E_NODE_MODULES"):
    collect_ignore_glob = ["*"]

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


@pytest.fixture(scope="session", autouse=True)
def loopback():
    """A new namespace starts with its loopback down. Any other network is left as it is."""
    import fcntl

    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
