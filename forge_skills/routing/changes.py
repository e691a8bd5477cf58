"""Asking git for the files of the changes that a task says to review."""

import os
import re
from collections.abc import Iterable
from itertools import chain

from ..git import ask_git
from ..text import decode
from .words.terms import with_digits

_SECONDS = 3.0  # for each question, so that a hook can still answer when git is slow
_TOO_SLOW = "git is missing, or took too long"
_MAX_REVISIONS = 30
_TRUNKS = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk", "develop")

_WORD = r"(?<![\w/.~^-])\w[\w/.~^-]{0,200}"  # none starts with a dash, so none can pass for an option
_HASH = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}|.*[~^]\d*"
_CLAUSE_END = r"[.;!?]\s|\n(?![ \t]*[-*] )|\b(?:which|that|because|whose)\b"
_ASKING = r"(?i)review|audit|check|look|assess|evaluat|examin|inspect|verif|\bgit |against|^\W*\w+(?: \w+)?\W*:"
_BEFORE_BASE = r"\b(?:against|base\w*|between|diff|from|into|since|vs|compared)(?: (?:the|branch|commit|to|with))?$"
_BEFORE_REVISION = ("and", "branch", "commit", "head", "in", "of", "on", "review", "show", "tag", "to")
_UNCOMMITTED = r"\b(?:uncommitted|unstaged|not (?:yet )?committed|(?:local|pending|working \w+) (?:changes|edits))"
_LAST_COMMITS = r"\b(?:last|latest|newest|recent|previous|past|top) (?:(\d{1,4}) |few )?(commits?|merge)\b"
_BRANCH = r"\b(?:this|these|current|my|our|the|feature|new) (?:branch|pr|pull request|commits)\b(?! #?\d| \S*[/-])"
_VAGUE = r"\b(?:my|our|the|these|this|current|recent|latest) (?:code )?(?:changes?|diff|edits|merge)\b"


def changed_files(task: str, checkout: str, *, names_files: bool) -> tuple[list[str], list[str]]:
    """The files under review, and warnings. Where a task `names_files`, "the changes" means those."""
    # Ranges as git has them: "HEAD~3.." ends at HEAD, and "A to C" has A too.
    task = re.sub(r"(?<=[\w^])\.\.(?![.\w/])", "..HEAD", task)
    task = re.sub(r"\b([0-9a-f]{7,}|HEAD~\d+)`? ?(?:to|through|[-–]) ?`?(?=[0-9a-f]{7}|HEAD)", r"and \1 \1..", task)
    said = with_digits(task.lower())
    git = _Git(checkout)
    asking = [clause for clause in re.split(_CLAUSE_END, task) if re.search(_ASKING, clause)]
    changes = _asked_changes(git, " ".join(asking), said)
    if not changes:
        if re.search(r"\bgit (?:diff|status)|\bworking tree", said) or (re.search(_VAGUE, said) and not names_files):
            changes.append(git.uncommitted() or git.of_branch("HEAD"))
        if not (any(changes) and "my changes" in said):  # a revision that is only mentioned comes last
            changes += _asked_changes(git, task, "")
    files = list(chain(*changes))
    if git.failure and (changes or git.problems):
        git.problems = [git.failure]
    elif not files and not git.problems and (changes or re.search(r"\b(?:pr|pull request) #?\d|/pull/\d", said)):
        git.problems.append("git lists no changed files. Name a local branch or commits")
    return files, [f"The changes to review were not all found: {problem}." for problem in git.problems[:3]]


def _asked_changes(git: "_Git", text: str, said: str) -> list[list[str]]:
    heads, base = _revisions(git, [word.rstrip("./-") for word in re.findall(_WORD, text)])
    changes = []
    if last := re.search(_LAST_COMMITS, said):
        count = int(last[1] or (5 if last[2] == "commits" else 1))
        tip = heads.pop(0) if heads and ".." not in heads[0] else "HEAD"
        changes.append(git.of_commits(tip, count))
    for head in heads:
        if ".." in head:
            changes.append(git.diff(re.sub(r"\.\.+", "...", head)))
        elif re.fullmatch(rf"HEAD|\d+|{_HASH}", head):
            changes.append((git.of_branch(head, base) if base else []) or git.of_commits(head, 1))
        else:
            changes.append(git.of_branch(head, base))
    if re.search(_UNCOMMITTED, said):
        changes.append(git.uncommitted())
    elif re.search(r"\bstaged\b|--cached\b", said):
        changes.append(git.diff("--cached"))
    # Beside another change, "the branch" or "on this branch" only says where that is.
    branch = re.search(_BRANCH, said)
    if branch and not (changes and (branch[0].startswith(("the", "feature", "new")) or f" on {branch[0]}" in said)):
        changes.append(git.of_branch("HEAD", base) or git.uncommitted())
    if base and not changes:
        changes.append(git.of_branch("HEAD", base) + git.uncommitted())
    return changes


def _revisions(git: "_Git", words: list[str]) -> tuple[list[str], str]:
    ends = {word: re.split(r"\.\.+", word) for word in words}
    known = set(git.known(chain(*ends.values())))
    heads, base = [], ""
    lowered = ["", "", *map(str.lower, words), ""]
    for place, word in enumerate(words):
        earlier, before, _, after = lowered[place : place + 4]
        if not known.issuperset(ends[word]):
            is_range = "HEAD" in ends[word] or not known.isdisjoint(ends[word])
            is_branch = not word.isalpha() and (before == "branch" or (earlier, before) == ("branch", "against"))
            if is_range or is_branch or re.fullmatch(_HASH, ends[word][0]):
                git.problems.append(f"git does not know {word}")
        elif re.search(_BEFORE_BASE, f"{earlier} {before}") and ".." not in word and word != "HEAD":
            base = base or word
        elif not word.isalpha() or word == "HEAD" or before in _BEFORE_REVISION or after == "branch":
            heads.append(word)  # unlike the word in "the main loop"
    if len(heads) > _MAX_REVISIONS:
        git.problems.append(f"only the first {_MAX_REVISIONS} revisions count")
    return list(dict.fromkeys(heads))[:_MAX_REVISIONS], base


class _Git:
    def __init__(self, checkout: str) -> None:
        self._checkout = checkout
        self.failure = ""
        self.problems: list[str] = []

    def known(self, words: Iterable[str]) -> list[str]:
        words = [word for word in dict.fromkeys(words) if word[:1].isalnum()]
        feed = "".join(f"{word}^{{commit}}\n" for word in words).encode(errors="replace")
        answers = self._ask("cat-file", "--batch-check", feed=feed).splitlines()
        return [word for word, answer in zip(words, answers, strict=False) if " commit " in answer]

    def of_commits(self, tip: str, count: int) -> list[str]:
        """A merge has the files that it brought in."""
        commits = self._ask("rev-list", "--first-parent", f"--max-count={count + 1}", tip, "--").split()
        if not commits:
            return []
        if len(commits) <= count:
            if self._ask("rev-parse", "--is-shallow-repository").strip() == "false":  # they reach the first commit
                return self._paths("ls-tree", "-r", "--name-only", tip)
            self.problems.append("this clone is too shallow to show them. Run `git fetch --unshallow`")
        return self.diff(commits[-1], commits[0])

    def of_branch(self, branch: str, base: str = "") -> list[str]:
        base = base or next(iter(self.known(_TRUNKS)), "")
        if not base:
            self.problems.append('git has no main or master to compare with. Name the base, as in "against develop"')
            return []
        return self.diff(f"{base}...{branch}")

    def uncommitted(self) -> list[str]:
        """Untracked files come last, since they may be clutter."""
        edited = self.diff("--cached") + self._paths("ls-files", "--modified")
        return edited + self._paths("ls-files", "--others", "--exclude-standard")

    def diff(self, *revisions: str) -> list[str]:
        return self._paths("diff", "--name-only", "--no-renames", "--relative", *revisions, "--")

    def _paths(self, command: str, *arguments: str) -> list[str]:
        return self._ask(command, "-z", *arguments).split("\0")[:-1]

    def _ask(self, *question: str, feed: bytes = b"") -> str:
        done = None if self.failure == _TOO_SLOW else ask_git(self._checkout, *question, feed=feed, timeout=_SECONDS)
        if done and not done.returncode:
            return os.fsdecode(done.stdout)
        if done is None:
            self.failure = _TOO_SLOW
        elif not self.failure:
            self.failure = "git says " + repr(decode(done.stderr).partition("\n")[0][:200])
        return ""
