"""How each maker's client is pointed at the mock model, and what its tools are called."""

import json
import os
from pathlib import Path


def installed(pattern):
    return str(min(Path(os.environ["E2E_NODE_MODULES"]).glob(pattern)))


class Client:
    subagent = None  # the type that `delegate` starts
    finish = None  # the tool call that ends a subagent, if text does not
    waits_in_model = False  # the orchestrator would exit while its subagent still works
    init_options = ()

    @property
    def agent(self):
        """Its name in forge."""
        return self.name

    def configure(self, home, project, url):
        """Write the client's settings, and return its environment variables."""
        return {}


class Claude(Client):
    name, transcripts = "claude", ".claude/projects/**/subagents/*.jsonl"
    subagent = "general-purpose"

    def configure(self, home, project, url):
        quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")

    def command(self, prompt):
        return [installed("@anthropic-ai/claude-code-linux-*/claude"), "-p", prompt]

    def delegate(self, task):
        return "Agent", {
            "description": "Tests",
            "prompt": task,
            "subagent_type": self.subagent,
            "run_in_background": False,
        }

    def read(self, path):
        return "Read", {"file_path": path}


class Gemini(Client):
    name, transcripts = "gemini", ".gemini/tmp/*/chats/*/*.json*"
    subagent = "generalist"
    finish = "complete_task", {"result": {"response": "Done."}}
    init_options = ("--user",)

    def configure(self, home, project, url):
        path = home / ".gemini/settings.json"
        settings = json.loads(path.read_text()) if path.exists() else {}
        settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        home.write(".gemini/settings.json", json.dumps(settings))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def command(self, prompt):
        return ["node", installed("@google/gemini-cli/bundle/gemini.js"), "-m", "gemini-2.5-pro", "-p", prompt]

    def delegate(self, task):
        return "invoke_agent", {"agent_name": self.subagent, "prompt": task}

    def read(self, path):
        return "read_file", {"file_path": path}


class Codex(Client):
    name, transcripts = "codex", ".codex/sessions/**/*.jsonl"
    subagent = "default"
    waits_in_model = True

    def configure(self, home, project, url):
        home.write(
            ".codex/config.toml",
            f'model_provider = "mock"\n[model_providers.mock]\nname = "mock"\nbase_url = "{url}/v1"\n'
            f'wire_api = "responses"\nenv_key = "MOCK_KEY"\n[projects."{project.path}"]\ntrust_level = "trusted"\n',
        )
        return {"MOCK_KEY": "dummy"}

    def command(self, prompt):
        # Trusting hooks takes a person at a terminal.
        return ["node", installed("@openai/codex/bin/codex.js"), "exec", "--dangerously-bypass-hook-trust", prompt]

    def delegate(self, task):
        return "collaboration.spawn_agent", {"task_name": "tests", "message": task, "fork_turns": "none"}

    def shell(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def read(self, path):
        return self.shell(f"cat {path}")


class Copilot(Client):
    name, transcripts = "copilot", ".copilot/session-state/*/events.jsonl"
    subagent = "general-purpose"
    init_options = ("--user",)

    def configure(self, home, project, url):
        home.write(".copilot/config.json", json.dumps({"trustedFolders": [str(project.path)]}))
        provider = {"BASE_URL": url, "TYPE": "anthropic", "API_KEY": "dummy"}
        variables = {f"COPILOT_PROVIDER_{key}": value for key, value in provider.items()}
        return variables | {
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def command(self, prompt):
        return [installed("@github/copilot-linux-*/copilot"), "--allow-tool=shell(forge-skills:*)", "-p", prompt]

    def delegate(self, task):
        return "task", {"name": "tests", "description": "Tests", "prompt": task, "agent_type": self.subagent}

    def read(self, path):
        return "view", {"path": path}

    def shell(self, command):
        return "bash", {"command": command, "description": "Ask forge"}


class OpenCode(Client):
    name, transcripts = "opencode", None  # it keeps sessions in a database
    subagent = "general"

    def configure(self, home, project, url):
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}}
        settings = {"provider": provider, "model": "anthropic/claude-sonnet-4-5"}
        home.write(".config/opencode/opencode.json", json.dumps(settings))
        quiet = dict.fromkeys(("OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"), "true")
        return quiet | {"npm_config_offline": "true"}  # it would fetch typings for any plugin folder

    def command(self, prompt):
        return [installed("opencode-linux-*/bin/opencode"), "run", prompt]

    def delegate(self, task):
        return "task", {"description": "Tests", "prompt": task, "subagent_type": self.subagent}

    def read(self, path):
        return "read", {"filePath": path}


class OpenCode2(OpenCode):
    name, agent = "opencode2", "opencode"

    def command(self, prompt):
        return [installed("@opencode/cli-linux-*/bin/opencode"), "run", "--standalone", prompt]

    def delegate(self, task):
        return "subagent", {"description": "Tests", "prompt": task, "agent": self.subagent}

    def read(self, path):
        return "read", {"path": path}


CLIENTS = {client.name: client for client in (Claude(), Gemini(), Codex(), Copilot(), OpenCode(), OpenCode2())}
