"""examples/monorepo, with its real runners and the system's Chromium."""

import os
import shutil
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.support.local_llm import CACHE
from tests.support.parts import require

EXAMPLE = Path(__file__).parents[2] / "examples" / "monorepo"
PACKAGES = CACHE / "monorepo"


@pytest.fixture
def monorepo(repository, monkeypatch):
    require((PACKAGES / "ready").exists(), "the monorepo's packages are missing: see .ci/parts/monorepo.sh")
    require(shutil.which("chromium"), "chromium is not on PATH")
    shutil.copytree(
        EXAMPLE, repository.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules")
    )
    (repository.folder / "node_modules").symlink_to(PACKAGES / "node_modules")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{PACKAGES}/node/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(PACKAGES / "playwright"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    repository.commit()
    repository.git("tag", "deploy-1")
    return repository


def after_changing(monorepo, name, old, new):
    """Gives the run, each step's passed tests, and the services whose runners left a report."""
    monorepo.commit({name: (monorepo.folder / name).read_text().replace(old, new)})
    ran = monorepo.project.cli("test", "--changed")
    steps = {f"{s['service']}.{s['layer']}": s["tests"] and s["tests"]["passed"] for s in ran.result["steps"]}
    reports = [file for file in monorepo.folder.glob("[!n]*/**/junit.xml") if file.parent != ran.out]
    return ran, steps, {file.parent.name for file in reports}


def test_a_change_to_a_leaf_runs_it_alone(monorepo):
    ran, steps, reporters = after_changing(monorepo, "reports/sales.py", "totals", "sums")
    assert (ran.code, steps, reporters) == (0, {"reports.unit": 1}, {"reports"}), ran.printed


def test_a_change_to_a_library_runs_all_that_need_it(monorepo):
    ran, steps, reporters = after_changing(monorepo, "packages/money/money.js", "percent", "rate")
    assert steps == {"web.build": None, "money.unit": 2, "api.unit": 2, "api.integration": 1, "web.e2e": 1}, (
        ran.printed
    )
    assert (ran.code, ran.result["clean"], reporters) == (0, True, {"money", "api", "web"})
    assert "SF:packages/money/money.js" in (ran.out / "coverage.lcov").read_text()


def test_a_failure_in_the_browser_keeps_its_screenshot_video_and_trace(monorepo):
    ran, steps, reporters = after_changing(monorepo, "web/page.html", "${cups.value}", "1")
    assert (ran.code, steps, reporters) == (1, {"web.build": None, "web.e2e": 0}, {"web"}), ran.printed
    kept = {Path(name).suffix: ran.out / name for name in ran.result["steps"][1]["artifacts"]}
    assert kept[".png"].read_bytes().startswith(b"\x89PNG")
    assert kept[".webm"].read_bytes().startswith(b"\x1aE\xdf\xa3")
    with ZipFile(kept[".zip"]) as trace:
        assert b"$4.50" in map(trace.read, trace.namelist())


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (EXAMPLE / "package-lock.json").read_text()
