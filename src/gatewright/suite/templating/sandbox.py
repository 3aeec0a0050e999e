"""Jinja's sandbox, which keeps a template from Python, with limits on its time and on all that it makes."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import wraps
from typing import Any, cast

from jinja2 import StrictUndefined, Undefined, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from gatewright.core.errors import LimitError
from gatewright.core.size import size_of
from gatewright.core.text import as_text
from gatewright.files.limits import MB
from gatewright.suite.allowance import Deadline
from gatewright.suite.templating.growth import bits, grows, growth

TEMPLATE_SECONDS = 2
MAX_MADE_BYTES = 64 * MB
MAX_NUMBER_BITS = 10_000
# No template can spell these names of filters.
_PAID, _PACED = "<paid>", "<paced>"


class _Meter:
    """Of one rendering."""

    def __init__(self) -> None:
        self._deadline, self._room = Deadline(TEMPLATE_SECONDS), MAX_MADE_BYTES

    def expect(self, size: int) -> None:
        if size > self._room:
            raise LimitError(f"it makes more than the limit of {MAX_MADE_BYTES // MB} MB")
        try:
            self._deadline.left()
        except TimeoutError:
            raise LimitError(f"it takes more than the limit of {TEMPLATE_SECONDS} s") from None

    def pay(self, value: Any) -> Any:
        size = len(value) if type(value) is str else 0 if _is_opaque(value) else size_of(value, self._room)
        self.expect(size)
        self._room -= size
        return value


_meter: ContextVar[_Meter] = ContextVar("meter")


def metered(render: Callable[[Mapping[str, Any]], Any], values: Mapping[str, Any]) -> Any:
    token = _meter.set(_Meter())
    try:
        return render(values)
    finally:
        _meter.reset(token)


def defined(value: Any) -> Any:
    if isinstance(value, Undefined):
        str(value)  # raises, naming what is missing
    if callable(value):
        raise TypeError(f"there is no {getattr(value, '__name__', 'such value')!r} here")
    return value


def _is_opaque(value: Any) -> bool:
    return isinstance(value, Undefined | LoopContext)


def paid(value: Any) -> Any:
    return map(paid, value) if _is_lazy(value) else _meter.get().pay(value)


def _is_lazy(value: Any) -> bool:
    return isinstance(value, Iterator) and not _is_opaque(value)


def _paced(items: Iterable[Any]) -> Iterator[Any]:
    meter = _meter.get()
    for item in items:
        meter.expect(0)
        yield item


def _limited(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter. Jinja may hand it a context before its subject."""
    at = int(hasattr(function, "jinja_pass_arg"))
    name = "%" if name == "format" else name  # unlike the method of that name

    @wraps(function)
    def run(*given: Any, **named: Any) -> Any:
        subject, *arguments = given[at:]
        if grows(name):
            subject = list(subject) if _is_lazy(subject) else subject
            _meter.get().expect(growth(name, subject, arguments, named))
        elif name == "sum":  # of lists, which is slow
            subject = _paced(subject)
        return paid(function(*given[:at], subject, *arguments, **named))

    return run


def limited_filters(filters: Mapping[str, Callable[..., Any]]) -> dict[str, Any]:
    """All the filters of a `Sandbox`: these, and those that meter it."""
    return {name: _limited(name, each) for name, each in filters.items()} | {_PAID: paid, _PACED: _paced}


def _tojson(value: Any, indent: int | None = None) -> str:
    encoder = json.JSONEncoder(ensure_ascii=False, indent=indent)
    return (
        "".join(map(paid, encoder.iterencode(defined(value)))) if indent else encoder.encode(defined(value))
    )


class _Metering(NodeTransformer):
    """Meters what the sandbox has no hook for: loops, literal text, lists, `~` and slices."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _through(_PACED, cast(nodes.Expr, node.iter))
        elif isinstance(node, nodes.Concat):
            node.nodes = [_through(_PAID, part) for part in node.nodes]
        elif (
            isinstance(node, nodes.TemplateData | nodes.List | nodes.Dict)
            or (isinstance(node, nodes.Tuple) and node.ctx == "load")
            or (isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice))
        ):
            return _through(_PAID, cast(nodes.Expr, node))
        return node


def _through(name: str, node: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno, environment=node.environment)


class _Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        super().visit_Template(_Metering().visit(node), frame)


class _Namespace(Namespace):
    def __repr__(self) -> str:
        """What it holds may be itself, many times over."""
        return "<namespace>"


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def getattr(self, obj: Any, attribute: str) -> Any:
        # `input.items` means the key `items` where there is one, not the method of a dict.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if bits(operator, left, right) > MAX_NUMBER_BITS:
            raise LimitError(f"it makes a number of more than {MAX_NUMBER_BITS:,} bits")
        if grows(operator):
            _meter.get().expect(growth(operator, left, [right], {}))
        return paid(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *arguments: Any, **named: Any) -> Any:
        # The sandbox wraps `str.format`.
        method = None if _is_opaque(function) else getattr(function, "__wrapped__", function)
        if grows(name := getattr(method, "__name__", "")):
            arguments = tuple(list(each) if _is_lazy(each) else each for each in arguments)
            own = {key: value for key, value in named.items() if key not in ("_loop_vars", "_block_vars")}
            _meter.get().expect(growth(name, getattr(method, "__self__", None), arguments, own))
        return paid(super().call(context, function, *arguments, **named))


SANDBOX = Sandbox(
    undefined=StrictUndefined,
    keep_trailing_newline=True,
    optimized=False,
    finalize=lambda value: paid(as_text(defined(value))),
)
SANDBOX.globals["namespace"] = _Namespace
# These can run for long in one step, and no prompt needs them.
del SANDBOX.globals["lipsum"], SANDBOX.filters["urlize"]
SANDBOX.filters |= {"regex_escape": lambda value: re.escape(as_text(defined(value))), "tojson": _tojson}
SANDBOX.filters = limited_filters(SANDBOX.filters)
