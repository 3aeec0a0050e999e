"""The suite's `langfuse` and `otlp` keys. Addresses and credentials come from the environment."""

from pydantic import Field

from gatewright.suite.section import Settings


class ExportSettings(Settings):
    required: bool = Field(False, description="Whether evidence that did not arrive is exit 3.")
    content: bool = Field(
        True, description="With false, no input, answer, metadata, comment or error message is sent."
    )


class LangfuseSettings(ExportSettings):
    """Export each arm as an experiment, to the project that the LANGFUSE_* variables name."""


class OtlpSettings(ExportSettings):
    """Export each trial as a trace, to the receiver that the OTEL_* variables name."""
