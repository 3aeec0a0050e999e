"""Keeps users' and models' text as text, in terminals, CI logs, XML and Markdown."""

import re

# Control characters but tab and newline, line separators, bidi overrides, and what XML cannot carry.
# The page's script reads this pattern too, so it keeps to syntax that JavaScript shares.
HIDDEN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]"

_HIDDEN = re.compile(HIDDEN)
_UNFIT_FOR_A_LINE = re.compile(rf"{HIDDEN}|[\t\n\ud800-\udfff]")
# Runners read `::name::` at the start of a line, and `##[`, `##vso[` or `##teamcity[` anywhere in it.
_WORKFLOW_COMMAND = re.compile(r"^\s*(?=::)|##[a-z]*(?=\[)", re.IGNORECASE)
# Markup, and what GitHub turns into a link, a mention, a reference, an emoji or a formula.
_ACTIVE_WORD = re.compile(r"[\\`*_~\[\]<>|@#&]|://|www\.|gh-\d|:[\w+-]+:|\$(?!\d)", re.IGNORECASE)
_BLOCK_MARKER = re.compile(r"[-+=:]+|\d+[.)]")
_WEB_ADDRESS = re.compile(r"https?://[\w.~:/?#@!$&()*+,;=%\[\]-]{1,2000}", re.ASCII)


def is_web_address(text: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(text))


def visible(text: str) -> str:
    """Text of any number of lines, with hidden characters spelled out as in `\\x1b`."""
    return _HIDDEN.sub(_spelled_out, text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return _UNFIT_FOR_A_LINE.sub(_spelled_out, text)


def literal(text: str) -> str:
    """One line that neither a terminal nor a CI runner takes for a command."""
    return _WORKFLOW_COMMAND.sub(r"\g<0>\\", one_line(text))


def spreadsheet_cell(text: str) -> str:
    """A spreadsheet would take some first characters for the start of a formula."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )


def markdown_line(text: str) -> str:
    """One line of Markdown. Active words go into code spans: a backslash does not stop a mention."""
    words = one_line(text).split()
    return " ".join(
        _code_span(word) if _ACTIVE_WORD.search(word) or (not at and _BLOCK_MARKER.fullmatch(word)) else word
        for at, word in enumerate(words)
    )


def markdown_cell(text: str) -> str:
    return markdown_line(text).replace("|", "\\|")


def markdown_block(text: str) -> str:
    fence = _backticks_around(text, at_least=3)
    return f"{fence}text\n{visible(text)}\n{fence}"


def _code_span(word: str) -> str:
    fence = _backticks_around(word, at_least=1)
    return f"{fence} {word} {fence}" if "`" in word else f"{fence}{word}{fence}"


def _backticks_around(text: str, at_least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(at_least, longest + 1)


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
