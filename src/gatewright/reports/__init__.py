"""Evidence out: the six artifacts of a run, and its summary in a terminal."""

from gatewright.reports.artifacts import ARTIFACTS, write_artifacts
from gatewright.reports.escaping import literal
from gatewright.reports.highlights import Highlights
from gatewright.reports.terminal import summary_lines

__all__ = ["ARTIFACTS", "Highlights", "literal", "summary_lines", "write_artifacts"]
