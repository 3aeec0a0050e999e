"""`where:`, which picks cases by their metadata."""

from typing import Any

from gatewright.core.case import Case
from gatewright.core.text import as_text, nfc
from gatewright.suite.section import Section


class Where:
    """Every key must match, and a list on either side matches by any of its values."""

    def __init__(self, section: Section) -> None:
        self._wanted = {
            key: {*_texts(section[key].value()), *_texts(section[key].as_typed().value())}
            for key in section.raw or ()
        }

    def __call__(self, case: Case) -> bool:
        return not self._wanted or all(
            key in case.metadata and not wanted.isdisjoint(_texts(case.metadata[key]))
            for key, wanted in self._wanted.items()
        )


def _texts(value: Any) -> list[str]:
    """Metadata matches as text and in any case: a table holds `3` and `TRUE` where JSON holds values."""
    return [nfc(as_text(item)).strip().casefold() for item in (value if isinstance(value, list) else [value])]
