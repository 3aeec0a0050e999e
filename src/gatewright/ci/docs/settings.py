"""The `docs:` section of a pipeline."""

from pydantic import Field

from gatewright.suite.section import Settings, Texts

_USUAL = ["*.md", "*.rst", "*.adoc", "docs", "LICENSE*", "README*"]


class DocsSettings(Settings):
    paths: Texts = Field(default=_USUAL, description="What is documentation, unless a suite reads it.")
