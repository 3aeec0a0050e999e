"""What the baseline's process is asked to run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from gatewright.core.text import map_text
from gatewright.core.trial import CANDIDATE
from gatewright.experiment.snapshot.checkout import Snapshot
from gatewright.files.yaml import load_yaml
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section

_HOW_IT_RUNS = frozenset({"http", "start", "command", "mcp", "env", "headers"})


@dataclass(frozen=True)
class Order:
    """`file` is the suite in the snapshot, and `name` what errors call it. `ports` are old and new."""

    snapshot: Snapshot
    file: Path
    name: str
    offline: bool
    timeout: float
    redact: list[str]
    ports: tuple[int, int] | None = None

    def candidate(self, environment: Environment) -> Section:
        """The rest of that suite plays no part, and need not be valid today."""
        document = load_yaml(self.file)
        document.name = self.name
        suite = Section(document.data, document, self.file.parent, environment)
        if not isinstance(suite.raw, dict) or suite.raw.get(CANDIDATE) is None:
            raise suite.error("the suite has no `candidate` at this commit", "Name a commit at which it has.")
        return suite[CANDIDATE]

    def adapted(self, section: Section) -> Section | None:
        """The target on its new port, and with the hook on any PYTHONPATH that it sets. None if as it is."""
        written = str(section.raw)
        if not self.ports and "PYTHONPATH" not in written:
            return None
        if self.ports:
            for name in set(re.findall(r"\$\{?(\w+)", written)).intersection(os.environ):
                os.environ[name] = self._on_new_port(os.environ[name])
            os.environ["PORT"] = str(self.ports[1])
        hook = f"{self.snapshot.hook}{os.pathsep}"

        def adapt(text: str) -> str:
            return self._on_new_port(text).replace("PYTHONPATH=", f"PYTHONPATH={hook}")

        raw = dict(section.raw)
        for key in _HOW_IT_RUNS.intersection(raw):
            raw[key] = map_text(_typed(section[key]), adapt)
        if "PYTHONPATH" in raw.get("env", ()):
            raw["env"]["PYTHONPATH"] = f"{hook}{raw['env']['PYTHONPATH']}"
        return Section.of(raw, section.where, section.folder, section.environment)

    def _on_new_port(self, text: str) -> str:
        return (
            re.sub(rf"(?<![\w.]){self.ports[0]}(?![\w.])", str(self.ports[1]), text) if self.ports else text
        )


def _typed(section: Section) -> object:
    if isinstance(section.raw, dict):
        return {key: _typed(section[key]) for key in section.raw}
    if isinstance(section.raw, list):
        return [_typed(item) for item in section]
    typed = section.as_typed().raw
    return str(typed) if type(typed) is int else typed
