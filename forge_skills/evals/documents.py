"""Reading the JSON files of cases and of the baseline. They come with a clone, so none is trusted."""

import json
from pathlib import Path
from typing import Any

from forge_skills.files import read_own, reason
from forge_skills.text import decode, parse_json


class BrokenFile(ValueError):
    """A file cannot be used. The message says why and what to do, and leaves naming the file to the caller."""


def read_document(path: Path, project: str, limit: int) -> Any:
    """A file's value. It may have comments and trailing commas, and `limit` bytes at most."""
    try:
        return parse_json(decode(read_own(path, project, limit), "strict"), comments=True)
    except OSError as error:
        raise BrokenFile(f"it cannot be read: {reason(error)}.") from error
    except UnicodeError as error:
        raise BrokenFile("it is not saved as UTF-8. Save it as UTF-8.") from error
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise BrokenFile("it is empty. Write [] in it, or delete it.") from error
        raise BrokenFile(f"it is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}).") from error
    except ValueError as error:
        raise BrokenFile("it is nested too deeply, or holds an enormous number.") from error
