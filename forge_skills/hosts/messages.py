"""Telling what a user typed from what an agent sends itself. A prompt hook gets both, and no field marks either."""

import re

from forge_skills.hosts.base import all_agents


def typed_by_user(message: str) -> str:
    """The part of a message that the user typed, which may be none. Some agents run another's hooks, so all count."""
    agents = all_agents()
    preambles = [tag for agent in agents for tag in agent.preambles]
    message = message.strip()
    while tag := next((tag for tag in preambles if message.startswith(f"<{tag}>")), None):
        message = message.partition(f"</{tag}>")[2].lstrip()
    if any(message.startswith(agent.own_messages) or message in agent.nudges for agent in agents):
        return ""
    return message


def split_command(prompt: str) -> tuple[str | None, str]:
    """A leading slash command, if there is one, and the rest."""
    slash = re.match(r"(/\w[\w.:-]*)(?:\s+|$)", prompt) if prompt.startswith("/") else None
    return (slash[1], prompt[slash.end() :]) if slash else (None, prompt)
