"""Builds a pipeline's services, runs their tests with their own runners, and keeps the evidence."""

from gatewright.ci.testing.history import passed_for
from gatewright.ci.testing.report import TestReport
from gatewright.ci.testing.run import run_tests

__all__ = ["TestReport", "passed_for", "run_tests"]
