"""The `release` keys of `gatewright.ci.yaml`."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from gatewright.ci.pipeline import Command, Pipeline, Seconds
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section, Settings

Colour = Literal["blue", "green"]
OTHER: dict[Colour, Colour] = {"blue": "green", "green": "blue"}
_COMMANDS = ("package", "migrate", "start", "stop", "check", "identity")


def _address(text: str) -> str:
    if not (re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\]):\d+", text, re.ASCII) and urlsplit(f"//{text}").port):
        raise ValueError("Write host:port, such as 127.0.0.1:8001")
    return text


def _url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or url.username:
        raise ValueError("Write a URL without a login, such as http://127.0.0.1/health")
    return text


def endpoint_of(url: str) -> tuple[str | None, int]:
    """The same for two spellings of one host and port."""
    parts = urlsplit(url if "://" in url else f"//{url}")
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
    return host, parts.port or (443 if parts.scheme == "https" else 80)


Address = Annotated[str, AfterValidator(_address)]


class NginxSettings(Settings):
    test: Command = Field(default="nginx -t", description="Tests nginx's configuration.")
    reload: Command = Field(default="nginx -s reload", description="Makes nginx read it again.")
    pid: Command = Field(default="cat /run/nginx.pid", description="Prints the id of nginx's master process.")


class CanarySettings(Settings):
    suite: str = Field(description="The suite whose `monitor` objectives the new release must meet.")
    wait: Seconds = Field(300, description="Seconds that it serves before `monitor` looks.")


class ReleaseSettings(Settings):
    state: Path = Field(description="A folder outside the checkout, for the lock, the journal and the notes.")
    require: list[dict[str, Any]] | None = Field(None, description="Default: a verdict from every suite.")
    nginx: NginxSettings = Field(default=NginxSettings(), description="The commands that drive nginx.")
    canary: CanarySettings | None = Field(
        default=None, description="Watch production before the old colour stops."
    )
    remote: str | None = Field(None, description="Where tags are pushed. Default: origin, if there is one.")
    timeout: Seconds = Field(1800, description="Seconds for each command.")
    ready_timeout: Seconds = Field(60, description="Seconds for a colour to start or stop, or a reload.")
    watch: Seconds = Field(10, description="Seconds that a new colour must stay healthy after the switch.")
    drain_timeout: Seconds = Field(300, description="Seconds for requests to the old colour to end.")


class ServiceRelease(Settings):
    blue: Address = Field(description="The host:port of one colour.")
    green: Address = Field(description="The host:port of the other.")
    upstream: Path = Field(description="The file with the `server` line of its nginx upstream.")
    url: Annotated[str, AfterValidator(_url)] = Field(description="Its health check, through nginx.")
    health: str | None = Field(None, pattern=r"^/\S*$", description="That path on a colour, if it differs.")
    package: Command | None = Field(None, description="Keeps the build under the release's name.")
    migrate: Command | None = Field(default=None, description="Migrates data, before the new colour starts.")
    start: Command = Field(description="Starts a release as a colour, and returns.")
    stop: Command = Field(description="Stops a colour, which may not be running.")
    check: Command | None = Field(None, description="A further test of the new colour.")
    identity: Command | None = Field(None, description="Prints something that a colour's restart changes.")
    backup: bool = Field(True, description="Whether the old colour stands in while the new one is on trial.")

    def address(self, colour: Colour) -> str:
        return self.blue if colour == "blue" else self.green


@dataclass(frozen=True)
class Setup:
    """`services` are those that can be released, in build order."""

    pipeline: Pipeline
    settings: ReleaseSettings
    services: dict[str, ServiceRelease]

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        root = replace(pipeline.section, environment=Environment())
        names = pipeline.in_build_order(pipeline.settings.services)
        sections = {name: root["services"][name]["release"] for name in names}
        services = {
            name: _placed(section.parse(ServiceRelease, untouched=_COMMANDS), section, "upstream", pipeline)
            for name, section in sections.items()
            if section.raw is not None
        }
        if not services or root["release"].raw is None:
            raise root.error("there is nothing to release", "Add `release` at the top, and to a service.")
        settings = root["release"].parse(ReleaseSettings, untouched=("nginx", "require"))
        if settings.canary and not (pipeline.folder / settings.canary.suite).is_file():
            raise root["release"]["canary"].error(f"there is no suite {settings.canary.suite}")
        _require_apart(services, sections)
        return cls(pipeline, _placed(settings, root["release"], "state", pipeline), services)


def _placed(settings: Any, section: Section, key: str, pipeline: Pipeline) -> Any:
    path = section[key].path().resolve()
    checkout = pipeline.git.answer("rev-parse", "--show-toplevel") or pipeline.folder
    if path.is_relative_to(Path(checkout).resolve()):
        fix = "The next checkout would not find it. Name a place outside."
        raise section[key].error(f"`{key}` is inside the checkout", fix)
    return settings.model_copy(update={key: path})


def _require_apart(services: dict[str, ServiceRelease], sections: dict[str, Section]) -> None:
    owners: dict[object, str] = {}
    for name, service in services.items():
        places: dict[str, object] = {"upstream": service.upstream}
        places |= {colour: endpoint_of(service.address(colour)) for colour in OTHER}
        for key, place in places.items():
            if (owner := owners.setdefault(place, f"{name}'s `{key}`")) != f"{name}'s `{key}`":
                raise sections[name][key].error(f"this is also {owner}", "Give each its own.")
