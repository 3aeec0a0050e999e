"""A config's tests, each with its defaults, its scenario and one value for every var."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from gatewright.core.redaction import is_credential
from gatewright.files.json_files import json_lines_records
from gatewright.files.records import WORKBOOK
from gatewright.files.text import read_text, shown
from gatewright.promptfoo.importing.config import DATA, Config, file_of, require_templates
from gatewright.promptfoo.importing.sheets import csv_tests, without_sheet, workbook_tests
from gatewright.promptfoo.importing.variables import Variables
from gatewright.promptfoo.nunjucks import MARKUP, Unsupported, render
from gatewright.promptfoo.scripts import FILE
from gatewright.promptfoo.values import js_json, js_string
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section

_KEYS = ("description", "vars", "assert", "threshold", "metadata", "options", "providerOutput")
_OPTIONS = (
    *("transform", "postprocess", "prefix", "suffix", "provider", "rubricPrompt"),
    *("disableDefaultAsserts", "disableVarExpansion"),
)
_NOT_TEXT = re.compile(
    r"\.(py|[cm]?[jt]s|pdf|png|jpe?g|gif|webp|bmp|svg|mp[34]|wav|ogg|m4a|webm|mov)(:\w+)?$"
)
_CITATION = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FIRST_NAME = re.compile(r"\{\{-?\s*([A-Za-z_]\w*)")
_CITATION_ROUNDS = 5
_MAX_COMBINATIONS = 100_000
_MAX_VAR_CHARS = 16 * 2**20


@dataclass(frozen=True)
class Test:
    place: Section
    vars: dict[str, Any] = field(default_factory=dict)
    asserts: list[Section] = field(default_factory=list)
    options: dict[str, Section] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    # Its description, threshold and providerOutput.
    settings: dict[str, Any] = field(default_factory=dict)

    def option(self, name: str) -> Any:
        return self.options[name].raw if name in self.options else None

    def over(self, base: "Test") -> "Test":
        inherited = [] if self.option("disableDefaultAsserts") else base.asserts
        merged = (base.options | self.options, base.metadata | self.metadata, base.settings | self.settings)
        return Test(self.place, base.vars | self.vars, inherited + self.asserts, *merged)


class Tests:
    def __init__(self, config: Config, variables: Variables) -> None:
        self._config, self._variables = config, variables

    def all(self) -> Iterator[Test]:
        config, root = self._config, self._config.root
        default = next(self._listed(root["defaultTest"]), Test(root))
        default = replace(default, settings={k: v for k, v in default.settings.items() if k == "threshold"})
        config.test_files.clear()
        tests = list(self._listed(root["tests"]))
        for item in self._sections(root["scenarios"]):
            scenario = config.mapping(item, ("description", "config", "tests"))
            own = list(self._listed(scenario["tests"])) or [Test(scenario)]
            tests += [test.over(setting) for setting in self._listed(scenario["config"]) for test in own]
        if root["tests"].raw is None and root["scenarios"].raw is None:
            tests = [Test(root)]
        for test in tests:
            with config.carrying(test.place):
                yield from self._expanded(test.over(default))

    def _listed(self, section: Section) -> Iterator[Test]:
        return map(self._test, self._sections(section))

    def _sections(self, section: Section, above: tuple[Path, ...] = ()) -> Iterator[Section]:
        for item in self._config.items(section):
            with self._config.carrying(item):
                name = item.raw.get("path") if isinstance(item.raw, dict) else item.raw
                if not isinstance(name, str):
                    yield item
                elif _NOT_TEXT.search(name):
                    raise Unsupported(f"the tests that {name} generates; save them as JSONL")
                else:
                    name, sheet = without_sheet(name)
                    for file in self._config.files(name, item):
                        if file in above:
                            raise item.error(f"{shown(file)} includes itself")
                        yield from self._in_file(file, sheet, (*above, file))

    def _in_file(self, file: Path, sheet: str, above: tuple[Path, ...]) -> Iterator[Section]:
        if (suffix := file.suffix.lower()) not in (".csv", WORKBOOK):
            self._config.test_files.add(file.resolve())
        if suffix in DATA:
            yield from self._sections(self._config.document(file), above)
        elif suffix == ".csv":
            yield from csv_tests(self._config, file)
        elif suffix == WORKBOOK:
            yield from workbook_tests(self._config, file, sheet)
        elif suffix == ".jsonl":
            for line, row in json_lines_records(file, nan_is_null=False):
                yield Section.of(row, f"{shown(file)}:{line}", self._config.folder)
        else:
            raise Unsupported(f"the tests in {file.name}; save them as CSV, JSONL or YAML")

    def _test(self, section: Section) -> Test:
        config = self._config
        section = config.mapping(section, _KEYS)
        options = config.mapping(section["options"], _OPTIONS)
        names: dict[str, Any] = {}
        for item in config.items(section["vars"]):
            name = item.raw.removeprefix(FILE) if isinstance(item.raw, str) else None
            files = config.files(str(file_of(item).parent / name), item) if name else []
            for each in [config.document(file) for file in files] or [item]:
                names |= config.data(config.mapping(each))
        own = {key: section.raw.get(key) for key in ("description", "threshold", "providerOutput")}
        return Test(
            section,
            self._variables.filled(names),
            list(self._sections(section["assert"])),
            {key: config.follow(options[key]) for key in options.raw},
            config.data(config.mapping(section["metadata"])),
            {key: value for key, value in own.items() if value is not None},
        )

    def _expanded(self, test: Test) -> Iterator[Test]:
        """A list of texts, or a glob, gives a test for each of its values."""
        if typed := [name for name, value in test.vars.items() if is_credential(name, value)]:
            raise Unsupported(f"a test whose var `{typed[0]}` is a key; let the provider read a variable")
        whole = test.option("disableVarExpansion")
        choices = [[value] if whole else self._choices(value, test.place) for value in test.vars.values()]
        if math.prod(map(len, choices)) > _MAX_COMBINATIONS:
            raise test.place.error(f"its list vars make over {_MAX_COMBINATIONS:,} cases", "Shorten them.")
        for values in product(*choices):
            loaded = (self._loaded(value, test.place) for value in values)
            yield replace(test, vars=_resolved(dict(zip(test.vars, loaded, strict=True))))

    def _choices(self, value: Any, place: Section) -> list[Any]:
        if isinstance(value, str) and value.startswith(FILE) and not _NOT_TEXT.search(value):
            return [f"{FILE}{file.resolve()}" for file in self._config.files(value, place)]
        return value if value and isinstance(value, list) and isinstance(value[0], str) else [value]

    def _loaded(self, value: Any, place: Section) -> Any:
        if not (isinstance(value, str) and value.startswith((FILE, "package:"))):
            return value.removesuffix("\n") if isinstance(value, str) else value
        if _NOT_TEXT.search(value) or not value.startswith(FILE):
            raise Unsupported(f"a test with a var from {value.rpartition('/')[2]}, which is not text")
        file = self._config.files(value, place)[0]
        is_yaml = file.suffix in (".yaml", ".yml")
        return js_json(self._config.document(file).raw) if is_yaml else read_text(file).strip()


def _resolved(names: dict[str, Any]) -> dict[str, Any]:
    """Vars may cite vars. One that cites what is not there stays as typed."""
    citing = [name for name, value in names.items() if isinstance(value, str) and MARKUP.search(value)]
    for name in citing * _CITATION_ROUNDS:
        if (cited := _CITATION.search(names[name])) and cited[1] in names:
            names[name] = names[name].replace(cited[0], js_string(names[cited[1]]), 1)
            if len(names[name]) > _MAX_VAR_CHARS:
                raise Unsupported(f"a test whose var `{name}` grows without end")
    for name in citing:
        if re.search(r"\{[{%][^}]*\benv\b", names[name]):
            raise Unsupported(f"a test whose var `{name}` reads the environment, which a case cannot")
        if (cites := set(_FIRST_NAME.findall(names[name]))) and cites <= names.keys():
            require_templates(names[name])
            try:
                names[name] = render(names[name], names, Environment())
            except Exception as error:  # a template is a small program, and can fail like one
                raise Unsupported(f"a test whose var `{name}` cannot be rendered: {error}") from None
    return names
