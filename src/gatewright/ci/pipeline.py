"""`gatewright.ci.yaml`: a repository's services, their tests, and the suites that guard them."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator

from gatewright.ci.docs.settings import DocsSettings
from gatewright.core.digest import digest
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.redaction import Redactor
from gatewright.curation.source import folders_up
from gatewright.files.git import Git
from gatewright.files.text import shown
from gatewright.files.yaml import load_yaml
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section, Settings, Texts

FILE_NAME = "gatewright.ci.yaml"
Layer = Literal["unit", "integration", "system", "e2e"]
LAYERS: tuple[Layer, ...] = get_args(Layer)

Seconds = Annotated[float, Field(gt=0, le=86_400)]
Command = Annotated[str, Field(min_length=1)]


class Requirements(Settings):
    env: Texts = Field(default=[], description="Variables that must be set.")
    tcp: Texts = Field(default=[], description="Each host:port that must accept a connection.")
    commands: Texts = Field(default=[], description="Programs that must be on PATH.")

    @field_validator("tcp")
    @classmethod
    def _have_ports(cls, addresses: list[str]) -> list[str]:
        for host, _, port in (address.rpartition(":") for address in addresses):
            if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 2**16):
                raise ValueError("Write each as host:port, such as localhost:5432")
        return addresses


class TestSettings(Settings):
    run: Command = Field(description="A shell command, run in the service's folder.")
    timeout: Seconds = Field(default=1800, description="Seconds for `run`.")
    requires: Requirements = Field(default=Requirements(), description="Without these, the layer is blocked.")
    junit: Texts = Field(
        default=[], description="The JUnit reports that `run` writes: files, folders or globs in `dir`."
    )
    coverage: Texts = Field(default=[], description="Its LCOV or Cobertura reports.")
    artifacts: Texts = Field(default=[], description="Screenshots, video and traces to keep on a failure.")

    @property
    def outputs(self) -> list[str]:
        return [*self.junit, *self.coverage, *self.artifacts]


class Service(Settings):
    paths: Texts = Field(min_length=1, description="Its folders, files or globs.")
    dir: str | None = Field(None, description="Where its commands run. Default: its first folder.")
    needs: Texts = Field(default=[], description="The services that it is built on.")
    build: Command | None = Field(default=None, description="A shell command that builds it.")
    build_timeout: Seconds = Field(default=1800, description="Seconds for `build`.")
    tests: dict[Layer, TestSettings] = Field(
        default={}, description="By layer: unit, integration, system or e2e."
    )
    release: Any = Field(None, description="How `gatewright release` deploys it.")


class Guard(Settings):
    suite: str = Field(description="The suite's file.")
    paths: Texts = Field(default=[], description="What triggers it, besides the files that it reads.")


class RepairSettings(Settings):
    run: Command = Field(description="A shell command. The failure's log is in $GATEWRIGHT_FAILURE_LOG.")
    timeout: Seconds = Field(default=1800, description="Seconds for `run`.")
    protect: Texts = Field(default=[], description="What it must not change, besides tests and their config.")
    recent: int = Field(5, ge=1, description="It is skipped if one of so many commits is a repair.")


class PipelineSettings(Settings):
    deploy_tag: str = Field("deploy-*", min_length=1, description="The pattern of the tags of releases.")
    services: dict[Annotated[str, Field(pattern=r"^\w[\w.-]{0,59}$")], Service] = Field(
        default={}, description="The repository's services, by name."
    )
    suites: list[Guard] = Field(default=[], description="The suites that guard them.")
    docs: DocsSettings = Field(
        default=DocsSettings(), description="What is documentation, and how it is checked."
    )
    repair: RepairSettings | None = Field(None, description="A command that may mend failed tests.")
    release: Any = Field(None, description="What `gatewright release` does for all services.")


@dataclass(frozen=True)
class Pipeline:
    """Paths are relative to `folder`. `${NAME}` is left to the shell, unless a part expands it itself."""

    file: Path
    section: Section
    settings: PipelineSettings
    environment: Environment

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        """By default the nearest one, here or above in this repository."""
        nearby = (folder / FILE_NAME for folder in folders_up(Path()))
        file = path or next((each for each in nearby if each.is_file()), Path(FILE_NAME))
        if not file.is_file():
            raise InputError(shown(file), "there is no such file", "List the repository's services in it.")
        document = load_yaml(file)
        section = Section(document.data, document, file.parent.resolve())
        pipeline = cls(file.resolve(), section, section.parse(PipelineSettings), Environment())
        pipeline.in_build_order(pipeline.settings.services)
        return pipeline

    @classmethod
    def empty(cls, folder: Path) -> Self:
        """The defaults, for a folder that has no file."""
        section = Section.of({}, FILE_NAME, folder)
        return cls(folder / FILE_NAME, section, section.parse(PipelineSettings), Environment())

    @property
    def folder(self) -> Path:
        return self.section.folder

    @property
    def git(self) -> Git:
        return Git(self.folder)

    @property
    def digest(self) -> str:
        """Of what is built and tested, and how."""
        services = self.settings.services.items()
        return digest({name: each.model_dump(exclude={"release"}) for name, each in services})

    def redactor(self) -> Redactor:
        """It also hides the variables that tests require, as a suite's are hidden."""
        for service in self.settings.services.values():
            for name in (name for layer in service.tests.values() for name in layer.requires.env):
                if os.environ.get(name):
                    self.environment.expand(f"${{{name}}}", "")
        return self.environment.redactor()

    def folder_of(self, name: str) -> Path:
        service = self.settings.services[name]
        if service.dir is not None:
            return self.folder / service.dir
        return next((each for path in service.paths if (each := self.folder / path).is_dir()), self.folder)

    def in_build_order(self, names: Iterable[str]) -> list[str]:
        """These services and all that they need, each after its needs."""
        services, graph, pending = self.settings.services, {}, list(names)
        for name in pending:
            if name not in graph:
                graph[name] = services[name].needs
                for need in set(graph[name]).difference(services):
                    where = self.section["services"][name]["needs"]
                    raise where.error(f"there is no service {need!r}", did_you_mean(need, services))
                pending += graph[name]
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as cycle:
            where = self.section["services"][cycle.args[1][0]]["needs"]
            problem = f"services need each other: {' → '.join(reversed(cycle.args[1]))}"
            raise where.error(problem, "Remove one of these needs.") from None

    def with_dependents(self, names: Collection[str]) -> list[str]:
        """These services and all that need them, in build order."""
        reached: list[str] = []
        for name in self.in_build_order(self.settings.services):
            if name in names or not set(reached).isdisjoint(self.settings.services[name].needs):
                reached.append(name)
        return reached
