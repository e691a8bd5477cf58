import os

from .base import Actor, Agent, Exchange, Hook, Json, Wiring
from .settings import text, texts
from .tools import Tool

_TOOLS = {
    "Read": Tool("read", "file_path", "path"),
    "Write": Tool("change", "file_path", "path"),
    "Shell": Tool("shell", "command"),
}


class Cursor(Agent):
    key = "cursor"
    tools = _TOOLS
    wiring = Wiring(
        signs=(".cursor", ".cursorrules"),
        hook_file="hooks.json",
        hook_form="flat",
        hooks={
            "start": Hook("sessionStart"),
            "delegate": Hook("preToolUse", matcher="Task"),
            "prompt": Hook("beforeSubmitPrompt"),
            "tool": Hook("postToolUse", matcher="|".join(_TOOLS)),
            "compact": Hook("preCompact"),
        },
        protocol=Exchange(
            envelope="",
            context="additional_context",
            rewrite="updated_input",
            tools=("task",),
            # Its documentation asks for these keys. It never asks the user before a Task, so this skips nothing.
            go_ahead={"start": {}, "delegate": {"permission": "allow"}, "prompt": {"continue": True}},
        ),
    )
    lists_scoped_skills = False
    lists_folders_of = ("claude", "codex", "agents")
    own_messages = ("<system_notification>",)

    def folder(self, payload: Json) -> str:
        return _from_url_path(text(payload.get("cwd"))) or self.session_folder(payload)

    def session_folder(self, payload: Json) -> str:
        return next(filter(os.path.isdir, self.open_folders(payload)), "")

    def open_folders(self, payload: Json) -> list[str]:
        return list(map(_from_url_path, texts(payload.get("workspace_roots"))))

    def actor(self, payload: Json) -> Actor:
        """A subagent's calls carry a conversation of their own, with no sign of the lead's."""
        return Actor(text(payload.get("conversation_id")) or text(payload.get("session_id")))


def _from_url_path(folder: str) -> str:
    """Cursor spells a folder on Windows as /c:/work."""
    has_drive = folder[:1] == "/" and folder[1:2].isalpha() and folder[2:3] == ":"
    return folder[1:] if has_drive and not os.path.isdir(folder) else folder


AGENT = Cursor()
