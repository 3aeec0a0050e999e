"""A test's assertions as checks: Gatewright's own where they mean the same, and otherwise promptfoo's."""

import re
from dataclasses import replace
from typing import Any

from gatewright.files.text import read_text
from gatewright.promptfoo.assertion import GRADED, SET, TYPES, missing_key
from gatewright.promptfoo.importing.config import DATA, Config, file_of, require_templates
from gatewright.promptfoo.importing.native import native_check
from gatewright.promptfoo.importing.providers import Providers
from gatewright.promptfoo.importing.tests import Test
from gatewright.promptfoo.importing.variables import Variables
from gatewright.promptfoo.nunjucks import MARKUP, Unsupported, prompt_templates
from gatewright.promptfoo.scripts import FILE, script_in
from gatewright.promptfoo.values import js_text
from gatewright.suite.section import Section

_KEYS = ("type", "value", "threshold", "weight", "metric", "transform", "config", "provider", "rubricPrompt")
_DEFAULT_GRADERS = {
    "llm-rubric": "openai:chat:gpt-6-sol",
    "similar": "openai:embedding:text-embedding-3-large",
}
_UNKNOWN_CONTEXT = re.compile(r"""context(?:\??\.|\[["']|\.get\(["'])(provider|logProbs|trace)\b""")
_ANSWERED = {"regex": r"\S", "name": "answered"}
_MAX_SET_DEPTH = 10

Spec = dict[str, Any]


class Checks:
    def __init__(self, config: Config, variables: Variables, providers: Providers) -> None:
        self._config, self._variables, self._providers = config, variables, providers

    def assertions(self, test: Test) -> list[Spec]:
        """With a threshold, the test is one set."""
        specs = self._all(test.asserts, test, 0)
        if specs and "threshold" in test.settings:
            threshold = _number(test.place, test.settings["threshold"])
            specs = [{"type": SET, "threshold": threshold, "assert": _unnamed(specs), "metric": "score"}]
        place = test.options.get("transform") or test.options.get("postprocess")
        if place and place.raw:
            with self._config.carrying(place):
                first = self._config.script(self._config.text(place), place)
                return [each | {"transform": [first, *each.get("transform", [])]} for each in specs]
        return specs

    def _all(self, sections: list[Section], test: Test, depth: int) -> list[Spec]:
        specs = []
        for section in sections:
            with self._config.carrying(section):
                specs.append(self._spec(section, test, depth))
        return specs

    def _spec(self, section: Section, test: Test, depth: int) -> Spec:
        config = self._config
        section = config.mapping(section)
        written = config.text(section["type"]).replace("similar:cosine", "similar")
        if (kind := written.removeprefix("not-")) not in TYPES or depth > _MAX_SET_DEPTH:
            raise Unsupported(f"the assertion `{written}`")
        given = config.mapping(section, (*_KEYS, "assert") if kind == SET else _KEYS).raw
        spec = {
            "type": written,
            "value": self._value(config.data(section["value"]), section, kind),
            **{key: _number(section[key], given[key]) for key in ("threshold", "weight") if key in given},
            "metric": given.get("metric"),
            "config": config.data(section["config"]),
        }
        if self._variables.without_keys(spec["config"], section) != spec["config"]:
            raise Unsupported(f"the assertion `{written}`, whose `config` holds a key")
        if given.get("transform"):
            spec["transform"] = [config.script(config.text(section["transform"]), section)]
        if kind == SET:
            spec["assert"] = _unnamed(self._all(config.items(section["assert"]), test, depth + 1))
        if kind in GRADED:
            spec["grader"] = self._grader(_own(section, "provider", test), section, kind)
        if kind == "llm-rubric" and (prompt := _own(section, "rubricPrompt", test)):
            text = config.data(prompt)
            is_file = isinstance(text, str) and text.startswith(FILE) and not script_in(text)
            spec["rubric_prompt"] = read_text(config.files(text, prompt)[0]) if is_file else js_text(text)
            if script_in(text):
                raise Unsupported("an `llm-rubric` whose `rubricPrompt` is code")
            require_templates(prompt_templates(spec["rubric_prompt"]))
        if needed := missing_key(kind, spec):
            raise Unsupported(f"the assertion `{written}`, which has no `{needed}`")
        return {key: value for key, value in spec.items() if value is not None}

    def _value(self, value: Any, place: Section, kind: str) -> Any:
        config, is_code = self._config, kind in ("javascript", "python")
        if isinstance(value, list):
            return [self._value(each, place, kind) for each in value]
        if not isinstance(value, str):
            return value
        is_file = value.startswith((FILE, "package:"))
        if is_file and value.endswith((*DATA, ".txt")):
            file = config.files(value, place)[0]
            if file.suffix != ".txt":
                return config.document(file).raw
            if file_of(place) in config.test_files:
                # promptfoo reads it with the file of tests: whole, and as a template.
                require_templates(text := read_text(file))
                return text
            text = read_text(file).strip()
            return f"{{% raw %}}{text}{{% endraw %}}" if MARKUP.search(text) else text
        named = script_in(value)
        code = read_text(config.files(named[0], place)[0]) if named else value
        if is_code and (absent := _UNKNOWN_CONTEXT.search(code)):
            raise Unsupported(f"code that reads `context.{absent[1]}`")
        require_templates(value := self._variables.filled(value))
        return config.script(value, place)

    def _grader(self, given: Section | None, place: Section, kind: str) -> Spec:
        role = "embedding" if kind == "similar" else "text"
        given = given and self._config.follow(given)
        if given and isinstance(given.raw, dict) and not given.raw.keys().isdisjoint({"text", "embedding"}):
            given = given[role] if role in given.raw else None
        found = self._providers.all(given) if given else []
        if not (given and found) or (kind == "similar" and found[0].is_model and not found[0].embeds):
            self._config.note(
                self._config.root, f"`{kind}` names no model, and uses {_DEFAULT_GRADERS[kind]}"
            )
            found = [self._providers.one(replace(place, raw=_DEFAULT_GRADERS[kind]))]
        grader = found[0]
        foreign = grader.embeds and not grader.settings["model"].startswith("openai/")
        if not grader.is_model or foreign or grader.embeds != (kind == "similar"):
            raise Unsupported(f"`{kind}` with the grader {grader.name}")
        return dict(grader.settings)


def as_checks(specs: list[Spec], texts: dict[str, str] | None) -> list[Spec]:
    """`texts` says how a template reaches each var that is text. It is None unless answers are text."""
    checks, names = [], set()
    for spec in specs:
        spec = dict(spec)
        weight, metric = spec.pop("weight", 1), spec.pop("metric", None)
        if len(spec.get("transform", ())) == 1:
            (spec["transform"],) = spec["transform"]
        native = None if texts is None or weight == 0 else native_check(spec, texts)
        check = native or {"promptfoo_graded" if _is_graded(spec) else "promptfoo": spec}
        name = base = str(metric or spec["type"])
        for number in range(2, len(specs) + 1):
            name = f"{base}_{number}" if name in names else name
        names.add(name)
        check |= {} if name in check else {"name": name}
        checks.append(
            check | ({} if weight == 1 else {"weight": weight}) | ({} if weight else {"threshold": 0})
        )
    return checks if any(check.get("weight", 1) for check in checks) else [*checks, _ANSWERED]


def _is_graded(spec: Spec) -> bool:
    return "grader" in spec or any(map(_is_graded, spec.get("assert", ())))


def _unnamed(specs: list[Spec]) -> list[Spec]:
    return [{key: value for key, value in spec.items() if key != "metric"} for spec in specs]


def _own(section: Section, key: str, test: Test) -> Section | None:
    return section[key] if section.raw.get(key) else test.options[key] if test.option(key) else None


def _number(place: Section, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise place.error(f"expected a number, not {value!r}")
    return value
