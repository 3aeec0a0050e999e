"""What a page says is CURRENT names source files that exist."""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from gatewright.ci.docs.markdown import plain
from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding
from gatewright.ci.docs.tree import Tree

_MARK = re.compile(r"(?<![\w-])(CURRENT|PLANNED|PROPOSED|TARGET|FUTURE|DEPRECATED|REMOVED)(?![\w-])")
_ONLY_A_MARK = re.compile(r"\W*(?:(?i:status)\W+)?[A-Z]+\W*")
# With what may follow a path: `:12`, `:function`, `::test` or `#L12`.
_PATH = re.compile(r"((?:[\w.@+-]+/)*[\w.@+\[\]-]*)(?:[:#][\w:.#()-]+)?")
_SOURCE_FILE = re.compile(
    r".*\w\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|swift|[ch](?:pp)?|sh|sql|proto|tf|vue|svelte|s?css"
    r"|html|md|ya?ml|toml|jsonl?)"
)
_PATH_IN_PROSE = re.compile(r"(?<![^\s(])[\w.-]+(?:/[\w.-]+)+(?<!\.)")
_PRODUCT = re.compile(r"[A-Z]\w+\.js")


def false_claims(page: Page, tree: Tree) -> Iterator[Finding]:
    for token in _claimed(page):
        in_code = token.type == "code_inline"
        for written in [token.content] if in_code else _PATH_IN_PROSE.findall(token.content):
            name = path[1] if (path := _PATH.fullmatch(written)) else ""
            if not (_is_path(name, tree) if in_code else _is_source_file(name)):
                continue
            if not (tree.has(tree.root / name) or tree.has(page.path.parent / name) or tree.has_ending(name)):
                yield page.finding(
                    token.meta["line"], "claim", f"{name} is marked CURRENT and does not exist"
                )


def _is_source_file(name: str) -> bool:
    return bool(_SOURCE_FILE.fullmatch(name)) and not _PRODUCT.fullmatch(name.rpartition("/")[2])


def _is_path(name: str, tree: Tree) -> bool:
    """Unlike `application/json` or `openai/gpt-5`."""
    top, slash, _ = name.partition("/")
    return _is_source_file(name) or name.endswith("/") or (bool(slash) and tree.has(tree.root / top))


def _claimed(page: Page) -> Iterator[Token]:
    """A mark covers its statement and the list below it; in a heading, or alone, the section."""
    section_marks: dict[int, str] = {}
    outer_marks: dict[int, str] = {}
    level = 0
    for opener, blocks in _statements(page):
        text = " ".join(map(plain, blocks))
        marks = _MARK.findall(text)
        outer_marks = {depth: mark for depth, mark in outer_marks.items() if depth < opener.level}
        if opener.type == "heading_open":
            level = int(opener.tag[1])
            section_marks = {depth: mark for depth, mark in section_marks.items() if depth < level}
        if marks and (opener.type == "heading_open" or (not opener.level and _ONLY_A_MARK.fullmatch(text))):
            section_marks[level] = marks[0]
        elif marks and (opener.level or text.endswith(":")):
            outer_marks[opener.level] = marks[0]
        mark = next(iter([*marks, *reversed(outer_marks.values()), *reversed(section_marks.values())]), "")
        for token in (token for block in blocks for token in block.children or ()):
            if token.type in ("text", "code_inline"):
                mark = next(reversed(_MARK.findall(token.content)), mark)
                if mark == "CURRENT":
                    yield token


def _statements(page: Page) -> list[tuple[Token, list[Token]]]:
    """Headings, paragraphs and rows of tables."""
    statements: list[tuple[Token, list[Token]]] = []
    for block in page.blocks:
        if block.type in ("heading_open", "paragraph_open", "tr_open"):
            statements.append((block, []))
        elif block.type == "inline":
            statements[-1][1].append(block)
    return statements
