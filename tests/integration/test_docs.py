"""`gatewright docs`: each fault at its line, and silence about what only looks like one."""

import json
import sys
from pathlib import Path

import pytest

from gatewright.ci.docs import check_docs
from gatewright.ci.docs.page import slugs

TOKEN = "ghp_" + "aB3dE6gH9" * 4


def found(path="."):
    return [(each.file, each.line, each.check) for each in check_docs(Path(path)).findings]


def marked(page, check):
    """Where the lines that end in BAD are."""
    lines = enumerate(page.read_text().splitlines(), 1)
    return [(page.name, number, check) for number, line in lines if "BAD" in line]


def test_slugs_are_githubs():
    headings = ["A", "A", "A-1", "A", "Größe & Maß", "日本語、です", "🚀 Go!", "a_b.c (d)", "x²", "हिन्दी"]
    assert slugs(headings) == [
        "a",
        "a-1",
        "a-1-1",
        "a-2",
        "größe--maß",
        "日本語です",
        "-go",
        "a_bc-d",
        "x",
        "हिन्दी",
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_links(repository, project, ending):
    project.write("docs/My Page.md", "Title\n=====\n")
    page = project.write(
        "a.md",
        """
        ---
        title: "[x](gone.md)"
        ---
        [a](docs/My%20Page.md#title) [b](</docs/My Page.md>) [c](docs/) [d](https://example.com/x) [e](#top)
        `[in code](gone.md)
        over two lines` and [a link
        over two](docs) rows[i][j] [1][2] [tab](../../issues) note[^1] <!-- [x](gone.md) -->
        [x](gone.md) BAD
        ![x](gone.png) BAD
        [x](docs/my%20page.md) BAD
        [x](../outside.md) BAD
        [one][defined] and
        [two][undefined] BAD

        | a |
        |---|
        | [x](/gone.md) BAD |

        <p>
          <img src="gone.svg" alt="BAD">
        </p>

        ```md
        [x](gone.md)
        ```

            [x](gone.md)

        [^1]: word

        [defined]: gone.md "BAD"
        """,
    )
    page.write_bytes(b"\xef\xbb\xbf" + page.read_bytes().replace(b"\n", ending.encode()))
    assert found() == marked(page, "link")


def test_anchors(project):
    page = project.write(
        "a.md",
        """
        # The `run()` *command*
        ## Über [uns](a.md)
        ## Über uns
        <a name="Old_Name"></a>

        <h2 align="center">In HTML</h2>

        ```
        # Comment
        ```
        [a](#the-run-command) [b](#%C3%BCber-uns) [c](a.md#über-uns-1) [d](#Old_Name) [e](#in-html)
        [x](#über-uns-2) BAD
        [x](a.md#comment) BAD
        """,
    )
    assert found() == marked(page, "anchor")


def test_ids_are_defined_once(project):
    project.write("a.md", "## REQ-1: Log in\n- [ ] T001 Build it\n- GPT-4: a model\n")
    page = project.write(
        "b.md",
        """
        - REQ-1 is met by T001.
        - [REQ-1](a.md): a link
        - GPT-4: a model
        - **REQ-1** BAD
        - [x] T001 BAD

        | ID | what |
        |---|---|
        | AUTH-001 | REQ-1 |
        | AUTH-001 | BAD |
        """,
    )
    for feature in ("one", "two"):
        project.write(f"{feature}/spec.md", "- FR-001: its own series\n")
    assert found() == marked(page, "id")


def test_current_claims(project):
    project.write("src/app.py", "")
    page = project.write(
        "a.md",
        """
        CURRENT: `src/app.py:12`, `app.py` and `src/` take `application/json` from Node.js, and
        `src/gone.py` too. BAD

        `src/unmarked.py` is not CURRENTLY claimed.

        | `src/gone` | CURRENT BAD |
        |---|---|
        | `src/next.py` | PLANNED |

        ## Storage (CURRENT)
        - It is in src/store.py. BAD
        - PLANNED: `src/cache.py`
        ## Later
        `src/later.py`
        """,
    )
    assert found() == marked(page, "claim")


def test_secrets_are_found_and_never_shown(repository, project):
    repository.pipeline(docs={"private": ["corp.internal"], "exclude": ["vendor"]})
    project.write("vendor/a.md", TOKEN)
    project.write(
        "a.md",
        f"""
        `OPENAI_API_KEY=sk-your-key-goes-here-123` postgres://app:password@db /home/user/app
        [x]({TOKEN}.md)
        ```
        DB_PASSWORD={TOKEN[4:]}\t
        ```
        /Users/mkowalski/app
        wiki.CORP.internal
        """,
    )
    expected = [(2, "link"), (2, "secret"), (4, "secret"), (4, "whitespace"), (6, "private"), (7, "private")]
    assert [each[1:] for each in found()] == expected
    plain, as_json = project.cli("docs", out=False), project.cli("docs", "--json", out=False)
    assert (plain.code, len(json.loads(as_json.printed)["findings"])) == (1, len(expected))
    assert "a.md:4: secret:" in plain.printed
    for private in (TOKEN[4:], "mkowalski", "corp.internal"):
        assert private.lower() not in (plain.printed + as_json.printed).lower()


def test_whitespace_counts_in_changed_lines_only(repository, project):
    repository.commit({"old.md": "old \n"})
    repository.commit({"old.md": "old \nnew \n"})
    project.write("né w.md", "Heading\n=======\nbreak  \nline\n<b> \n")
    assert found() == [("né w.md", 5, "whitespace"), ("old.md", 2, "whitespace")]
    assert repository.git("status", "--short").startswith("??")


def test_mermaid(project, monkeypatch):
    project.write("a.md", "```mermaid\nflowchart LR\nA-->B\n```\n\n```mermaid\nflowchart LR\nA-->[[B\n```\n")
    assert found() == [("a.md", 6, "mermaid")]

    monkeypatch.setitem(sys.modules, "mermaidx", None)
    report = check_docs(Path())
    assert (report.exit_code, list(report.not_run)) == (0, ["mermaid", "whitespace"])
    assert "mermaid: not run" in report.lines()[0]


def test_bad_input(project):
    (project.folder / "a.md").write_text("é", "utf-16")
    project.write("b.md", "<div>\n<![bad\n</div>\n\n[x](%00) [y](a.md/b) " + "[" * 5000)
    assert {each[::2] for each in found()} == {("a.md", "file"), ("b.md", "link")}
    assert project.cli("docs", "gone", out=False).code == 2
