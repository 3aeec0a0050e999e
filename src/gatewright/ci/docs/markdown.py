"""GitHub's Markdown as tokens, of which those inside a paragraph also know their line."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from gatewright.suite.allowance import Deadline

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?=[\w\"'#]).*?\n---[ \t]*$", re.DOTALL | re.MULTILINE)
# Neither `rows[i][j]`, `[a-z][0-9]` nor the citations `[1][2]`.
_REFERENCE = re.compile(r"(?<![\w\])])\[(?![\d^]|\w-\w)[^\[\]]{2,200}\]\[(?!\w-\w)(\w[\w -]{1,100})\]")
_Rule = Callable[[StateInline, bool], bool]


def parse(text: str, deadline: Deadline) -> tuple[list[Token], dict[str, Any]]:
    """The blocks, and the definitions of reference links. Lines count from 1, in each token's `meta`."""
    found: dict[str, Any] = {"deadline": deadline}
    body = _FRONT_MATTER.sub(lambda matter: "\n" * matter[0].count("\n"), text)
    blocks, line = _parser().parse(body, found), 1
    for block in blocks:
        line = block.meta["line"] = block.map[0] + 1 if block.map else line
        breaks = [each.start() for each in re.finditer("\n", block.content)]
        offset = 0
        for token in block.children or ():
            offset = token.meta.get("offset", offset)
            token.meta["line"] = line + bisect_left(breaks, offset)
            offset += token.type in ("softbreak", "hardbreak")
    return blocks, found.get("references", {})


def plain(block: Token) -> str:
    """The text that a reader sees."""
    return "".join(
        "\n" if token.type == "softbreak" else token.content
        for token in block.children or ()
        if token.type in ("text", "code_inline", "softbreak")
    )


@cache
def _parser() -> MarkdownIt:
    options = {"store_labels": True, "maxNesting": 100}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    for name, rule in (
        ("link", rules_inline.link),
        ("image", rules_inline.image),
        ("html_inline", rules_inline.html_inline),
        ("backticks", rules_inline.backtick),
        ("newline", rules_inline.newline),
    ):
        parser.inline.ruler.at(name, _placed(rule))
    parser.inline.ruler.before("text", "in_time", _in_time)
    parser.inline.ruler.after("link", "undefined_reference", _placed(_undefined_reference))
    return parser


def _in_time(state: StateInline, silent: bool) -> bool:
    """Thousands of open brackets or tags in one paragraph take the parser minutes."""
    state.env["deadline"].left()
    return False


def _placed(rule: _Rule) -> _Rule:
    """The parser keeps no positions inside a block, and a line may end within code or a link."""

    def placing(state: StateInline, silent: bool) -> bool:
        offset, before = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if first := next((token for token in state.tokens[before:] if token.type != "text"), None):
            first.meta["offset"] = offset
        return matched

    return placing


def _undefined_reference(state: StateInline, silent: bool) -> bool:
    """Marks a `[text][label]` that the rule for links has turned down. It stays text."""
    if not silent and (reference := _REFERENCE.match(state.src, state.pos, state.posMax)):
        state.push("undefined_reference", "", 0).content = reference[1]
    return False
