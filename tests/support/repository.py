"""A git repository in the project's folder."""

import json
import os
import subprocess

import pytest

_CI_VARIABLES = ("GITHUB_", "GITLAB_", "CI_")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


class Repository:
    def __init__(self, project):
        self.project, self.folder = project, project.folder
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def pipeline(self, **settings):
        self.project.write("gatewright.ci.yaml", json.dumps(settings, indent=1))

    def commit(self, files=None, message="Change"):
        """`files` gives the text of each, or None to delete it. Returns the commit's id."""
        for name, text in (files or {}).items():
            (self.folder / name).unlink() if text is None else self.project.write(name, text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(project, monkeypatch):
    """As on a developer's machine, wherever the tests run."""
    for name in [name for name in os.environ if name.startswith(_CI_VARIABLES)]:
        monkeypatch.delenv(name)
    return Repository(project)
