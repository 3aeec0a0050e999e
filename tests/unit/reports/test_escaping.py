import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gatewright.reports import literal
from gatewright.reports.escaping import markdown_block, markdown_cell, markdown_line, one_line, visible

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
# Dense in syntax, which text drawn from all of Unicode is not.
SYNTAX = st.text("ab1 \n\r\t`*_~[]()<>|\\#&;:!.-+=@/\x00\x1b")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("plain, [red] and C:\\temp é 日本", "plain, [red] and C:\\temp é 日本"),
        ("std::vector", "std::vector"),
        ("a\n::error::x", "a\\n::error::x"),
        ("::error::x", "\\::error::x"),
        ("  ::add-mask::x", "  \\::add-mask::x"),
        ("see ##[error]x", "see ##\\[error]x"),
        ("###VSO[task.complete]", "###VSO\\[task.complete]"),
        ("\x1b[2J\x9b\r\x00", "\\x1b[2J\\x9b\\r\\x00"),
        ("a\u202eb\u2066", "a\\u202eb\\u2066"),
        ("file\udcff", "file\\udcff"),
    ],
)
def test_literal(text, shown):
    assert literal(text) == shown


@given(
    st.text() | st.lists(st.sampled_from(["#", "##", "[", "vso", ":", "::", " ", "\n", "\xa0"])).map("".join)
)
def test_literal_is_one_inert_line(text):
    line = literal(text)
    assert len(line.splitlines()) <= 1
    assert not any(unicodedata.category(character) == "Cc" for character in line)
    assert not re.search(r"^\s*::|##\[|##vso\[", line)
    assert literal(line) == line


@given(SYNTAX)
def test_a_markdown_line_reads_back_as_its_words(text):
    tokens = MARKDOWN.parse(markdown_line(f"{text} end"))
    assert [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]
    assert {child.type for child in tokens[1].children} <= {"text", "code_inline"}
    assert "".join(child.content for child in tokens[1].children).split() == one_line(f"{text} end").split()


@given(SYNTAX)
def test_a_markdown_cell_stays_in_its_column(text):
    tokens = MARKDOWN.parse(f"| a | b |\n|---|---|\n| {markdown_cell(text)} | last |")
    *_, cell, last = (token for token in tokens if token.type == "inline")
    assert "".join(child.content for child in cell.children).split() == one_line(text).split()
    assert last.content == "last"


@given(SYNTAX)
def test_a_markdown_block_cannot_be_closed_from_inside(text):
    [fence] = MARKDOWN.parse(markdown_block(text))
    assert fence.content == visible(text) + "\n"


@pytest.mark.parametrize(
    "word", ["@someone", "#12", "GH-12", "https://a.b", "www.a.b", "a@b.c", ":tada:", "$x$"]
)
def test_what_github_would_link_is_code(word):
    assert markdown_line(f"see {word} now") == f"see `{word}` now"


@pytest.mark.parametrize("line", ["===", "--", ":-:", "1.", "+"])
def test_a_line_cannot_start_a_block(line):
    assert markdown_line(line) == f"`{line}`"


def test_ordinary_sentences_need_no_escapes():
    sentence = "Quality is down 2.5 points (-4.0 to +1.0): it's 95% sure, at $0.02 a case."
    assert markdown_line(sentence) == sentence
