"""A promptfoo config with the place of every part, and the account of what could not be carried over."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from glob import glob
from pathlib import Path
from typing import Any

from gatewright.checks.values import leaves
from gatewright.core.errors import InputError
from gatewright.files.limits import MB
from gatewright.files.text import shown
from gatewright.files.yaml import Document, load_yaml
from gatewright.promptfoo.nunjucks import MARKUP, Unsupported, compiled
from gatewright.promptfoo.scripts import FILE, script_in
from gatewright.suite.originals import mark_of
from gatewright.suite.section import Section

DATA = (".yaml", ".yml", ".json")
_TAG = re.compile(r"\{[{%](.*?)(?:[}%]\}|\Z)", re.DOTALL)
_MAX_DEPTH = 100
_MAX_VALUES = 2 * MB


@dataclass(frozen=True)
class Remark:
    where: str
    what: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}"


class Config:
    def __init__(self, file: Path, out: Path) -> None:
        if file.suffix.lower() not in DATA:
            raise InputError(shown(file), "this is not a YAML or JSON config", "Save the config as one.")
        self.folder, self._out = file.parent, out
        self._documents = cache(load_yaml)
        self._values = 0
        # What the suite lacks, and what its owner should know of what it has.
        self.losses: dict[Remark, None] = {}
        self.notes: dict[Remark, None] = {}
        self.cited: set[str] = set()
        self.code: set[Path] = set()
        self.test_files: set[Path] = set()
        # Of the files that were read, the suite names some and copies the rest.
        self._read, self._named = {file.resolve()}, set[Path]()
        self.root = self.document(file)
        if not isinstance(self.root.raw, dict):
            raise self.root.error("this is not a promptfoo config", "One has `prompts` and `providers`.")

    def lose(self, place: Section, what: str) -> None:
        self.losses[Remark(place.where, what)] = None

    def note(self, place: Section, what: str) -> None:
        self.notes[Remark(place.where, what)] = None

    @contextmanager
    def carrying(self, place: Section) -> Iterator[None]:
        """A part that is `Unsupported` is named, and the rest goes on."""
        try:
            yield
        except Unsupported as unsupported:
            self.lose(place, str(unsupported))

    def document(self, file: Path) -> Section:
        document = self._documents(file.absolute())
        return Section(document.data, document, self.folder)

    def mapping(self, section: Section, known: Collection[str] | None = None) -> Section:
        """Keys that are not `known` are named."""
        section = self.follow(section)
        if not isinstance(section.raw, dict | None):
            raise section.error("expected `key: value` settings here")
        for key in section.raw or ():
            if known is not None and key not in known:
                hint = "".join(f" (did you mean `{each}`?)" for each in get_close_matches(key, known, 1, 0.8))
                self.lose(section[key], f"the key `{key}`{hint}")
        return replace(section, raw=section.raw or {})

    def items(self, section: Section) -> list[Section]:
        """Of a list, whose one member may stand alone."""
        section = self.follow(section)
        members = section if isinstance(section.raw, list | None) else [section]
        return [self.follow(member) for member in members]

    def follow(self, section: Section) -> Section:
        """Through `$ref`. The keys beside one win."""
        for _ in range(_MAX_DEPTH):
            if not (target := self._referred(section)):
                return section
            others = {key: item for key, item in section.raw.items() if key != "$ref"}
            section = replace(target, raw=target.raw | others) if isinstance(target.raw, dict) else target
        raise section.error("this `$ref` leads back to itself")

    def data(self, section: Section, depth: int = 0) -> Any:
        section, self._values = self.follow(section), self._values + 1 if depth else 0
        if depth > _MAX_DEPTH or self._values > _MAX_VALUES:
            raise section.error("`$ref` makes this value endless, or too large")
        if isinstance(section.raw, dict):
            return {key: self.data(section[key], depth + 1) for key in section.raw}
        return (
            [self.data(each, depth + 1) for each in section] if isinstance(section.raw, list) else section.raw
        )

    def text(self, section: Section) -> str:
        if not isinstance(text := self.data(section), str):
            raise section.error("expected text here")
        return text

    def files(self, name: str, place: Section) -> list[Path]:
        name = name.removeprefix(FILE)
        if "://" in name:
            raise Unsupported(f"what is read from {name.partition('://')[0]}://")
        names = [name] if (self.folder / name).is_file() else glob(name, root_dir=self.folder, recursive=True)  # noqa: PTH207
        if not (files := [file for each in sorted(names) if (file := self.folder / each).is_file()]):
            raise place.error(f"there is no file {name}", "Paths are relative to the config.")
        self._read.update(map(Path.resolve, files))
        return files

    def in_place(self, file: Path) -> str:
        """How the suite names a file that it does not copy."""
        self._named.add(file.resolve())
        return FILE + self.relative(file)

    def copied(self) -> dict[str, str]:
        return {self.relative(file): mark_of(file) for file in sorted(self._read - self._named)}

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self._out.resolve())).as_posix()

    def script(self, source: str, place: Section) -> str:
        """Code stays where it is, so that the suite tests the app and not a copy of it."""
        if not source.startswith((FILE, "package:")):
            return source
        if not (named := script_in(source)):
            raise Unsupported(f"the code in {source}, which is not a JavaScript or Python file")
        self.code.add(file := self.files(named[0], place)[0])
        return self.in_place(file) + (f":{named[1]}" if named[1] else "")

    def _referred(self, section: Section) -> Section | None:
        """A `$ref` that a schema can resolve within itself stays."""
        reference = section.raw.get("$ref") if isinstance(section.raw, dict) else None
        if not isinstance(reference, str):
            return None
        file, _, pointer = reference.partition("#")
        if "://" in file.removeprefix(FILE):
            raise section.error("a `$ref` to a URL is not fetched", "Save it as a file, and refer to that.")
        own = self.document(file_of(section)) if isinstance(section.source, Document) else self.root
        target = self.document(self.files(file, section)[0]) if file else own
        keys = [key.replace("~1", "/").replace("~0", "~") for key in pointer.split("/")[1:]]
        for key in keys:
            if isinstance(target.raw, list) and key.isdigit() and int(key) < len(target.raw):
                target = target[int(key)]
            elif isinstance(target.raw, dict) and key in target.raw:
                target = target[key]
            elif not file and keys[0] in ("definitions", "$defs"):
                return None
            else:
                raise section.error(f"`$ref` finds nothing at {reference}")
        self.cited.update([] if file else keys[:1])
        return target if file or keys else None


def file_of(section: Section) -> Path:
    return Path(section.where.rpartition(":")[0]).resolve()


def require_templates(value: Any) -> None:
    """Raises `Unsupported` unless every text in it can be rendered as Nunjucks would."""
    for text in filter(MARKUP.search, leaves(value)):
        compiled(text)


def words_in(value: Any) -> set[str]:
    return {word for text in leaves(value) for word in re.findall(r"\w+", text)}


def words_in_tags(value: Any) -> set[str]:
    """What its templates may refer to."""
    return words_in([tag for text in leaves(value) for tag in _TAG.findall(text)])
