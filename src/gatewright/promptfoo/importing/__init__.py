"""Reads a promptfoo config, and writes a suite. None of the config's code is run."""

from gatewright.promptfoo.importing.suite import Imported, import_config

__all__ = ["Imported", "import_config"]
