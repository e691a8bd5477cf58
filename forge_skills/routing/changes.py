"""Asking git for the files of the changes that a task says to review."""

import os
import re
from collections.abc import Iterable

from forge_skills.git import ask_git
from forge_skills.routing.words.terms import with_digits
from forge_skills.text import decode, one_line

_SECONDS = 3.0  # for each question, so that a hook can still answer when git is slow
_MAX_REVISIONS = 30
_TRUNKS = ("origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk", "develop")

_WORD = r"(?<![\w/.~^-])\w[\w/.~^-]{0,200}"  # none starts with a dash, so none can pass for an option
_HASH = r"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,64}|.*[~^]\d*"
_CLAUSE_END = r"[.;!?]\s|\n(?![ \t]*[-*] )|\b(?:which|that|because|whose)\b"
_ASKING = r"(?i)review|audit|check|look|assess|evaluat|examin|inspect|verif|\bgit |against|^\W*\w+(?: \w+)?\W*:"
_BEFORE_BASE = frozenset({"against", "base", "base_sha", "between", "diff", "from", "into", "since", "versus", "vs"})
_BEFORE_REVISION = frozenset({"and", "branch", "commit", "head", "in", "of", "on", "review", "show", "tag", "to"})
_UNCOMMITTED = (
    r"\b(?:uncommitted|unstaged|untracked|not (?:yet )?committed|(?:local|pending|outstanding) (?:changes|edits))"
    r"|\bworking (?:tree|copy|directory) (?:changes|diff)"
)
_STAGED = r"\bstaged\b|--cached\b"
_LAST_COMMITS = (
    r"\b(?:last|latest|newest|recent|previous|past|top) (?:(\d{1,4}) |few |several )?(?:merge )?(commits?)\b"
)
_BRANCH = r"\b(?:this|current|my|our|the|feature) (?:branch|pr|pull request)\b(?! #?\d| \S*[/-])"
_WORKING_TREE = r"\bgit (?:diff|status)\b|\bworking (?:tree|copy)\b"
_VAGUE = r"\b(?:my|our|the|these|this|current|recent|latest) (?:code )?(?:changes?|diff|edits)\b"
_PULL_REQUEST = r"\b(?:pr|mr|pull request|merge request) [#!]?\d+|/pull/\d+"


def changed_files(task: str, checkout: str, *, names_files: bool) -> tuple[list[str], list[str]]:
    """The files under review, and warnings. Where a task `names_files`, "the changes" means those."""
    said = with_digits(task.lower())
    git = _Git(checkout)
    asking = [clause for clause in re.split(_CLAUSE_END, task) if re.search(_ASKING, clause)]
    changes = _asked_changes(git, " ".join(asking), said)
    if not changes:
        vague = None if names_files else re.search(_VAGUE, said)
        if vague or re.search(_WORKING_TREE, said):
            changes.append(git.uncommitted() or git.of_branch("HEAD"))
        if not (vague and any(changes) and vague[0].startswith(("my", "our"))):  # a mere mention comes last
            changes += _asked_changes(git, task, "")
    files = [file for files in changes for file in files]
    if git.failure and (changes or git.problems):
        git.problems = [git.failure]
    elif not files and not names_files and re.search(_PULL_REQUEST, said):
        git.problems.append("forge does not fetch pull requests, so name its branch or commits")
    elif changes and not files and not git.problems:
        git.problems.append("git lists no changed files")
    return files, [f"The changes to review were not all found: {problem}." for problem in git.problems]


def _asked_changes(git: "_Git", text: str, said: str) -> list[list[str]]:
    """The files of each change that is named by a revision in `text`, or by a phrase in `said`."""
    words = [word.rstrip("./-") for word in re.findall(_WORD, text)]
    changes = []
    for word in list(dict.fromkeys(word for word in words if ".." in word.replace("../", "")))[:_MAX_REVISIONS]:
        ends = re.split(r"\.{2,}", word, maxsplit=1)
        known = git.revisions(ends)
        if known.keys() >= set(ends):
            changes.append(git.diff(f"{known[ends[0]]}...{known[ends[1]]}"))
        elif known or "HEAD" in ends or re.fullmatch(_HASH, ends[0]):  # or else the dots are a pause
            git.problems.append(f"git does not know the range {word}")
    heads, base = _revisions(git, words)
    if last := re.search(_LAST_COMMITS, said):
        count = int(last[1] or (5 if last[2] == "commits" else 1))
        changes.append(git.of_commits(heads.pop(0) if heads else "HEAD", count))
    for head in heads:
        if head == "HEAD" or re.fullmatch(f"{_HASH}|[0-9a-f]{{7,}}", head):
            changes.append((git.of_branch(head, base) if base else []) or git.of_commits(head, 1))
        else:
            changes.append(git.of_branch(head, base))
    if re.search(_UNCOMMITTED, said):
        changes.append(git.uncommitted())
    elif re.search(_STAGED, said):
        changes.append(git.diff("--cached"))
    branch = re.search(_BRANCH, said)
    if branch and not (changes and (branch[0].startswith(("the ", "feature")) or " on " + branch[0] in said)):
        changes.append(git.of_branch("HEAD", base) or git.uncommitted())
    if base and not changes:
        changes.append(git.of_branch("HEAD", base) + git.uncommitted())
    return changes


def _revisions(git: "_Git", words: list[str]) -> tuple[list[str], str | None]:
    """The branches and commits among some words, and the one that they are to be compared with."""
    is_base: dict[str, bool] = {}
    expected = []
    lowered = ["", "", *map(str.lower, words), ""]
    for place, word in enumerate(words):
        earlier, before, _, after = lowered[place : place + 4]
        if (
            before in ("the", "branch", "commit", "tag", "sha")
            and earlier in _BEFORE_BASE
            and "branch" in (before, after)
        ):
            before = earlier  # "against the develop branch"
        follows_base_word = before in _BEFORE_BASE or earlier in ("compared", "relative", "base")
        is_unusual = not word.isalpha() and (not word.isdigit() or len(word) >= 7)
        if is_unusual or follows_base_word or before in _BEFORE_REVISION or after == "branch" or word == "HEAD":
            is_base.setdefault(word, follows_base_word and word != "HEAD")
        if re.fullmatch(_HASH, word) or (is_unusual and before in ("branch", "tag") and "." not in word[-4:-2]):
            expected.append(word)
    known = git.revisions(is_base)
    git.problems += [f"git does not know {word}" for word in expected[:3] if word not in known and ".." not in word]
    bases = [revision for word, revision in known.items() if is_base[word]]
    heads = [revision for word, revision in known.items() if not is_base[word]]
    if len(heads) > _MAX_REVISIONS:
        git.problems.append(f"only the first {_MAX_REVISIONS} revisions count")
    return heads[:_MAX_REVISIONS], bases[0] if bases else None


class _Git:
    def __init__(self, checkout: str) -> None:
        self._checkout = checkout
        self._is_slow = False
        self.failure = ""  # git's first
        self.problems: list[str] = []

    def revisions(self, words: Iterable[str]) -> dict[str, str]:
        """The words that stand for a commit, each with git's name for it: a branch may be only on the remote."""
        names: dict[str, str] = {}
        for word in words:
            if word[:1].isalnum() and ".." not in word:
                names |= {f"origin/{word}": word, word: word}
        feed = "".join(f"{name}^{{commit}}\n" for name in names).encode(errors="replace")
        answers = self._ask("cat-file", "--batch-check", feed=feed).splitlines() if names else []
        return {names[name]: name for name, answer in zip(names, answers, strict=False) if " commit " in answer}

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

    def of_branch(self, branch: str, base: str | None = None) -> list[str]:
        base = base or next(iter(self.revisions(_TRUNKS).values()), None)
        if base is None:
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
        done = None if self._is_slow else ask_git(self._checkout, *question, feed=feed, timeout=_SECONDS)
        if done is None:
            self._is_slow = True
            self.failure = self.failure or "git is missing, or took too long"
            return ""
        if done.returncode:
            said = one_line(decode(done.stderr).strip().partition("\n")[0])
            self.failure = self.failure or f"git says {said.removeprefix('fatal: ')[:200]!r}"
            return ""
        return os.fsdecode(done.stdout)
