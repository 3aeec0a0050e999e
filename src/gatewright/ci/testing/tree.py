"""Whether the files on disk are those of the commit."""

from pathlib import Path

from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.outputs import files_like


def is_clean(pipeline: Pipeline) -> bool:
    return not has_edits(pipeline) and untracked(pipeline) <= runners_files(pipeline)


def has_edits(pipeline: Pipeline) -> bool:
    """Also true outside a repository, where nothing is known."""
    options = ("--porcelain", "--untracked-files=no", "--ignore-submodules=none")
    return pipeline.git.answer("status", *options) != ""


def untracked(pipeline: Pipeline) -> set[Path]:
    git = pipeline.git.top
    return {git.folder / name for name in git.names("ls-files", "--others", "--exclude-standard")}


def runners_files(pipeline: Pipeline) -> set[Path]:
    """Reports are no change to the code, even where git does not ignore them."""
    return {
        file.resolve()
        for name, service in pipeline.settings.services.items()
        for layer in service.tests.values()
        for pattern in layer.outputs
        for file in files_like(pipeline.folder_of(name), pattern)
    }
