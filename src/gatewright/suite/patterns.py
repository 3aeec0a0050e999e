"""Users' regular expressions and JMESPath expressions, compiled with errors that have a place."""

from collections.abc import Callable
from typing import Any

import regex

from gatewright.core.errors import InputError
from gatewright.core.redaction import MASK
from gatewright.core.text import nfc
from gatewright.suite.section import Section

# Pass this to every search, so that a pattern that backtracks without end cannot hang a run.
REGEX_SECONDS = 2.0


def compile_regex(pattern: str, where: str, *, ignore_case: bool = False) -> "regex.Pattern[str]":
    if "\b" in pattern:
        raise InputError(where, "in double quotes, \\b is a backspace", "Put the pattern in single quotes.")
    try:
        return regex.compile(nfc(pattern), regex.IGNORECASE if ignore_case else 0)
    except regex.error as error:
        fix = "Escape special characters with a backslash, inside single quotes in YAML."
        raise InputError(where, f"{pattern!r} is not a valid regular expression: {error}", fix) from None


def compile_path(expression: str, where: str) -> Callable[[Any], Any]:
    import jmespath
    from jmespath.exceptions import JMESPathError

    try:
        return jmespath.compile(expression).search
    except JMESPathError:
        fix = 'Write a path such as answer.text or items[0].name, and put "double quotes" round unusual keys.'
        raise InputError(where, f"{expression!r} is not a valid JMESPath expression", fix) from None


def compile_mask(section: Section) -> Callable[[str], str]:
    """A pattern of the suite's `redact`, as the function that applies it."""
    pattern = compile_regex(str(section.value()), section.where)
    if pattern.match(""):
        raise section.error(
            "this pattern matches everywhere, since it matches the empty text", "Use + for *."
        )

    def substitute(text: str) -> str:
        try:
            return pattern.sub(MASK, text, timeout=REGEX_SECONDS)
        except TimeoutError:  # text that could not be searched is not kept
            return MASK

    return substitute
