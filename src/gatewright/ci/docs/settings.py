"""The `docs:` section of a pipeline."""

from pydantic import Field

from gatewright.suite.section import Settings, Texts

_USUAL = ["*.md", "*.rst", "*.adoc", "docs", "LICENSE*", "README*"]


class DocsSettings(Settings):
    paths: Texts = Field(default=_USUAL, description="What is documentation, unless a suite reads it.")
    exclude: Texts = Field(default=[], description="What `gatewright docs` leaves unchecked.")
    private: Texts = Field(default=[], description="Words, such as internal hosts, that no page may hold.")
