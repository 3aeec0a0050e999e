"""examples/browser in Chromium, in every mode."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gatewright.ci.pipeline import Pipeline
from gatewright.experiment.run import RunOptions
from gatewright.experiment.selectors import SavingSelectorCheck, SelectorCheck
from gatewright.release.journal import State
from gatewright.release.refusal import Refusal
from gatewright.release.requirement import Subject
from gatewright.release.verdicts import RequiredVerdict
from tests.support.parts import require
from tests.support.project import Ran

EXAMPLE = Path(__file__).parents[2] / "examples" / "browser"


class Board:
    def __init__(self, folder, log):
        self._log = log
        with log.open("w") as errors:
            self._process = subprocess.Popen(
                [sys.executable, folder / "board.py"], stdout=subprocess.PIPE, stderr=errors, text=True
            )
        self.url = self._process.stdout.readline().strip()

    @property
    def posts(self):
        return self._log.read_text().count("POST /posts")

    def stop(self):
        with self._process:
            self._process.kill()


@pytest.fixture
def board(repository, monkeypatch, tmp_path_factory):
    require(shutil.which("chromium"), "chromium is not on PATH")
    leftovers = shutil.ignore_patterns(".gatewright", "recording.json")
    shutil.copytree(EXAMPLE, repository.folder, dirs_exist_ok=True, ignore=leftovers)
    repository.pipeline(suites=[{"suite": "gatewright.yaml"}])
    repository.commit({"events.jsonl": (EXAMPLE / "events.jsonl").read_text().splitlines()[0]})
    monkeypatch.setenv("PORT", "0")
    board = Board(repository.folder, tmp_path_factory.mktemp("board") / "log")
    monkeypatch.setenv("BOARD_URL", board.url)
    yield board
    board.stop()


def check_selectors(project, kind=SelectorCheck):
    outcome = kind.of_file(project.folder / "gatewright.yaml", RunOptions()).run()
    return Ran(outcome.result.exit_code, outcome.folder)


def linked_files(ran):
    """By kind: those that both reports link to."""
    links = dict(re.findall(r"\[(screenshot|trace|video)\]\((.+?)\)", (ran.out / "report.md").read_text()))
    assert all(f'href="{path}"' in (ran.out / "report.html").read_text() for path in links.values())
    return {kind: (ran.out / path).read_bytes() for kind, path in links.items()}


def test_every_mode_passes_and_only_live_posts(board, repository, project, monkeypatch):
    def evidence_of(ran):
        assert ran.code == 0, ran.result["reasons"]
        evidence = ran.result["evidence"]
        assert (evidence["commit"], evidence["dirty"]) == (repository.git("rev-parse", "HEAD"), False)
        return evidence["kind"]

    assert (evidence_of(project.run()), board.posts) == ("dry-run", 0)
    monkeypatch.setenv("MODE", "replay")
    assert (evidence_of(project.run(record=True)), board.posts) == ("dry-run", 0)
    monkeypatch.setenv("MODE", "live")
    required = RequiredVerdict(suite="gatewright.yaml", evidence="live")
    release = Subject(Pipeline.load(), repository.git("rev-parse", "HEAD"), [], State(), [], None)
    with pytest.raises(Refusal, match="no live evidence"):
        required.proof(release)
    assert (evidence_of(project.run(live=True)), board.posts) == ("live", 1)
    assert "evidence: live" in required.proof(release)
    board.stop()
    monkeypatch.setenv("MODE", "replay")
    assert evidence_of(project.run()) == "replay"
    checked = project.cli("selectors")
    assert evidence_of(checked) == "fixture"
    assert "Evidence: fixture, at commit" in checked.printed


def test_a_renamed_button_fails_the_selectors_and_the_dry_run(board, project, monkeypatch, serve_site):
    page = project.folder / "pages" / "board.html"
    page.write_text(page.read_text().replace(">Post<", ">Publish<"))
    monkeypatch.setenv("WAIT", "5")

    checked = check_selectors(project, SavingSelectorCheck)
    assert (checked.code, checked.reason) == (1, "1 of 5 selector checks failed.")
    assert 'matches nothing. Nearest: <button> "Publish"' in checked.result["reasons"][1]
    assert linked_files(checked)["screenshot"].startswith(b"\x89PNG")
    saved = (project.folder / "fixtures" / "board.html").read_text()
    assert saved == (EXAMPLE / "fixtures" / "board.html").read_text().replace(">Post<", ">Publish<")
    assert "csrf_token" in saved and not re.search(r"[0-9a-f]{32}", saved)

    ran = project.run()
    assert (ran.code, ran.gate("browser_reliability")["value"], board.posts) == (1, 0, 0)
    assert ran.result["arms"]["candidate"]["browser"]["text_quality"] is None
    assert ran.result["evidence"]["dirty"]
    assert "Post" in ran.trial["error"]
    assert linked_files(ran).keys() == {"screenshot", "trace", "video"}

    client, run = serve_site().client(), f"/runs/{checked.result['run_id']}"
    assert all("Evidence: fixture" in client.get(path).text for path in ("/", run, f"{run}/cases/4"))
    picture = re.search(r'<img src="(.+?)"', client.get(f"{run}/cases/4").text)[1].replace("&amp;", "&")
    assert client.get(picture).content == linked_files(checked)["screenshot"]
    again = project.cli("report", checked.result["run_id"])
    assert linked_files(again) == linked_files(checked)
