"""A newcomer's first minute, in an environment that holds only what the package declares."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.parts import require

CHECKOUT = Path(__file__).parents[2]
ARTIFACTS = {"result.json", "trials.jsonl", "report.md", "report.html", "junit.xml", "manifest.json"}


def succeed(*command, cwd=None):
    finished = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def wheel(folder):
    succeed(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    [built] = folder.glob("*.whl")
    return built


def git_url(_folder):
    require(shutil.which("git") and (CHECKOUT / ".git").exists(), "this is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One environment for both sources, so that the dependencies are installed once."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    return folder / "bin"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_init_and_run_work_outside_the_checkout(source, programs, tmp_path_factory):
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    package = source(tmp_path_factory.mktemp("dist"))
    succeed(*pip, "uninstall", "--yes", "gatewright")
    succeed(*pip, "install", "--no-compile", "--constraint", CHECKOUT / "constraints.txt", package)
    project = tmp_path_factory.mktemp("project")

    succeed(programs / "gatewright", "init", cwd=project)
    succeed(programs / "gatewright", "run", cwd=project)

    [result] = project.glob(".gatewright/**/result.json")
    assert json.loads(result.read_text())["status"] == "COMPLETE"
    assert {path.name for path in result.parent.iterdir()} >= ARTIFACTS
