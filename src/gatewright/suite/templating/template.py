"""Sandboxed Jinja templates: strict about missing names, and rendered once, so that data stays data."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, meta

from gatewright.core.errors import InputError, LimitError, did_you_mean
from gatewright.core.text import as_text
from gatewright.suite.section import Section
from gatewright.suite.templating.sandbox import SANDBOX, defined, metered

Render = Callable[[Mapping[str, Any]], Any]
_MARKUP = re.compile(r"\{[{%#]")
_ONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\}\}|\{\{).)+?)-?\}\}", re.DOTALL)
_SINGLE_BRACES = re.compile(r"\{ ?((?:input|expected|metadata)(?:\.\w+)*) ?\}")
_HIDDEN_FROM_TARGETS = frozenset({"expected", "expected_output", "metadata", "case"})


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
        except (RecursionError, SyntaxError, MemoryError):  # the last two are Python's, on Jinja's code
            raise InputError(where, "the template is nested too deeply", "Simplify it.") from None
        except ValueError:
            raise InputError(where, "a number in the template has too many digits", "Quote it.") from None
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
            return metered(self._render, values)
        except (LimitError, RecursionError, OverflowError) as error:
            cause = "it calls itself without end" if isinstance(error, RecursionError) else error
            fix = "Do this work in the dataset, or in a Python function."
            raise InputError(self._where, f"the template failed: {cause}", fix) from None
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
    names = meta.find_undeclared_variables(SANDBOX.parse(source))
    if whole := _ONE_EXPRESSION.fullmatch(source):
        expression = SANDBOX.compile_expression(whole[1], undefined_to_none=False)
        return lambda values: _as_data(expression(values)), names
    return SANDBOX.from_string(source).render, names


def _as_data(value: Any) -> Any:
    """Raises unless the value is JSON data."""
    return value if type(value) is str else json.loads(json.dumps(value, default=_not_data))


def _not_data(value: Any) -> Any:
    raise TypeError(f"it gives a {type(defined(value)).__name__}, which is not data")


def _as_literal(value: str) -> str:
    """A variable's value is never a template."""
    return _MARKUP.sub(lambda markup: "{{ '" + markup[0] + "' }}", value)
