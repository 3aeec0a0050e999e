"""Commands that help to write a suite: `init` and `schema`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gatewright.cli.options import Json
from gatewright.suite.location import DEFAULT_SUITE


def init(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="Where to write it. With --github, the suite or its folder.")
    ] = Path(),
    github: Annotated[bool, Option("--github", help="Write GitHub Actions workflows.")] = False,
    runs_on: Annotated[
        str | None, Option(metavar="LABELS", help="Your own runners, as self-hosted,linux. Not for forks.")
    ] = None,
    install_from: Annotated[
        str | None,
        Option(metavar="SOURCE", help="A git URL or ./path for jobs. Default: where this copy came from."),
    ] = None,
    secret: Annotated[
        list[str] | None, Option(metavar="NAME", help="A key that your app reads itself. Repeat it for more.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace workflows that exist.")] = False,
    as_json: Json = False,
) -> None:
    """Write a small suite that runs as it stands, or the workflows that run your suites."""
    from gatewright.cli.display import show
    from gatewright.core.errors import InputError
    from gatewright.experiment.authoring.starter import write_starter

    if github:
        written, todo = _init_github(folder, runs_on, install_from, secret or [], force=force)
        lines = ["Wrote", *(f"  {path}" for path in written), "Still to do", *(f"  {each}" for each in todo)]
    elif runs_on or install_from or secret or force:
        raise InputError("init", "these options are for workflows", "Add --github.")
    else:
        written = list(map(str, write_starter(folder)))
        todo = ["gatewright run" if folder == Path() else f"gatewright run {written[0]}"]
        lines = [f"Wrote {', '.join(written)}.", f"Next: {todo[0]}"]
    show({"written": written, "todo": todo}, lines, as_json=as_json)


def _init_github(
    place: Path, runs_on: str | None, install_from: str | None, secrets: list[str], *, force: bool
) -> tuple[list[str], list[str]]:
    """The files that were written, and what is left to do."""
    from os.path import relpath

    from gatewright.ci.evaluations import pipeline_here
    from gatewright.ci.github.origin import installed_from, source_given
    from gatewright.ci.github.scaffold import HOSTED, require_root, runner_labels, scaffold, secret_names
    from gatewright.experiment.authoring.starter import write_starter

    require_root()
    labels = runner_labels(HOSTED if runs_on is None else runs_on)
    source = source_given(install_from) if install_from else installed_from()
    keys = secret_names(secrets)
    pipeline = pipeline_here()
    suite = place if place.suffix in (".yaml", ".yml") else place / DEFAULT_SUITE
    described = pipeline.settings.suites or (pipeline.settings.services and not suite.exists())
    bare = [] if described and place == Path() else [Path(relpath(suite)).as_posix()]
    written = write_starter(place) if bare and suite != place and not suite.exists() else []
    workflows = scaffold(pipeline, bare, labels, source, keys)
    workflows.write(force=force)
    return [str(path) for path in [*written, *workflows.files]], list(workflows.todo)


def schema(
    of: Annotated[Literal["suite", "result", "pipeline"], Argument(help="Which file.")] = "suite",
) -> None:
    """Print the JSON Schema of the suite, of result.json, or of gatewright.ci.yaml."""
    from gatewright.ci.schema import pipeline_schema
    from gatewright.cli.display import show_json
    from gatewright.experiment.authoring.schemas import result_schema, suite_schema
    from gatewright.release.settings import ReleaseSettings, ServiceRelease

    if of == "pipeline":
        show_json(pipeline_schema(ReleaseSettings, ServiceRelease))
    else:
        show_json(suite_schema() if of == "suite" else result_schema())
