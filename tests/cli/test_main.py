import json
import os
import pkgutil
import re
import subprocess
import sys

import pytest

from forge_skills.cli import commands

REFRESH = ("skill-registry", "refresh")


@pytest.mark.parametrize(
    "arguments",
    [
        REFRESH,
        (*REFRESH, "--json"),
        ("delegate", "--json", "-"),
        ("delegate", "Go tests", "--with-task"),
        ("delegate", "soup"),
        ("delegate", "--suggest", "delegate"),
    ],
)
def test_the_plain_path_prints_what_click_prints(project, forge, arguments):
    project.add_skill("go-testing", "Use when writing Go tests.")
    forge(*REFRESH)
    plain, clicked = forge(*arguments, stdin="Go tests"), forge("-C", ".", *arguments, stdin="Go tests")
    assert (plain.stdout, plain.stderr) == (clicked.stdout, clicked.stderr) != ("", "")


@pytest.mark.parametrize(
    "arguments", [("delegate",), ("delegate", "a", "b"), ("delegate", "a", "--limit", "0"), ("nope",)]
)
def test_bad_usage_exits_2(forge, arguments):
    assert "Usage" in forge(*arguments, code=2).stderr


@pytest.mark.parametrize("arguments", [("list",), ("list", "--json"), REFRESH, ("delegate", "Go tests"), ("--help",)])
def test_a_closed_pipe_is_no_failure(project, arguments):
    project.add_skill("go-testing", "Use when writing Go tests.")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["forge", *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_ascii_locale_changes_nothing(project, forge):
    path = project.write("skills/翻译/SKILL.md", "---\ndescription: 翻译合同\n---\n")
    forge(*REFRESH)
    before = (project / ".forge/skill-registry.md").read_bytes()
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert str(path) in forge("delegate", "翻译合同", env=ascii_only).stdout
    assert json.loads(forge("list", "--json", env=ascii_only).stdout)["skills"][0]["name"] == "翻译"
    forge(*REFRESH, env=ascii_only)
    assert (project / ".forge/skill-registry.md").read_bytes() == before


def test_control_characters_reach_neither_terminal_nor_registry(project, forge):
    project.write("skills/a/SKILL.md", '---\nname: "a\\e[2J\\n| b"\ndescription: "Go\\x9b tests\\u202e"\n---\n')
    project.write("skills/b\x1b[2J\nc/SKILL.md", "---\ndescription: Go tests\n---\n")
    printed = ""
    for arguments in REFRESH, ("list",), ("list", "--json"), ("doctor",), ("delegate", "--explain", "Go tests"):
        done = forge(*arguments, code=None)
        printed += done.stdout + done.stderr
    registry = (project / ".forge/skill-registry.md").read_text()
    assert not set("\x1b\x9b\u202e") & set(printed + registry)
    assert registry.count("\n|") == 3


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_a_full_disk_behind_stdout_exits_3(project):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(["forge", "list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, "Exception" in done.stderr) == (3, False)


def test_an_ascii_locale_changes_neither_globs_nor_warnings(project, forge):
    path = project.add_skill("café", "d", header="paths: ['é/*']\n")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert str(path) in forge("delegate", "carry on", "--file", "é/a", env=ascii_only).stdout
    assert "differs" not in forge("doctor", env=ascii_only).stdout


def test_help_lists_every_command_in_groups_with_the_main_ones_first(forge):
    section = forge("--help").stdout.partition("\nCommands:\n")[2]
    listed = re.findall(r"(?m)^  ([a-z][\w-]+)  +\w", section)
    modules = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    assert listed[0] == "init" and sorted(listed) == sorted(modules)


@pytest.mark.parametrize("check", [("doctor", "--strict"), (*REFRESH, "--check")])
def test_a_failed_check_exits_1_when_its_reader_has_gone(project, check):
    project.write("skills/empty/SKILL.md", "")
    project.add_skill("pdf", "Merge PDF files.")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["forge", *check], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 1


@pytest.mark.parametrize(("typed", "hint"), [("refresh --check", "skill-registry refresh"), ("install x", "skill add")])
def test_a_wrong_command_gets_a_hint(forge, typed, hint):
    assert f"Did you mean `forge {hint}`?" in forge(*typed.split(), code=2).stderr


@pytest.mark.parametrize("code", [0, 3])
def test_the_quick_exit_waits_for_threads_and_clean_ups_and_keeps_the_exit_code(code):
    program = f"""
import atexit, sys, threading
from forge_skills.cli import main

def run(arguments):
    atexit.register(print, " cleaned", end="")
    threading.Timer(0.1, lambda: print("finished", file=sys.stderr)).start()
    print("result", end="")
    return {code}

main.run_plain = run
sys.exit(main.program())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (code, "result cleaned", "finished\n")


def test_a_program_that_calls_main_keeps_its_own_clean_ups():
    program = "import atexit; atexit.register(print, 'mine'); from forge_skills.cli.main import main; main()"
    assert subprocess.check_output([sys.executable, "-c", program, "--version"], text=True).endswith("\nmine\n")
