"""Sandboxed Jinja templates: strict about missing names, and rendered once, so that data stays data."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.text import as_text
from gatewright.suite.section import Section

Render = Callable[[Mapping[str, Any]], Any]
_MARKUP = re.compile(r"\{[{%#]")
_ONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\}\}|\{\{).)+?)-?\}\}", re.DOTALL)
_SINGLE_BRACES = re.compile(r"\{ ?((?:input|expected|metadata)(?:\.\w+)*) ?\}")
_HIDDEN_FROM_TARGETS = frozenset({"expected", "expected_output", "metadata", "case"})


def _defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        str(value)  # raises, naming what is missing
    if callable(value):
        raise TypeError(f"there is no {getattr(value, '__name__', 'such value')!r} here")
    return value


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # `input.items` means the key `items` where there is one, not the method of a dict.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_SANDBOX = _Sandbox(
    undefined=StrictUndefined, keep_trailing_newline=True, finalize=lambda value: as_text(_defined(value))
)
_SANDBOX.filters["regex_escape"] = lambda value: re.escape(as_text(_defined(value)))
_SANDBOX.filters["tojson"] = lambda value, indent=None: json.dumps(
    _defined(value), ensure_ascii=False, indent=indent
)


class Template:
    """Text, or JSON data with templates in its texts. A lone `{{ expression }}` keeps its type."""

    def __init__(self, source: Any, where: str, names: Collection[str]) -> None:
        self._where = where
        self.names: set[str] = set()
        try:
            self._render = self._compile(source)
        except TemplateSyntaxError as error:
            problem = f"the template is not valid on its line {error.lineno}: {error.message}"
            raise InputError(where, problem, "Wrap literal braces in {% raw %}...{% endraw %}.") from None
        for name in sorted(self.names - set(names)):
            if name in _HIDDEN_FROM_TARGETS and "expected" not in names:
                fix = (
                    "A target gets `input` alone, so that it cannot see the answer. Move what it needs there."
                )
                raise InputError(where, f"a target's template cannot use `{name}`", fix)
            raise InputError(
                where, f"the template uses `{name}`, which is not defined", did_you_mean(name, names)
            )

    @classmethod
    def at(cls, section: Section, names: Collection[str]) -> "Template":
        return cls(section.value(quote=_as_literal), section.where, names)

    def render(self, values: Mapping[str, Any]) -> Any:
        try:
            return self._render(values)
        except Exception as error:  # a template is a small program, and can fail like one
            fix = "Give the case that value, or use the `default` filter."
            raise InputError(self._where, f"the template failed: {error}", fix) from None

    def text(self, values: Mapping[str, Any]) -> str:
        return as_text(self.render(values))

    def _compile(self, source: Any) -> Render:
        if isinstance(source, dict):
            entries = [(key, self._compile(item)) for key, item in source.items()]
            return lambda values: {key: render(values) for key, render in entries}
        if isinstance(source, list):
            items = [self._compile(item) for item in source]
            return lambda values: [render(values) for render in items]
        if not (isinstance(source, str) and _MARKUP.search(source)):
            if isinstance(source, str) and (slip := _SINGLE_BRACES.search(source)):
                fix = f"Write {{{{ {slip[1]} }}}}, with two braces."
                raise InputError(self._where, f"{slip[0]} would be used as it stands", fix)
            return lambda _: source
        render, names = _compile_text(source)
        self.names |= names
        return render


@lru_cache(maxsize=1024)
def _compile_text(source: str) -> tuple[Render, set[str]]:
    names = meta.find_undeclared_variables(_SANDBOX.parse(source))
    if whole := _ONE_EXPRESSION.fullmatch(source):
        expression = _SANDBOX.compile_expression(whole[1], undefined_to_none=False)
        return lambda values: _as_data(expression(values)), names
    return _SANDBOX.from_string(source).render, names


def _as_data(value: Any) -> Any:
    """Raises unless the value is JSON data."""
    return value if type(value) is str else json.loads(json.dumps(value, default=_not_data))


def _not_data(value: Any) -> Any:
    raise TypeError(f"it gives a {type(_defined(value)).__name__}, which is not data")


def _as_literal(value: str) -> str:
    """A variable's value is never a template."""
    return _MARKUP.sub(lambda markup: "{{ '" + markup[0] + "' }}", value)
