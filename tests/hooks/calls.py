"""How each agent spells a call that starts a subagent."""

TASK = "Write table-driven Go tests for the parser"
DOUBTFUL = "Rename the flag"  # shares no word with any skill, so only a rule brings one
GIVEN = {"prompt": TASK, "description": "é \ud83d", "more": {"n": [1, None]}}
# The tool's key and name, the input's key, and the key of the subagent's type.
CALLS = {
    "claude": ("tool_name", "Agent", "tool_input", "subagent_type"),
    "gemini": ("tool_name", "invoke_agent", "tool_input", "agent_name"),
    "opencode": ("tool_name", "task", "tool_input", "subagent_type"),
    "copilot": ("toolName", "task", "toolArgs", "agent_type"),
    "cursor": ("tool_name", "Task", "tool_input", "subagent_type"),
}


def call(agent, prompt, subagent="worker", label="a job"):
    tool_key, tool, input_key, type_key = CALLS[agent]
    return {tool_key: tool, input_key: {"prompt": prompt, type_key: subagent, "description": label}}


def handed(reply):
    """The subagent's new prompt, or None if the reply leaves it as it was."""
    fields = (reply or {}).get("hookSpecificOutput", reply or {})
    return next((value["prompt"] for value in fields.values() if isinstance(value, dict)), None)
