"""All that a worker needs to build the same targets as the coordinator has."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gatewright.cluster.files import Files, digested_files, moved, places_of
from gatewright.cluster.variables import variables_of
from gatewright.core.errors import EvidenceError
from gatewright.remote.worker import no_earlier_run
from gatewright.suite.environment import Environment
from gatewright.suite.patterns import compile_mask
from gatewright.suite.section import Keys, Section
from gatewright.suite.settings import Suite
from gatewright.targets import Host, Target, build_target


class Arm:
    """A target's section, cut loose from the rest of the suite, whose checks run here."""

    def __init__(self, target: Target) -> None:
        section = target.section
        self._raw, self._keys, self._folder = section.raw, section.keys, section.folder.resolve()
        self._places = {part.keys: part.where for part in _parts(section)}
        self._typed = {part.keys: part.as_typed().raw for part in _parts(section)}
        self._manifest = target.manifest

    def where(self, keys: Sequence[str | int]) -> str:
        return self._places.get(tuple(keys)) or self._places[self._keys]

    def typed(self, keys: Sequence[str | int]) -> Any:
        return self._typed[tuple(keys)]

    def build(self, root: Path, host: Host) -> Target:
        (folder := moved(self._folder, root)).mkdir(parents=True, exist_ok=True)
        target = build_target(Section(self._raw, self, folder, host.environment, self._keys), host)
        if target.manifest["digest"] != self._manifest["digest"]:
            differing = target.manifest["contents"].items() ^ self._manifest["contents"].items()
            names = ", ".join(sorted({name for name, _ in differing})[:5]) or "its settings"
            fix = "Use paths relative to the suite, and change no file while a run starts."
            raise EvidenceError(self.where(()), f"the target is another version there, in {names}", fix)
        return target


@dataclass(frozen=True)
class Parcel:
    """`variables` hold secrets. They travel beside the rest, which Ray may keep in its object store."""

    setup: "Setup"
    variables: dict[str, str | None]


@dataclass(frozen=True)
class Setup:
    arms: dict[str, Arm]
    files: Files
    working_folder: Path
    import_paths: list[Path]
    timeout: float
    has_users: bool
    redact: list[str]

    def unpack(self, root: Path, environment: Environment) -> dict[str, Target]:
        """Takes this process over, which is the run's alone."""
        self.files.unpack(root)
        moved(self.working_folder, root).mkdir(parents=True, exist_ok=True)
        os.chdir(moved(self.working_folder, root))
        sys.path[:0] = [str(moved(path, root)) for path in self.import_paths]
        # A target cuts a long log short, and half a match could not be redacted afterwards.
        environment.patterns += map(compile_mask, Section.of(self.redact, "redact", root))
        host = Host(environment, no_earlier_run, has_users=self.has_users)
        return {name: arm.build(root, host) for name, arm in self.arms.items()}


def pack(arms: dict[str, Target], suite: Suite, host: Host) -> Parcel:
    setup = Setup(
        {name: Arm(target) for name, target in arms.items()},
        Files.of(place for target in arms.values() for place in places_of(target)),
        Path.cwd(),
        _import_paths(list(arms.values())),
        suite.settings.timeout,
        host.has_users,
        [str(pattern.value()) for pattern in suite.section["redact"]],
    )
    return Parcel(setup, {name: value for arm in arms.values() for name, value in variables_of(arm).items()})


def _import_paths(targets: list[Target]) -> list[Path]:
    """Where the project's own packages are found by way of PYTHONPATH or an editable install."""
    sources = [file for target in targets for file in digested_files(target) if file.suffix == ".py"]
    found_anyway = {path for each in targets for path in (each.code_root, each.section.folder.resolve())}
    paths = [path for entry in sys.path if (path := Path(entry).resolve()) not in found_anyway]
    return [path for path in paths if any(source.is_relative_to(path) for source in sources)]


def _parts(section: Section) -> Iterator[Section]:
    yield section
    raw = section.raw
    keys: Keys = tuple(raw if isinstance(raw, dict) else range(len(raw)) if isinstance(raw, list) else ())
    for key in keys:
        yield from _parts(section[key])
