"""Sets one field of a file's records by editing its text, so that every other byte stays as it was."""

from pathlib import Path

from gatewright.files.editing.edits import Rows, applied
from gatewright.files.layout import Layout
from gatewright.files.records import TABLES, YAML
from gatewright.files.text import read_verbatim

__all__ = ["with_field"]


def with_field(path: Path, layout: Layout, field: str, rows: Rows) -> str:
    """The new text of a file that has been read without a fault. Values are words that need no quotes."""
    whole = read_verbatim(path)
    text = whole.removeprefix("\ufeff")
    if path.suffix.lower() in TABLES:
        from gatewright.files.editing.in_table import table_edits

        edits = table_edits(text, path, layout, field, rows)
    elif path.suffix.lower() in YAML:
        from gatewright.files.editing.in_yaml import yaml_edits

        edits = yaml_edits(text, layout, field, rows)
    else:
        from gatewright.files.editing.in_json import json_edits

        edits = json_edits(text, layout, field, rows)
    return whole[: len(whole) - len(text)] + applied(text, edits)
