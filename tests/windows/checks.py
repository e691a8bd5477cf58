"""forge on Windows, as a user and an agent run it. .ci/windows starts this under Wine, where there is no pytest."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TASK = "Write table-driven Go tests for the parser"
# A copy of python.exe stands in for git.exe. Python runs this as it starts, whatever its arguments.
REPORT_GIT = """import os, sys
if sys.executable.endswith("git.exe"):
    with open(os.environ["GIT_RUNS"], "a", encoding="utf-8") as log:
        print(sys.executable, file=log)
    os._exit(1)
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")  # with CRLF, as on Windows
    return path


def add_skill(folder, name, description, header="", body=""):
    text = f"---\nname: {name}\ndescription: {description}\n{header}---\n{body}\n"
    return write(folder / ".claude/skills" / name / "SKILL.md", text)


def slashed(text):
    return str(text).replace("\\", "/")


class OnWindows(unittest.TestCase):
    def setUp(self):
        self.assertEqual(sys.platform, "win32")
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        self.home, self.project = self.top / "home", self.top / "my café"
        (self.project / ".git").mkdir(parents=True)
        self.skill = add_skill(self.project, "go-testing", "Write table-driven Go tests.")
        self.by_path = add_skill(self.project, "schema", "House rules.", header="paths: db/migrations/*.sql\n")
        add_skill(self.home, "diary", "Keep a work diary.")
        self.environment = os.environ | {"USERPROFILE": str(self.home), "HOME": str(self.home)}

    def forge(self, *arguments, stdin="", folder=None):
        command = [sys.executable, "-m", "forge_skills", *arguments]
        options = {"cwd": folder or self.project, "env": self.environment, "timeout": 120}
        done = subprocess.run(command, input=stdin.encode(), capture_output=True, **options)
        self.errors = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, 0, self.errors)
        self.assertNotIn("Traceback", self.errors)
        return done.stdout.decode()

    def hook(self, agent, event, **payload):
        self.forge("delegate", TASK)  # a first run on a busy machine could miss the hook's deadline
        reply = self.forge("hook", agent, event, stdin=json.dumps(payload), folder=self.home)
        self.assertTrue(reply, self.errors)
        return json.loads(reply)

    def test_refresh_writes_the_same_registry_as_elsewhere(self):
        self.forge("skill-registry", "refresh")
        registry = (self.project / ".forge/skill-registry.md").read_bytes()
        self.assertIn(b"| .claude/skills/go-testing/SKILL.md |\n", registry)
        self.assertNotIn(b"diary", registry)
        local = (self.project / ".forge/local/skill-registry.md").read_bytes()
        self.assertIn(b"| ~/.claude/skills/diary/SKILL.md |\n", local)
        self.assertFalse(json.loads(self.forge("skill-registry", "refresh", "--json"))["changed"])
        add_skill(self.project, "go-testing", "Write table-driven Go specs.")
        self.assertTrue(json.loads(self.forge("skill-registry", "refresh", "--json"))["changed"])

    def test_delegate_lists_the_skill_or_nothing(self):
        self.assertIn(f"- {slashed(self.skill)}", slashed(self.forge("delegate", TASK)))
        self.assertEqual(self.forge("delegate", "Book a flight to Oslo"), "")

    def test_a_file_may_be_spelled_with_backslashes(self):
        file = write(self.project / "db/migrations/001.sql", "")
        relative = r"db\migrations\001.sql"
        for words in ["Fix it", "--file", relative], [f"Fix {relative}"], [f'Fix "{file}"']:
            with self.subTest(words):
                result = json.loads(self.forge("delegate", "--json", *words))
                self.assertEqual(result["files"], ["db/migrations/001.sql"])
                self.assertEqual([skill["name"] for skill in result["selected"]], ["schema"])

    def test_the_start_hook_refreshes(self):
        reply = self.hook("claude", "start", cwd=str(self.project))
        self.assertIn("skill-registry.md", reply["hookSpecificOutput"]["additionalContext"])
        self.assertIn("go-testing", (self.project / ".forge/local/skill-registry.md").read_text("utf-8"))

    def test_the_delegation_hook_adds_the_block_unless_the_skill_is_denied(self):
        call = {"cwd": str(self.project), "tool_name": "Agent", "tool_input": {"prompt": TASK}}
        reply = self.hook("claude", "delegate", **call)
        self.assertIn(slashed(self.skill), slashed(reply["hookSpecificOutput"]["updatedInput"]["prompt"]))
        write(self.project / ".claude/settings.json", '{"permissions": {"deny": ["Skill(go-testing)"]}}')
        self.assertEqual(self.forge("hook", "claude", "delegate", stdin=json.dumps(call)), "")

    def test_the_tool_hook_names_a_files_skill_once_and_records_its_read(self):
        def read(path):
            event = {
                "session_id": "s",
                "cwd": str(self.project),
                "tool_name": "Read",
                "tool_input": {"file_path": path},
            }
            return self.forge("hook", "claude", "tool", stdin=json.dumps(event))

        file = str(write(self.project / "db/migrations/001.sql", ""))
        told = json.loads(read(file))["hookSpecificOutput"]["additionalContext"]
        self.assertIn("before you change db/migrations/001.sql", told)
        self.assertEqual(read(file), "")
        read(told.splitlines()[-1].removeprefix("- "))
        row = json.loads(self.forge("history", "--json"))["skills"][0]
        self.assertEqual((row["name"], row["handed"], row["read"]), ("schema", 1, 1))

    def test_cursor_names_its_roots_as_in_an_address(self):
        where = {"cwd": "", "workspace_roots": [f"/{self.project.drive.lower()}{self.project.as_posix()[2:]}"]}
        self.assertIn("skill-registry.md", self.hook("cursor", "start", **where)["additional_context"])
        reply = self.hook("cursor", "delegate", tool_name="Task", tool_input={"prompt": TASK}, **where)
        self.assertIn(slashed(self.skill).lower(), slashed(reply["updated_input"]["prompt"]).lower())

    def test_init_installs_hooks_and_read_rules_and_removes_them(self):
        self.forge("init", "--agent", "claude", "--allow-reads")
        self.assertIn("forge-skills hook claude start", (self.project / ".claude/settings.json").read_text("utf-8"))
        local = json.loads((self.project / ".claude/settings.local.json").read_bytes())
        self.assertIn("Read(~/.claude/skills/**)", local["permissions"]["allow"])
        (self.project / "package").mkdir()
        self.assertNotIn("may not read", self.forge("doctor", folder=self.project / "package"))
        self.forge("init", "--remove")
        self.assertEqual([path.name for path in (self.project / ".claude").iterdir()], ["skills"])

    def test_load_fills_in_folders_that_a_shell_can_take(self):
        skill = add_skill(self.project, "fix", "Fix.", body="Run ${CLAUDE_SKILL_DIR}/go.sh $0")
        self.assertIn(f"Run {skill.parent.as_posix()}/go.sh 42", self.forge("load", "fix", "42"))

    def test_the_projects_own_git_is_never_run(self):
        programs, python, log = self.top / "programs", Path(sys.executable).parent, self.top / "git.log"
        write(programs / "sitecustomize.py", REPORT_GIT)
        for folder in self.project, programs:
            shutil.copy(sys.executable, folder / "git.exe")
        self.environment |= {
            "PATH": f".;{self.project};{programs};{python};{os.environ['PATH']}",
            "PYTHONPATH": f"{programs};{os.environ['PYTHONPATH']}",
            "PYTHONHOME": str(python),
            "GIT_RUNS": str(log),
        }
        careless = [sys.executable, "-c", "import subprocess; subprocess.run(['git', '-c', 'pass'], input=b'')"]
        subprocess.run(careless, cwd=self.project, env=self.environment, input=b"", capture_output=True, check=True)
        self.assertEqual(log.read_text("utf-8").splitlines(), [str(self.project / "git.exe")])
        log.unlink()

        self.forge("init", "--agent", "claude", "--team", "--allow-reads")
        self.forge("hook", "claude", "start", stdin="{}")
        self.forge("doctor")
        self.assertEqual(set(log.read_text("utf-8").splitlines()), {str(programs / "git.exe")})


if __name__ == "__main__":
    unittest.main()
