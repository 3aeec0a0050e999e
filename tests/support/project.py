"""A user's folder with a suite in it, run in this process or through the command line."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import pytest

from gatewright.experiment.run import Experiment, RunOptions

GATEWRIGHT = str(Path(sys.executable).with_name("gatewright"))


def echo_cases(number):
    """Cases that an app gets right by repeating its input."""
    return [{"id": f"c{index}", "input": f"q{index}", "expected": f"q{index}"} for index in range(number)]


@dataclass
class Ran:
    """What a run left behind. `printed` is all that the command line wrote."""

    code: int
    out: Path
    printed: str = ""

    @cached_property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @cached_property
    def manifest(self):
        return json.loads((self.out / "manifest.json").read_text())

    @cached_property
    def trials(self):
        return [json.loads(line) for line in (self.out / "trials.jsonl").read_text().splitlines()]

    @property
    def trial(self):
        (only,) = self.trials
        return only

    @property
    def reason(self):
        return self.result["reasons"][0]

    @property
    def scores(self):
        return {(trial["case_id"], trial["arm"], trial["repeat"]): trial["scores"] for trial in self.trials}

    def gate(self, name):
        return next(gate for gate in self.result["gates"] if gate["name"] == name)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self._outs = (folder / f"out{number}" for number in count())

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        # Python takes the bytecode of a file of the same size and second for this one's.
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def jsonl(self, name, rows):
        return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))

    def suite(self, cases=1, **settings):
        """Writes gatewright.yaml. `cases` is a list, or a number of echo cases."""
        self.jsonl("cases.jsonl", echo_cases(cases) if isinstance(cases, int) else cases)
        self.write(
            "gatewright.yaml",
            json.dumps({"dataset": "cases.jsonl", "checks": ["equals"]} | settings, indent=1),
        )
        return self

    def run(self, **options):
        """In this process, which is quick. Use `cli` for what a process shows: output, signals, imports."""
        out = options.pop("out", None) or next(self._outs)
        outcome = Experiment.of_file(self.folder / "gatewright.yaml", RunOptions(out=out, **options)).run()
        return Ran(outcome.result.exit_code, out)

    def start(self, *arguments, env=None, **popen):
        command = [GATEWRIGHT, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | (env or {}), **pipes | popen)

    def cli(self, *arguments, env=None, out=True):
        """Runs a command, by default with a fresh `--out`."""
        folder = next(self._outs)
        with self.start(*arguments, *(["--out", folder] if out else []), env=env) as process:
            try:
                printed = process.communicate(timeout=120)[0]
            finally:
                process.kill()
        assert "Traceback" not in printed, printed[-1500:]
        return Ran(process.returncode, folder, printed)


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("GATEWRIGHT_DB", "OPENAI_API_KEY", "OPENAI_BASE_URL", "GITHUB_ACTIONS", "GITLAB_CI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
