"""`--help` with its commands under headings."""

from collections import defaultdict
from typing import Any

from typer.core import TyperGroup

_WHOLE_SENTENCE = 200


class Sections(TyperGroup):
    """Typer draws `rich_help_panel` only through Rich, whose import would double the time of `--help`."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for name, command in self.commands.items():
            heading = getattr(command, "rich_help_panel", None) or "Commands"
            sections[heading].append((name, command.get_short_help_str(_WHOLE_SENTENCE)))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
