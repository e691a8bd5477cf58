"""Driving programs through a real pseudo-terminal."""

import os
import re

import pytest

UP, DOWN, ENTER, TAB, ESCAPE, CTRL_C, CTRL_D = "\x1b[A", "\x1b[B", "\r", "\t", "\x1b", "\x03", "\x04"
CTRL_A = "\x01"
needs_pty = pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals for pexpect")


class Terminal:
    def __init__(self, program, *arguments, env=None):
        import pexpect

        environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"} | (env or {})
        self.child = pexpect.spawn(
            program, list(arguments), env=environment, encoding="utf-8", timeout=30, dimensions=(40, 160)
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def wait_for(self, text):
        """Return what came before `text`. A redraw may move the cursor where the text has spaces."""
        self.child.expect(r"(?:\s|\x1b\[[0-9;?]*[A-Za-z])+".join(map(re.escape, text.split())))
        return self.child.before

    def press(self, *keys):
        self.child.send("".join(keys))

    def answer(self, prompt, text):
        self.wait_for(prompt)
        self.press(text, ENTER)

    def finish(self):
        """The exit code, and the rest of the output."""
        rest = self.child.read()
        self.child.close()
        assert "Traceback" not in rest, rest
        return self.child.exitstatus, rest.replace("\r\n", "\n")
