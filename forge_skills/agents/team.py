"""Switching team mode on in config.toml, and back."""

from forge_skills.agents.json_text import Unfaithful
from forge_skills.agents.plan import Plan
from forge_skills.core.settings import project_settings_path, user_settings_path

_SECTION = '[registry]\nglobals = "local"\n'


def set_team_mode(plan: Plan) -> None:
    import tomlkit

    path = _path(plan)
    with plan.attempt(path, f"Add this by hand:\n{_SECTION}"):
        before = plan.read(path)
        mark, text = _split(before or "")
        document = tomlkit.parse(text)
        old = document.get("registry", {}).get("globals")
        if old == "local":
            return
        if "registry" in document:
            document["registry"]["globals"] = "local"
            after = tomlkit.dumps(document)
        else:
            after = text + _new_section(text)
        plan.write(path, mark + after, "team mode")
        was = "no file" if before is None else "no section" if "registry" not in document else old or "no key"
        plan.receipt.note("team mode", path, str(was))


def unset_team_mode(plan: Plan, *, whoever_set_it: bool) -> None:
    import tomlkit

    path = _path(plan)
    with plan.attempt(path, 'Take out globals = "local" by hand.'):
        was = [
            state for state in plan.receipt.details("team mode", path) if plan.receipt.take("team mode", path, state)
        ]
        mark, text = _split(plan.read(path) or "")
        document = tomlkit.parse(text)
        registry = document.get("registry", {})
        if registry.get("globals") != "local" or not (was or whoever_set_it):
            return
        added = next((end for end in _endings(text) if text.endswith(end)), None)
        if added and was in ([], ["no file"], ["no section"]):
            after = text.removesuffix(added)
        else:
            if was == ["inline"]:
                registry["globals"] = "inline"
            else:
                del registry["globals"]
            after = tomlkit.dumps(document)
        plan.write(path, mark + after if after or was == ["no section"] else None, "team mode")


def _path(plan: Plan) -> str:
    return project_settings_path(plan.project) if plan.project else user_settings_path()


def _split(text: str) -> tuple[str, str]:
    """A byte order mark, and the TOML after it."""
    import tomlkit

    body = text.removeprefix("\ufeff")
    try:
        faithful = tomlkit.dumps(tomlkit.parse(body)) == body
    except ValueError:
        faithful = False
    if not faithful:
        raise Unfaithful("its TOML would not survive a rewrite")
    return text[: len(text) - len(body)], body


def _endings(text: str) -> list[str]:
    return [section.replace("\n", "\r\n") if "\r\n" in text else section for section in (f"\n{_SECTION}", _SECTION)]


def _new_section(text: str) -> str:
    return _endings(text)[0 if text else 1]
