import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from gatewright.ci.evaluations import Evaluated, exit_code_of
from gatewright.ci.github.announcing import COMMENT_BYTES, page
from gatewright.ci.github.api import GitHub
from gatewright.ci.github.origin import source_in
from gatewright.ci.github.variables import variables_of
from gatewright.core.errors import EvidenceError
from tests.support.github import HEAD, HOME, TOKEN

GIT = {"vcs_info": {"vcs": "git", "commit_id": HEAD}}


@pytest.mark.parametrize(
    ("record", "source"),
    [
        (GIT | {"url": "https://ana:pw@git.example/a/b.git"}, f"git+https://git.example/a/b.git@{HEAD}"),
        (GIT | {"url": "ssh://git@git.example/a/b"}, f"git+ssh://git@git.example/a/b@{HEAD}"),
        (GIT | {"url": "file:///home/ana/gatewright"}, None),
        ({"url": "file:///home/ana/gatewright", "dir_info": {"editable": True}}, None),
        ({}, None),
    ],
)
def test_the_source_is_a_commit_that_a_runner_can_reach(record, source):
    assert source_in(json.dumps(record)) == source


def test_a_suites_variables_are_found():
    suite = {
        "baseline": {"model": "openai/a", "fallback": ["anthropic/b"]},
        "candidate": {"http": "${APP_URL}/x?$${TYPED}&${GITHUB_SHA}"},
        "checks": [{"judge": "Kind?", "model": "gemini/c", "api_key_env": "JUDGE_KEY"}],
    }
    assert variables_of(suite) == {"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "APP_URL", "JUDGE_KEY"}


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 3, 4]), st.integers(0, 15_000)), max_size=50))
def test_a_comment_fits_and_leads_with_a_failure(runs):
    evaluated = [Evaluated("界" * 200, "X", code, f"exit {code} " + "界" * size) for code, size in runs]
    text = page(evaluated, HEAD, COMMENT_BYTES)
    assert len(text.encode()) <= COMMENT_BYTES
    assert bool(exit_code_of(evaluated)) == any(code for code, _ in runs)
    if exit_code_of(evaluated) and len(runs) > 1:
        assert not text.splitlines()[2].endswith("| 0 |")


def test_the_token_follows_no_redirect_and_is_never_quoted(serve):
    elsewhere = serve()
    moved = serve(
        lambda _: web.json_response({"message": TOKEN}, status=301, headers={"Location": elsewhere.url})
    )
    with pytest.raises(EvidenceError, match="HTTP 301") as raised:
        GitHub(moved.url, HOME, TOKEN).call("GET", "/issues", list)
    assert not elsewhere.seen
    assert TOKEN not in str(raised.value)


def test_an_outage_is_an_error_of_ours(closed_url):
    with pytest.raises(EvidenceError, match="cannot be reached"):
        GitHub(closed_url, HOME, TOKEN).call("GET", "/issues", list)
