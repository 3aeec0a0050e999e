"""Nunjucks templates, run by Jinja with JavaScript's rules. What would come out differently is refused."""

import json
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, nodes
from jinja2.visitor import NodeTransformer

from gatewright.checks.values import json_in
from gatewright.promptfoo.values import js_json, js_number, js_string, js_truth
from gatewright.suite.environment import Environment
from gatewright.suite.templating.sandbox import Sandbox, limited_filters, metered, paid

MARKUP = re.compile(r"\{[{%#]")
_UNCLOSED = re.compile(r"\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$", re.MULTILINE)
_COMPARISONS = {"gteq": "ge", "lteq": "le"}
_SAME_IN_BOTH = (
    *(nodes.Template, nodes.Output, nodes.TemplateData, nodes.Const, nodes.List, nodes.Tuple, nodes.Keyword),
    *(nodes.Getattr, nodes.Getitem, nodes.For, nodes.Assign, nodes.Neg, nodes.Sub, nodes.Mul, nodes.Div),
)


class Unsupported(Exception):
    """A template that cannot be given its Nunjucks meaning."""


def _text(value: Any) -> str:
    return "" if isinstance(value, Undefined) else js_string(value)


def _compare(left: Any, name: str, right: Any) -> bool:
    left, right = (None if isinstance(each, Undefined) else each for each in (left, right))
    if name in ("in", "notin"):
        return ((_text(left) if isinstance(right, str) else left) in right) == (name == "in")
    if left is None or right is None:
        return name == ("eq" if left is right else "ne")
    if not (isinstance(left, str) and isinstance(right, str)):
        left, right = js_number(left), js_number(right)
    return bool(getattr(operator, _COMPARISONS.get(name, name))(left, right))


def _add(left: Any, right: Any) -> Any:
    numbers = isinstance(left, int | float) and isinstance(right, int | float)
    return left + right if numbers else _text(left) + _text(right)


def _kept(value: Any, truth: bool) -> list[Any]:
    return [value] if js_truth(value) == truth else []


def _default(value: Any, other: Any, falsy: bool = False) -> Any:
    return other if isinstance(value, Undefined) or (falsy and not js_truth(value)) else value


def _length(value: Any) -> int:
    return len(value.encode("utf-16-le")) // 2 if isinstance(value, str) else len(value or ())


_FILTERS: dict[str, Callable[..., Any]] = {
    "capitalize": lambda value: _text(value).capitalize(),
    "d": _default,
    "default": _default,
    "dump": lambda value, indent=None: "" if isinstance(value, Undefined) else js_json(value, indent),
    "first": lambda value: value[0] if value else None,
    "join": lambda value, mark="", key=None: mark.join(_text(each[key] if key else each) for each in value),
    "last": lambda value: value[-1] if value else None,
    "length": _length,
    "load": json.loads,
    "lower": lambda value: _text(value).lower(),
    "replace": lambda value, old, new, most=-1: _text(value).replace(_text(old), _text(new), most),
    "safe": _text,
    "string": _text,
    "title": lambda value: " ".join(word.capitalize() for word in _text(value).split(" ")),
    "trim": lambda value: _text(value).strip(),
    "upper": lambda value: _text(value).upper(),
}


class _Sandbox(Sandbox):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, list | str):
            return _length(obj) if attribute == "length" else self.undefined()
        return obj.get(attribute, self.undefined()) if type(obj) is dict else super().getattr(obj, attribute)


_SANDBOX = _Sandbox(
    undefined=ChainableUndefined,
    keep_trailing_newline=True,
    optimized=False,
    finalize=lambda value: paid(_text(value)),
)
_SANDBOX.globals.clear()
_SANDBOX.filters = limited_filters(
    _FILTERS | {"_truth": js_truth, "_compare": _compare, "_add": _add, "_kept": _kept}
)


def _through(name: str, value: Any, *arguments: Any) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None)


class _AsJavaScript(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        match node := super().generic_visit(node):
            case nodes.If() | nodes.CondExpr():
                node.test = _through("_truth", node.test)
            case nodes.Not():
                node.node = _through("_truth", node.node)
            case nodes.And(left=left, right=right) | nodes.Or(left=left, right=right):
                # Naming `left` twice would double the code at each link of a chain.
                kept = _through("_kept", left, nodes.Const(isinstance(node, nodes.Or)))
                return _through("first", nodes.Or(kept, nodes.List([right])))
            case nodes.Compare(expr=left, ops=[only]):
                return _through("_compare", left, nodes.Const(only.op), only.expr)
            case nodes.Add(left=left, right=right):
                return _through("_add", left, right)
            case _:
                _require_known(node)
        return node


def _require_known(node: nodes.Node) -> None:
    match node:
        case nodes.Filter(name=name) if name not in _FILTERS:
            raise Unsupported(f"the template filter `{name}`")
        case nodes.Name(name="_conversation"):
            raise Unsupported("the template variable `_conversation`")
        case nodes.Test(name="defined" | "undefined") | nodes.Filter() | nodes.Name() | nodes.Operand():
            pass
        case _ if not isinstance(node, _SAME_IN_BOTH):
            raise Unsupported(f"a template with a construct of the kind `{type(node).__name__.lower()}`")


@lru_cache(maxsize=1024)
def compiled(source: str) -> Template:
    try:
        tree = _AsJavaScript().visit(_SANDBOX.parse(source))
        return _SANDBOX.from_string(tree.set_lineno(1).set_environment(_SANDBOX))
    except TemplateSyntaxError as error:
        raise Unsupported(f"a template that cannot be read ({error.message})") from None
    except (RecursionError, SyntaxError, MemoryError, ValueError):  # Python's, on Jinja's code
        raise Unsupported("a template that is nested too deeply, or has too long a number") from None


class _Variables:
    """`env.NAME`, read so that its value is redacted."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def __getitem__(self, name: str) -> Any:
        return self._environment.expand(f"${{{name}:-}}", "") or ChainableUndefined()


def render(source: Any, names: Mapping[str, Any], environment: Environment) -> Any:
    """A text, or data with templates in its texts."""
    if isinstance(source, dict):
        return {key: render(item, names, environment) for key, item in source.items()}
    if isinstance(source, list):
        return [render(item, names, environment) for item in source]
    if not (isinstance(source, str) and MARKUP.search(source)):
        return source
    return metered(compiled(source).render, {"env": _Variables(environment), **names})


def prompt_templates(prompt: str) -> Any:
    """What is rendered of a prompt: each text of one that is JSON, and nothing of one with an open tag."""
    if isinstance(data := json_in(prompt), dict | list):
        return data
    return (
        f"{{% raw %}}{prompt}{{% endraw %}}"
        if _UNCLOSED.search(prompt) and "endraw" not in prompt
        else prompt
    )


def render_prompt(prompt: str, names: Mapping[str, Any], environment: Environment) -> str:
    rendered = render(prompt_templates(prompt), names, environment)
    return rendered if isinstance(rendered, str) else js_json(rendered, 2)
