"""How much an operator, filter or method of a template is about to make. Afterwards would be too late."""

import re
from collections.abc import Callable, Mapping, Sequence
from string import Formatter
from typing import Any

from gatewright.core.size import VALUE_BYTES, size_of
from gatewright.files.limits import MAX_DEPTH

_WIDTH = re.compile(r"\d{1,20}")
_PERCENT_FIELD = re.compile(r"%(?:\([^)]{0,200}\))?([-#+ \d.*]*)")
_WORD = re.compile(r"\S{100,}")
# What `wordwrap` copies as it breaks a long word is soon freed, so that only its time counts.
_COPIES_PER_CHARACTER = 100


def grows(name: str) -> bool:
    """Whether it can make more than a few times what it is given."""
    return name in _ESTIMATES


def growth(name: str, subject: Any, arguments: Sequence[Any], named: Mapping[str, Any]) -> int:
    # `old` comes before `new`, and `d`, the separator, before `attribute`.
    arguments = [*arguments, *(named[key] for key in sorted(named, reverse=True))]
    subject = subject.decode("latin-1") if isinstance(subject, bytes) else subject
    return _ESTIMATES[name](subject, arguments) if arguments else 0


def bits(operator: str, left: Any, right: Any) -> int:
    """Of a product or a power of whole numbers."""
    if not (isinstance(left, int) and isinstance(right, int)):
        return 0
    if operator == "**":
        return max(left.bit_length() - 1, 0) * right
    return left.bit_length() + right.bit_length() if operator == "*" else 0


def _largest(arguments: Sequence[Any]) -> int:
    """A number is taken for a width."""
    return max((abs(each) if isinstance(each, int) else size_of(each) for each in arguments), default=0)


def _repeated(subject: Any, arguments: Sequence[Any]) -> int:
    repeated, times = (arguments[0], subject) if isinstance(subject, int) else (subject, arguments[0])
    return size_of(repeated) * times if isinstance(times, int) and hasattr(repeated, "__len__") else 0


def _padded(subject: Any, arguments: Sequence[Any]) -> int:
    return max((abs(each) for each in arguments if isinstance(each, int)), default=0)


def _replaced(subject: Any, arguments: Sequence[Any]) -> int:
    text = str(subject)
    parts = [each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in arguments[:2]]
    return text.count(parts[0]) * len(parts[-1])


def _joined(subject: Any, arguments: Sequence[Any]) -> int:
    """The filter and the method take the items and the separator in opposite orders."""
    first, second = (len(each) if hasattr(each, "__len__") else 1 for each in (subject, arguments[0]))
    return first * second


def _percent_formatted(subject: Any, arguments: Sequence[Any]) -> int:
    return _filled(_PERCENT_FIELD.findall(subject), arguments) if isinstance(subject, str) else 0


def _brace_formatted(subject: Any, arguments: Sequence[Any]) -> int:
    parts = Formatter().parse(subject) if isinstance(subject, str) else ()
    return _filled([spec for _, _, spec, _ in parts if spec is not None], arguments)


def _filled(specs: Sequence[str], arguments: Sequence[Any]) -> int:
    values = [value for each in arguments for value in _members(each)]
    widths = sum(int(width) for spec in specs for width in _WIDTH.findall(spec))
    widest = max(map(size_of, values), default=0)
    if any("*" in spec or "{" in spec for spec in specs):  # a value gives the width
        widest += max((int(digits) for each in values for digits in _WIDTH.findall(str(each))), default=0)
    return widths + len(specs) * widest


def _members(value: Any) -> Sequence[Any]:
    return list(value.values()) if isinstance(value, dict) else value if type(value) is tuple else [value]


def _wrapped(subject: Any, arguments: Sequence[Any]) -> int:
    text, width = str(subject), max(1, next((each for each in arguments if type(each) is int), 79))
    copied = sum(len(word) ** 2 for word in _WORD.findall(text)) // _COPIES_PER_CHARACTER
    breaks = [each for each in arguments if isinstance(each, str)]
    return (copied + 2 * len(text) * _largest(breaks)) // width + text.count("\n") * _largest(breaks)


_ESTIMATES: dict[str, Callable[[Any, Sequence[Any]], int]] = {
    "*": _repeated,
    **dict.fromkeys(("center", "ljust", "rjust", "zfill", "to_bytes"), _padded),
    "%": _percent_formatted,
    **dict.fromkeys(("format", "format_map"), _brace_formatted),
    "batch": lambda _, arguments: _padded(_, arguments) * size_of(arguments[1:]),
    "expandtabs": lambda text, arguments: text.count("\t") * _largest(arguments),
    "indent": lambda text, arguments: len(str(text).splitlines()) * _largest(arguments),
    "join": _joined,
    "replace": _replaced,
    "round": lambda _, arguments: _padded(_, arguments) ** 2,
    "slice": lambda _, arguments: _padded(_, arguments) * VALUE_BYTES,
    "tojson": lambda _, arguments: _largest(arguments) * MAX_DEPTH,
    "translate": lambda text, arguments: len(text) * max(map(size_of, _members(arguments[0])), default=0),
    "wordwrap": _wrapped,
}
