"""Asking git for the files of the changes that a task says to review."""

import re
import time
from collections.abc import Sequence

from forge_skills.git import ask_for_paths, ask_git

MAX_COMMITS = 12  # that a task names
_MAX_WORDS = 200  # that git is asked about
_TRUNKS = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk", "develop")

_WORD = r"(?<![\w/.~^-])\w[\w/.~^-]{0,200}"  # none starts with a dash, so none can pass for an option
_BEFORE_BASE = frozenset({"against", "base", "base_sha", "between", "diff", "from", "into", "since", "versus", "vs"})
_BEFORE_REVISION = _BEFORE_BASE | {"branch", "commit", "head", "on", "review", "show", "tag"}
_UNCOMMITTED = r"\b(?:uncommitted|unstaged|working (?:tree|copy|directory) changes|(?:local|pending) (?:changes|edits))"
_WORKING_TREE = r"\bgit (?:diff|status)\b|\bworking (?:tree|copy)\b"
_STAGED = r"\bstaged\b|--cached\b"
_LAST_COMMITS = r"\b(?:last|latest|most recent|previous) (?:(\d{1,2}) )?commit"
_BRANCH = r"\b(?:this|current|my|our|the|feature) (?:branch|pr|pull request)\b(?! #?\d)"
_VAGUE = r"\b(?:my|the|these|this|current|recent|latest) (?:code )?(?:changes?|diff)\b"


def changed_files(task: str, folder: str, deadline: float, *, names_files: bool) -> list[str]:
    """From `folder`, which is a checkout. Where a task `names_files`, "the changes" means those."""
    git, said = _Git(folder, deadline), task.lower()
    files = git.of_revisions(task)
    if files is None and (last := re.search(_LAST_COMMITS, said)):
        files = git.diff(f"HEAD~{last[1]}", "HEAD") if last[1] else git.of_commit("HEAD")
    if re.search(_UNCOMMITTED, said):
        return (files or []) + git.uncommitted()
    if files is not None:
        return files
    if re.search(_STAGED, said):
        return git.diff("--cached")
    if re.search(_BRANCH, said):
        return git.of_branch("HEAD") or git.uncommitted()
    if re.search(_WORKING_TREE, said) or (re.search(_VAGUE, said) and not names_files):
        return git.uncommitted() or git.of_branch("HEAD")
    return []


class _Git:
    """A question that git cannot answer in time has no files."""

    def __init__(self, folder: str, deadline: float) -> None:
        self._folder, self._deadline = folder, deadline

    def of_revisions(self, task: str) -> list[str] | None:
        """The files of the range, branches or commits in a task. None if it has no revision of this repository."""
        words = [word.rstrip("./-") for word in re.findall(_WORD, task)]
        ranges = [re.split(r"\.{2,3}", word, maxsplit=1) for word in words if ".." in word]
        named: dict[str, str] = {}  # each with the word before it
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
            is_unusual = not word.isalpha() and not word.isdigit()
            if is_unusual or word in ("HEAD", *_TRUNKS) or before.lower() in _BEFORE_REVISION or after == "branch":
                named.setdefault(word, before.lower())
        known = self._commits([*(end for ends in ranges for end in ends), *named])
        for base, head in ranges:
            if base in known and head in known:
                return self.diff(f"{base}...{head}")
        # "The main loop" names no branch.
        revisions = [word for word in named if word in known and (word not in _TRUNKS or named[word] != "the")]
        bases = [word for word in revisions if word in _TRUNKS or named[word] in _BEFORE_BASE]
        heads = [word for word in revisions if word not in bases[:1]][:MAX_COMMITS]
        if bases and heads:
            return self.diff(f"{bases[0]}...{heads[0]}")
        if bases:
            return self.diff(f"{bases[0]}...HEAD") + self.uncommitted()
        files: list[str] = []
        for head in heads:
            is_commit = re.fullmatch(r"[0-9a-f]{7,64}|HEAD|.*[~^]\d*", head)
            files += self.of_commit(head) if is_commit else self.of_branch(head)
        return files if heads else None

    def of_commit(self, commit: str) -> list[str]:
        return self._paths("diff-tree", "-r", "--root", "--no-commit-id", "--name-only", "--relative", commit, "--")

    def of_branch(self, branch: str) -> list[str]:
        trunks = self._commits(_TRUNKS)
        return self.diff(f"{trunks[0]}...{branch}") if trunks else []

    def uncommitted(self) -> list[str]:
        return self.diff("--cached") + self._paths("ls-files", "--modified", "--others", "--exclude-standard")

    def diff(self, *revisions: str) -> list[str]:
        return self._paths("diff", "--name-only", "--no-renames", "--relative", *revisions, "--")

    def _commits(self, words: Sequence[str]) -> list[str]:
        """Those of the words that stand for a commit."""
        words = [word for word in dict.fromkeys(words) if word[:1].isalnum() and ".." not in word][:_MAX_WORDS]
        feed = "".join(f"{word}^{{commit}}\n" for word in words).encode(errors="replace")
        done = ask_git(self._folder, "cat-file", "--batch-check", feed=feed, timeout=self._left) if words else None
        answers = done.stdout.splitlines() if done else []
        return [word for word, answer in zip(words, answers, strict=False) if b" commit " in answer]

    def _paths(self, *question: str) -> list[str]:
        return ask_for_paths(self._folder, *question, timeout=self._left) or []

    @property
    def _left(self) -> float:
        return self._deadline - time.monotonic()
