"""The errors that forge reports as a message rather than a traceback."""


class ForgeError(Exception):
    """The job could not be done. The message names the cause and the next step."""


class WriteRefused(ForgeError):
    """A file could not be written, or lies where forge must not write."""


class UnsafeEdit(ValueError):
    """A file cannot be changed without a risk of losing something. The message says why."""
