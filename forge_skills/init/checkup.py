from forge_skills.init.status import HookFile, HookStatus, hook_status
from forge_skills.init.status import agent_problems as host_problems

__all__ = ["HookFile", "HookStatus", "hook_status", "host_problems"]
