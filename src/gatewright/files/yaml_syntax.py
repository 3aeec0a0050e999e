"""Runs ruamel.yaml's parsers, and puts their complaints into plain words."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from gatewright.core.errors import InputError
from gatewright.files.yaml_tree import QUOTE_TEMPLATES, Node, TreeBuilder

# Both parsers break lines at these, as YAML 1.1 did. Unicode's noncharacters stand in for them meanwhile.
_OLD_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"
_HIDE, _RESTORE = str.maketrans(_OLD_BREAKS, _STAND_INS), str.maketrans(_STAND_INS, _OLD_BREAKS)
_NO_BREAK_SPACE = re.compile(r"(^ *|[:-])\xa0")


def parse(text: str, name: str) -> Node:
    """The C parser is many times faster but refuses some YAML 1.2, so the Python one has the last word."""
    repair: Callable[[str], str] = _paired
    if any(character in text for character in _OLD_BREAKS):
        text, repair = text.translate(_HIDE), _restored
    with suppress(ImportError, YAMLError):
        from _ruamel_yaml import CParser  # type: ignore[import-not-found]

        return TreeBuilder(CParser(text).get_event, name, repair).document()
    try:
        return TreeBuilder(YAML(typ="safe", pure=True).parse(text).__next__, name, repair).document()
    except ReaderError as error:
        raise _control_character(text, name, error.position) from None
    except MarkedYAMLError as error:
        raise _syntax_error(text, name, error) from None
    except (AssertionError, ValueError, OverflowError) as error:  # An unknown %YAML version, or "\UFFFFFFFF".
        raise InputError(
            name, f"this is not valid YAML: {error}", "Check its directives and escapes."
        ) from None


def parse_events(text: str) -> Iterator[Any]:
    """The events of text that `parse` accepts, for their places in it."""
    text, given = text.translate(_HIDE), 0
    with suppress(ImportError, YAMLError):
        from _ruamel_yaml import CParser

        for event in iter(CParser(text).get_event, None):
            yield event
            given += 1
        return
    yield from islice(YAML(typ="safe", pure=True).parse(text), given, None)


def _paired(text: str) -> str:
    """Joins escaped surrogate pairs; half of a pair becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _restored(text: str) -> str:
    return _paired(text).translate(_RESTORE)


def _control_character(text: str, name: str, position: int) -> InputError:
    line, code = text.count("\n", 0, position) + 1, ord(text[position])
    problem = f"YAML does not allow the control character U+{code:04X}"
    return InputError(f"{name}:{line}", problem, f'Remove it, or write "\\u{code:04X}" in double quotes.')


def _syntax_error(text: str, name: str, error: MarkedYAMLError) -> InputError:
    mark = error.problem_mark or error.context_mark
    problem = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != mark.line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    *above, line = text.split("\n", mark.line + 1)[: mark.line + 1]
    if any(_NO_BREAK_SPACE.search(near) for near in (*above[-1:], line)):
        problem = "this is not valid YAML: there is a no-break space (U+00A0) on this line or the one above"
        return InputError(f"{name}:{mark.line + 1}", problem, "Replace it with an ordinary space.")
    return InputError(f"{name}:{mark.line + 1}", problem, _remedy(str(error.problem), line))


def _remedy(problem: str, line: str) -> str:
    if "'\\t'" in problem or line.lstrip(" ").startswith("\t"):
        return "Replace the tab with spaces."
    if line.startswith("```"):
        return "Remove the Markdown fence."
    if "escape" in problem:
        return "Use single quotes around text with backslashes."
    if "{{" in line or "{%" in line:
        return QUOTE_TEMPLATES
    return "Check the indentation and closing quotes, and quote text that holds `: `, brackets or braces."
