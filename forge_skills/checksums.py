"""Short names for bytes and plain data. Stored file names depend on them, so they never change."""

import marshal
from binascii import crc32
from typing import Any

_WITHOUT_SHARING = 2  # marshal's last version that looks for no repeated objects, so equal values give equal bytes


def digest(data: bytes) -> str:
    """A short checksum that notices edits. It is no defence against forgery."""
    return f"{len(data):x}-{crc32(data):08x}"


def digest_of(value: Any) -> str:
    """Takes None, numbers, text, bytes, and plain tuples, lists and dicts of those."""
    return digest(marshal.dumps(value, _WITHOUT_SHARING))


def content_hash(data: bytes) -> str:
    """Names some bytes where a clone must not be able to forge another file's name."""
    import hashlib  # slow to import, and a warm run reads no skill

    return hashlib.sha256(data).hexdigest()[:32]
