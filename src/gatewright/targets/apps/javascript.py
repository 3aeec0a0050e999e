"""The project files behind a Node program, found without running it."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_LOCAL_IMPORT = re.compile(r"""(?:from|import|require)\s*\(?\s*["'](\.\.?/[^"'\n\0]+)["']""")
_CODE = re.compile(r"\.[cm]?[jt]sx?")
_ENDINGS = ("", ".js", ".ts", ".json", "/index.js", "/index.ts")
_MANAGERS = frozenset({"npm", "pnpm", "yarn", "bun"})


def is_javascript(file: Path) -> bool:
    return bool(_CODE.fullmatch(file.suffix))


def javascript_sources(file: Path) -> set[Path]:
    """The file, and those that it imports by a relative path."""
    found, pending = {file}, [file]
    while pending:
        importer = pending.pop()
        for name in _LOCAL_IMPORT.findall(importer.read_text("utf-8", "replace")):
            # TypeScript imports `a.ts` as `a.js`.
            names = [*(name + ending for ending in _ENDINGS), re.sub(r"\.js$", ".ts", name)]
            paths = ((importer.parent / each).resolve() for each in names)
            if (path := next(filter(os.path.isfile, paths), None)) and path not in found:
                found.add(path)
                pending += [path] if is_javascript(path) else []
    return found


def with_scripts(words: Sequence[str], folder: Path) -> list[str]:
    """For a line such as `npm start`, also package.json and the words of the scripts that it leads to."""
    if _MANAGERS.isdisjoint(words):
        return list(words)
    scripts: dict[str, str] = {}
    with suppress(OSError, ValueError, LookupError, TypeError):  # npm will say what is wrong
        scripts = dict(json.loads((folder / "package.json").read_bytes())["scripts"])
    scripts.setdefault("start", "node server.js")
    found = ["package.json", *words]
    for word in found:  # which grows, as one script may run another
        found += re.findall(r""">|[^\s"'&;|<>]+""", str(scripts.pop(word, "")))
    return found
