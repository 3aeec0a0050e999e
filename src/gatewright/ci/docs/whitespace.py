"""`git diff --check`, over what has changed in the pages, committed or not."""

import re
import shutil
from codecs import escape_decode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import fsdecode, fsencode
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.ci.base import find_base
from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding, NotRunError
from gatewright.ci.docs.tree import Tree
from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import EvidenceError
from gatewright.files.git import Git

_COMPLAINT = re.compile(r"^(?!\+)(.+):(\d+): ([a-zA-Z ,]+)\.?$", re.MULTILINE)


def whitespace_errors(pages: Sequence[Page], tree: Tree, pipeline: Pipeline) -> Iterator[Finding]:
    if not shutil.which("git"):
        raise NotRunError("git is not installed")
    git = Git(tree.root)
    if git.answer("rev-parse", "--is-inside-work-tree") != "true":
        raise NotRunError("this is not in a git repository")
    nothing = git.run("hash-object", "-t", "tree", "--stdin").strip()
    base = find_base(pipeline, None).commit or git.commit("HEAD~") or nothing
    by_name = {page.path.relative_to(tree.root).as_posix(): page for page in pages}
    known = set(git.names("ls-files", "--cached", "--others", "--exclude-standard"))
    if by_name and known.isdisjoint(by_name):
        raise NotRunError("git ignores these files")
    for name, number, problem in _COMPLAINT.findall(_complaints(git, base, list(by_name))):
        if name.startswith('"'):
            name = fsdecode(escape_decode(fsencode(name[1:-1]))[0])
        if (page := by_name.get(name)) and not _is_markup(page, int(number), problem):
            yield page.finding(int(number), "whitespace", problem)


def _complaints(git: Git, base: str, names: Sequence[str]) -> str:
    """In an index of its own, so that new files count and the user's is left alone."""
    with TemporaryDirectory() as folder:
        output = Path(folder, "output")
        env = {"GIT_INDEX_FILE": str(Path(folder, "index")), "LC_ALL": "C"}
        env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.whitespace"}
        env |= {"GIT_CONFIG_VALUE_0": f"cr-at-eol,{git.answer('config', 'core.whitespace') or ''}"}
        # Entries that match no file's size or time, so that git reads each from disk.
        empty = git.run("hash-object", "--stdin").strip()
        entries = "".join(f"100644 {empty}\t{name}\0" for name in names)
        try:
            git.run("update-index", "-z", "--index-info", given=entries, env=env)
            git.run("diff", "--check", "--no-color", "--no-relative", f"--output={output}", base, env=env)
        except EvidenceError as failure:
            # It also fails because it has complaints.
            with suppress(OSError):
                if complaints := fsdecode(output.read_bytes()):
                    return complaints
            raise NotRunError(failure.problem) from None
    return ""


def _is_markup(page: Page, number: int, problem: str) -> bool:
    """Two spaces break a line, and a heading of seven letters is underlined like a conflict."""
    line, following = [*page.lines[number - 1 : number + 1], "", ""][:2]
    if problem == "trailing whitespace":
        return bool(page.blocks and following.strip() and line.strip()) and line == f"{line.rstrip()}  "
    return line == "=======" and not any(each.startswith("<<<<<<<") for each in page.lines)
