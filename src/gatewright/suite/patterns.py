"""Users' regular expressions and JMESPath expressions, compiled with errors that have a place."""

import re
from collections.abc import Callable
from math import prod
from typing import Any

import regex

from gatewright.core.errors import InputError, LimitError
from gatewright.core.redaction import MASK
from gatewright.core.text import nfc, shortened
from gatewright.files.limits import MAX_DEPTH
from gatewright.suite.allowance import Allowance
from gatewright.suite.section import Section

REGEX_SECONDS = 2
MAX_REGEX_PARTS = 100_000
MAX_PATH_COPIES = 1000
_REGEX_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\]){0,1000}\]|\{(\d{1,10})(?:,\d*)?\}|.", re.DOTALL)


def regex_allowance() -> Allowance:
    """Give every search what is left of it, so that a pattern that backtracks cannot hang a run."""
    return Allowance("the pattern", REGEX_SECONDS)


def compile_regex(pattern: str, where: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    if "\b" in pattern:
        raise InputError(where, "in double quotes, \\b is a backspace", "Put the pattern in single quotes.")
    if len(pattern) > MAX_REGEX_PARTS or _written_out(pattern) > MAX_REGEX_PARTS:
        problem = f"with its repeats written out, the pattern is over the limit of {MAX_REGEX_PARTS:,} parts"
        raise InputError(where, problem, "Use + or * for long repeats, and `contains` for a long text.")
    try:
        return regex.compile(nfc(pattern), regex.IGNORECASE if ignore_case else 0)
    except RecursionError:
        raise InputError(where, "the pattern is nested too deeply", "Simplify it.") from None
    except (regex.error, ValueError, KeyError, OverflowError) as error:  # the others come of flags and counts
        fix = "Escape special characters with a backslash, inside single quotes in YAML."
        problem = f"{shortened(pattern, 200)!r} is not a valid regular expression: {error}"
        raise InputError(where, problem, fix) from None


def _written_out(pattern: str) -> int:
    """Compiling makes a copy for each repeat that is required, so `((a{999}){999}){999}` fills the memory."""
    groups, last = [0], 0
    for part in _REGEX_PART.finditer(pattern):
        if part[0] == "(":
            groups.append(0)
            continue
        if part[1] or part[0] == "+":
            times = max(1, int(part[1])) if part[1] else 2
            groups[-1] += last * (times - 1)
            last *= times
        elif part[0] == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        else:
            last = 1
            groups[-1] += 1
        if groups[-1] > MAX_REGEX_PARTS:
            break
    return sum(groups)


def compile_path(expression: str, where: str) -> Callable[[Any], Any]:
    import jmespath
    from jmespath.exceptions import JMESPathError

    try:
        compiled = jmespath.compile(expression)
        copies = _copies(compiled.parsed)
    except RecursionError:
        raise InputError(where, "the path is nested too deeply", "Simplify it.") from None
    except (JMESPathError, ValueError):
        fix = 'Write a path such as answer.text or items[0].name, and put "double quotes" round unusual keys.'
        problem = f"{shortened(expression, 200)!r} is not a valid JMESPath expression"
        raise InputError(where, problem, fix) from None
    if copies > MAX_PATH_COPIES:
        problem = f"the path can make more than the limit of {MAX_PATH_COPIES:,} copies of a value"
        raise InputError(where, problem, "Chain fewer lists and mappings.")
    return compiled.search


def _copies(node: Any, depth: int = 0) -> int:
    """Each step of `[@, @] | [@, @] | ...` doubles the data."""
    if not isinstance(node, dict):
        return 1
    if depth > MAX_DEPTH:
        raise RecursionError
    copies = [_copies(child, depth + 1) for child in node["children"]] or [1]
    if node["type"] in ("multi_select_list", "multi_select_dict"):
        return sum(copies)
    return max(copies) if node["type"] in ("or_expression", "and_expression") else prod(copies)


def compile_mask(section: Section) -> Callable[[str], str]:
    """A pattern of the suite's `redact`, as the function that applies it."""
    pattern = compile_regex(str(section.value()), section.where)
    allowance = regex_allowance()
    try:
        everywhere = allowance.spend(lambda deadline: pattern.match("", timeout=deadline.left()))
    except LimitError:
        raise section.error("this pattern never ends, even on the empty text", "Simplify it.") from None
    if everywhere:
        raise section.error(
            "this pattern matches everywhere, since it matches the empty text", "Use + for *."
        )

    def substitute(text: str) -> str:
        try:
            return allowance.spend(lambda deadline: pattern.sub(MASK, text, timeout=deadline.left()))
        except LimitError:  # text that could not be searched is not kept
            return MASK

    return substitute
