"""Which cases a suite, or a file named on the command line, stands for."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.datasets import Columns, Dataset, dataset_from, inline_dataset, load_dataset
from gatewright.files.faults import OnFault, refuse
from gatewright.files.records import YAML
from gatewright.files.text import shown
from gatewright.files.yaml import load_yaml
from gatewright.suite.environment import Environment
from gatewright.suite.location import DEFAULT_SUITE, suite_at
from gatewright.suite.settings import DatasetSettings, HostedDatasetSettings, Suite


def open_dataset(suite: Suite, on_fault: OnFault = refuse) -> Dataset:
    if file := dataset_file(suite):
        return load_dataset(file, _columns(suite), on_fault)
    section = suite.section["dataset"]
    if hosted := hosted_dataset(suite):
        from gatewright.hosted.client import Client
        from gatewright.hosted.datasets import read_dataset

        return read_dataset(
            Client(suite.environment, section.where), hosted.langfuse, hosted.version, on_fault
        )
    if suite.document:
        return inline_dataset(suite.document, section.keys, on_fault)
    return dataset_from(section.raw)


def hosted_dataset(suite: Suite) -> HostedDatasetSettings | None:
    section = suite.section["dataset"]
    # A `version` without a `path` is here so that a misspelt `langfuse` gets the right hint.
    keys = section.raw.keys() if isinstance(section.raw, dict) else set()
    hosted = "langfuse" in keys or ("version" in keys and "path" not in keys)
    return section.parse(HostedDatasetSettings) if hosted else None


def is_out_of_reach(suite: Suite) -> bool:
    """Whether the cases are hosted, and the suite is being validated without the keys to them."""
    if not hosted_dataset(suite):
        return False
    from gatewright.hosted.connection import Connection

    return not Connection.from_environment(suite.environment, suite.section["dataset"].where).headers


def dataset_file(suite: Suite) -> Path | None:
    """None if the suite lists its cases itself, or they are hosted."""
    section = suite.section["dataset"]
    if hosted_dataset(suite):
        return None
    if isinstance(section.raw, dict):
        section.parse(DatasetSettings)
        return section["path"].path()
    return section.path() if isinstance(section.raw, str | PathLike) else None


def folders_up(folder: Path) -> list[Path]:
    """This folder and those above it, as far as the root of its repository."""
    folders = [folder.resolve(), *folder.resolve().parents]
    root = next((at for at, each in enumerate(folders) if (each / ".git").exists()), len(folders))
    return folders[: root + 1]


@dataclass(frozen=True)
class Source:
    """A dataset, with the suite that says how to read it if there is one."""

    file: Path | None
    suite: Suite | None = None
    environment: Environment = field(default_factory=Environment)

    @classmethod
    def find(cls, path: Path, suite_path: Path | None = None) -> "Source":
        """`path` is a dataset, a suite, or a suite's folder."""
        if path.is_dir() or path.name == DEFAULT_SUITE.name or _holds_settings(path):
            return cls._of(suite_path or path)
        if suite_path is None:
            return cls._naming(path) or cls(path)
        source = cls._of(suite_path)
        if not source._reads(path):
            problem = f"this suite's dataset is not {shown(path)}"
            raise InputError(shown(suite_path), problem, "Name the suite that uses it, or leave out --suite.")
        return source

    def open(self, on_fault: OnFault = refuse) -> Dataset:
        if self.suite:
            return open_dataset(self.suite, on_fault)
        return load_dataset(self.own_file(), Columns(), on_fault)

    def redactor(self) -> Redactor:
        """Knows what a run would: the suite's `redact`, and the variables and keys in its settings."""
        if self.suite:
            self.suite.section.value()
        return self.environment.redactor()

    def own_file(self) -> Path:
        if self.file is None:
            where = self.suite.section["dataset"].where if self.suite else ""
            if self.suite and hosted_dataset(self.suite):
                fix = "Copy them to one with `gatewright dataset pull`."
                raise InputError(where, "the cases are in Langfuse, and this needs a file", fix)
            fix = "Move the list to a file such as cases.yaml, and write `dataset: cases.yaml`."
            raise InputError(where, "the cases are inside the suite, and this needs a file of their own", fix)
        return self.file

    @classmethod
    def _of(cls, path: Path) -> "Source":
        suite = Suite.load(suite_at(path), Environment(offline=True))
        return cls(dataset_file(suite), suite, suite.environment)

    @classmethod
    def _naming(cls, file: Path) -> "Source | None":
        """The nearest suite that reads this file: beside it, above it, here, or in a sibling folder."""
        folder = file.parent.resolve()
        nearby = [
            *(each / DEFAULT_SUITE for each in (*folders_up(folder), Path())),
            *sorted(each for suffix in YAML for each in folder.glob(f"*{suffix}")),
            *sorted(folder.parent.glob(f"*/{DEFAULT_SUITE}")),
        ]
        for path in nearby:
            try:
                if path.is_file() and not path.samefile(file) and (source := cls._of(path))._reads(file):
                    return source
            except (InputError, OSError):
                continue  # Not a suite, or not one that was asked about.
        return None

    def _reads(self, file: Path) -> bool:
        return self.file is not None and self.file.resolve() == file.resolve()


def _columns(suite: Suite) -> Columns:
    section = suite.section["dataset"]
    if not isinstance(section.raw, dict):
        return Columns()
    given = section.parse(DatasetSettings)
    return Columns(given.input, given.expected, given.id, given.sheet)


def _holds_settings(path: Path) -> bool:
    if path.suffix.lower() not in YAML:
        return False
    data = load_yaml(path).data
    return isinstance(data, dict) and bool({"dataset", "candidate"} & set(data))
