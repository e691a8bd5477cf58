"""Reading the JSON files of evals. No standard covers authors' trigger files, so they are recognised by shape."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..agents.settings import texts
from ..files import read_own, reason
from ..text import decode, parse_json

# Keys and labels are compared in the form that `_plain` gives them.
_ARRAYS = ("queries", "cases", "items", "evals", "tests", "testcases")
_TEXTS = ("query", "prompt", "question", "q")
_LISTS = {"shouldtrigger": True, "shouldnottrigger": False}
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTATIONS = {"trigger": True, "fire": True, "notrigger": False, "nofire": False, **_LISTS}


class BrokenFile(ValueError):
    """A file cannot be used. The message says why and what to do, and leaves naming the file to the caller."""


def read_document(path: Path, project: str, limit: int) -> Any:
    try:
        return parse_json(decode(read_own(path, project, limit), "strict"), comments=True)
    except OSError as error:
        raise BrokenFile(f"it cannot be read: {reason(error)}.") from error
    except UnicodeError as error:
        raise BrokenFile("it is not saved as UTF-8. Save it as UTF-8.") from error
    except ValueError as error:
        raise BrokenFile(f"it is not valid JSON: {error}.") from error


class Trigger(NamedTuple):
    prompt: str
    should_trigger: bool
    meant_for: list[str]  # the other skills that `expected_skill` names


def parse_triggers(document: Any, is_own_name: Callable[[str], bool]) -> list[Trigger]:
    """Unlabelled entries are left out. Raises BrokenFile."""
    triggers = []
    for number, fields in enumerate(_entries(document), 1):
        named = texts(fields.get("expectedskill"))
        expected = fields.get("expect", fields.get("expected"))  # most values describe the output
        if fields.get("shouldtrigger") is not None:
            label = _FLAGS.get(str(fields["shouldtrigger"]).strip().lower())
            if label is None:
                raise BrokenFile(f"case {number} has a should_trigger that is neither true nor false.")
        elif "expectedskill" in fields:
            label = any(map(is_own_name, named))
        else:
            label = expected if isinstance(expected, bool) else _EXPECTATIONS.get(_plain(expected))
        if label is None:
            continue
        prompts = [fields[key] for key in _TEXTS if isinstance(fields.get(key), str)]
        if not prompts:
            raise BrokenFile(f"case {number} has a label but no text. Put the text under {', '.join(_TEXTS)}.")
        triggers.append(Trigger(prompts[0], label, [name for name in named if not is_own_name(name)]))
    return triggers


def _entries(document: Any) -> Iterator[dict[str, Any]]:
    """Every entry as a table. One from a `should_trigger` or `should_not_trigger` list gets that list's label."""
    table = {"cases": document} if isinstance(document, list) else _fields(document)
    for key, value in table.items():
        if isinstance(value, list) and key in _ARRAYS:
            yield from map(_fields, value)
        elif isinstance(value, list) and key in _LISTS:
            yield from (_fields(item) | {"shouldtrigger": _LISTS[key]} for item in value)
        elif isinstance(value, dict) and (key in _ARRAYS or "trigger" in key):
            yield from _entries(value)


def _fields(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"query": item}
    return {_plain(key): value for key, value in item.items()}


def _plain(word: object) -> str:
    """The same for should_trigger, shouldTrigger and "Should trigger"."""
    return "".join(filter(str.isalnum, word)).lower() if isinstance(word, str) else ""
